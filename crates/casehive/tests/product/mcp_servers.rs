//! MCP servers that go wrong in the ways that real ones do.

use serde_json::{Value, json};

use crate::kit::{Mock, Project, Received, Scripted, assert_faulted};

fn greeting() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
}

/// A server on stdio that dies of anything but the handshake first, and answers a call by this format of printf.
fn on_stdio(answer: &str) -> Value {
    let script = format!(
        r#"id() {{ echo "$line" | sed 's/.*"id":\([0-9]*\).*/\1/'; }}
read -r line
case $line in *'"initialize"'*) ;; *) exit 1 ;; esac
printf '{{"jsonrpc":"2.0","id":%s,"result":{}}}\n' "$(id)"
read -r line; read -r line
printf '{answer}\n' "$(id)"
cat >/dev/null"#,
        greeting()
    );
    Project::with_agent("mcp: {command: [sh, server.sh]}, timeout: 3s").with("server.sh", &script).case(json!({}))
}

#[test]
fn a_reply_is_found_behind_a_log_and_one_that_cannot_be_read_is_named() {
    let blocks =
        json!([{"type": "text", "text": "see"}, {"type": "resource", "resource": {"uri": "file:///a", "text": "hi"}}]);
    let case =
        on_stdio(&format!(r#"hello\nat {{work}}...{{"jsonrpc":"2.0","id":%s,"result":{{"content":{blocks}}}}}"#));
    assert_eq!(
        case["context"]["result"],
        json!({"text": "see", "files": [{"uri": "file:///a", "text": "hi"}]}),
        "{case}"
    );
    assert_faulted(
        &on_stdio(r#"{"jsonrpc":"2.0","id":%s,"result":{"structuredContent":{"avg":NaN}}}"#),
        "cannot be read: expected value",
    );
    assert_faulted(&on_stdio("{oops %s"), "no reply within its timeout of 3s: {oops");
}

/// Answers the first call of a tool so, and later ones well.
fn on_http(first: Scripted) -> (Value, Vec<Received>) {
    let first = std::sync::Mutex::new(Some(first));
    let server = Mock::new(move |request, before| {
        let result = |result: Value| {
            Scripted::new(200, json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}))
                .header("content-type", "application/json")
        };
        match request.body["method"].as_str() {
            Some("initialize") => result(greeting()).header("mcp-session-id", &before.to_string()),
            Some("tools/call") => {
                first.lock().unwrap().take().unwrap_or(result(json!({"content": [], "structuredContent": {"n": 1}})))
            }
            Some("notifications/initialized") => Scripted::new(202, ""),
            _ => Scripted::new(405, ""),
        }
    });
    (Project::with_agent(&format!("mcp: {{url: '{}'}}, timeout: 10s", server.url)).case(json!({})), server.received())
}

#[test]
fn a_forgotten_session_is_made_anew_and_a_rate_limit_is_waited_out() {
    let forgotten = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": "Bad Request: No valid session ID provided"}});
    for (first, sessions) in [
        (Scripted::new(400, forgotten).header("content-type", "application/json"), 2),
        (Scripted::new(429, "").header("retry-after", "0"), 1),
    ] {
        let (case, received) = on_http(first);
        assert_eq!(case["context"]["result"], json!({"n": 1}), "{case}");
        assert_eq!(received.iter().filter(|it| it.body["method"] == "initialize").count(), sessions);
    }
}

#[test]
fn a_server_that_speaks_only_the_older_transport_is_named() {
    let server = Mock::answering(vec![Scripted::new(405, "Method Not Allowed")]);
    assert_faulted(
        &Project::with_agent(&format!("mcp: {{url: '{}/sse'}}", server.url)).case(json!({})),
        "speaks Streamable HTTP",
    );
}
