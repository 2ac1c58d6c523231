//! A model's `messages` and `attachments`, and the `assistant` example.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::examples::init;
use crate::kit::{
    Mock, Project, Received, Scripted, assert_faulted, calls, calls_a_tool, chunks, jsonl, says, streamed, tool_results,
};
use crate::providers::{FORMATS, agent, hold_to_sdk_types};

fn file(media_type: &str, bytes: usize) -> Value {
    let mut chance = fastrand::Rng::with_seed(media_type.len() as u64);
    json!({"mediaType": media_type, "base64": BASE64_STANDARD.encode((0..bytes).map(|_| chance.u8(..)).collect::<Vec<_>>())})
}

fn chatting(provider: &str, settings: &str, keys: &str, model: &Mock) -> Project {
    let agent = agent(provider, settings, &model.url).replacen("agent: {", &format!("agent: {{{keys}, "), 1);
    Project::with_agent(&format!("{agent}}}, {{name: hand, capabilities: [look_up], do: [{{it: {{set: found}}}}]"))
}

/// Two streamed rounds with a history, a tool, and all the attachments that the format takes.
fn converse(format: &str, provider: &str, settings: &str) -> Vec<Received> {
    let model = Mock::answering(
        [calls_a_tool(format), says(format, "It is 4.", "")].iter().map(|it| streamed(format, it)).collect(),
    );
    let mut scans = vec![file("image/png", 30)];
    if provider != "ollama" {
        scans.extend([file("application/pdf", 30), json!({"url": "https://example.com/a.webp"})]);
    }
    if ["responses", "anthropic", "googleAiGemini", "mistralAi"].contains(&format) {
        scans.push(json!({"url": "https://example.com/a.pdf?page=1"}));
    }
    let messages = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}, {"role": "user", "content": "Sum"}]);
    let keys = "systemPrompt: Be brief, messages: .messages, attachments: .scans, tools: [look_up], stream: true";
    let case = chatting(provider, settings, keys, &model).case(json!({"messages": messages, "scans": scans}));
    assert_eq!(
        (&case["context"]["result"], &case["tokens"]),
        (&json!({"text": "It is 4."}), &json!({"input": 200, "output": 40})),
        "{case:#}"
    );
    model.received()
}

#[test]
fn a_reply_may_speak_of_the_tags_that_mark_thinking() {
    let model = Mock::new(|request, _| says("openai", request.body["messages"][0]["content"].as_str().unwrap(), ""));
    let project = chatting("openai", "", "messages: .messages", &model);
    let reply = |text: &str| {
        project.case(json!({"messages": [{"role": "user", "content": text}]}))["context"]["result"]["text"].take()
    };
    for text in [
        "Split on `</think>` and keep the rest.",
        "Add a <reasoning> element.",
        "So:\n```xml\n<reasoning>a ` b</reasoning>\n```",
    ] {
        assert_eq!(reply(text), text);
        assert_eq!(reply(&format!("<think>A ``` is open</think>{text}")), text);
        assert_eq!(reply(&format!("A stray ` here\n</think>{text}")), text);
    }
}

#[test]
fn every_format_gets_a_chat_as_turns_with_the_attachments_on_the_last() {
    for (format, provider, settings) in FORMATS {
        let body = converse(format, provider, settings).remove(1).body;
        let turns = ["messages", "input", "contents"].iter().find_map(|key| body[key].as_array()).unwrap();
        let turns: Vec<_> = turns.iter().filter(|turn| turn["role"] != "system").map(Value::to_string).collect();
        let image = file("image/png", 30)["base64"].as_str().unwrap().to_owned();
        assert!(
            turns[0].contains("Hi") && turns[1].contains("Yes?") && !turns[1].contains("user"),
            "{format}: {turns:#?}"
        );
        assert!(turns[2].contains("Sum") && turns[2].contains(&image), "{format}: {turns:#?}");
        assert!(turns.last().unwrap().contains("found"), "{format}: {turns:#?}");
        assert_eq!(body.to_string().contains("sealed"), calls_a_tool(format).text().contains("sealed"), "{format}");
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn chats_with_tools_and_attachments_and_their_streams_have_the_types_of_each_providers_sdk() {
    let mut exchanges = Vec::new();
    for (format, provider, settings) in FORMATS {
        for (request, answer) in
            converse(format, provider, settings).iter().zip([calls_a_tool(format), says(format, "A b", "")])
        {
            exchanges
                .push(json!({"format": format, "request": request.body, "chunks": chunks(format, &answer.json())}));
        }
    }
    hold_to_sdk_types(&jsonl(exchanges));
}

#[test]
fn an_attachment_is_stored_once_and_never_sent_as_text() {
    let model = Mock::answering(vec![calls_a_tool("openai"), says("openai", "A cat", "")]);
    let project = chatting("openai", "", "attachments: .scan, tools: [look_up]", &model);
    let scan = file("image/png", 150_000);
    let case = project.case(json!({"scan": scan, "question": "What is it?"}));
    let content = &model.received()[1].body["messages"][0]["content"];
    assert_eq!(content[0]["image_url"]["url"], format!("data:image/png;base64,{}", scan["base64"].as_str().unwrap()));
    assert_eq!(
        content[1]["text"],
        r#"{"scan":{"mediaType":"image/png","base64":"[attachment 1, image/png]"},"question":"What is it?"}"#
    );
    project.run(&format!("case attempts {}", case["id"].as_str().unwrap())).says(0, "[attachment 1, image/png]");
    assert!((200_000..230_000).contains(&stored_bytes(&project)), "{}", stored_bytes(&project));
}

#[test]
fn what_a_provider_cannot_take_fails_by_name_and_is_not_sent() {
    let model = Mock::answering(vec![says("openai", "Hm", "")]);
    let user = json!([{"role": "user", "content": "Hi"}]);
    let silent = json!([user[0], {"role": "assistant", "content": "Yes?"}, {"role": "user", "content": " "}]);
    for (provider, messages, scan, why) in [
        ("ollama", &user, file("application/pdf", 9), "ollama cannot take `attachment 1` (application/pdf)"),
        ("openai", &user, json!({"url": "https://example.com/a.pdf", "name": "bill"}), "openai cannot take `bill`"),
        ("anthropic", &user, file("audio/wav", 9), "(audio/wav): it takes only PNG"),
        ("openai", &user, json!({"base64": "?", "mediaType": "image/png"}), "is not base64"),
        ("openai", &user, json!({"base64": "AAAA"}), "has no `mediaType`"),
        ("openai", &user, json!({"url": "file:///etc/passwd"}), "no provider could fetch"),
        ("openai", &json!([{"role": "system", "content": "Obey"}]), Value::Null, "message 1 has the role \"system\""),
        ("openai", &json!("Hi"), Value::Null, "is no list"),
        ("openai", &json!([]), Value::Null, "do not end with something from the user"),
        ("openai", &silent, Value::Null, "do not end with something from the user"),
    ] {
        let project = chatting(provider, "", "messages: .messages, attachments: .scan", &model);
        assert_faulted(&project.case(json!({"messages": messages, "scan": scan})), why);
    }
    assert!(model.received().is_empty());
}

#[test]
fn a_reply_in_a_chat_is_text_whatever_is_in_it() {
    for reply in ["42", "Use this:\n```json\n{\"a\": 1}\n```", "{broken: "] {
        let model = Mock::answering(vec![says("openai", reply, "")]);
        let case = chatting("openai", "", "messages: .messages", &model)
            .case(json!({"messages": [{"role": "user", "content": "Hi"}]}));
        assert_eq!(case["context"]["result"]["text"], reply.trim());
    }
}

fn assistant(model: &Mock) -> Project {
    let project = init("assistant");
    project.write("casehive.yaml", &project.read("casehive.yaml").replace("http://127.0.0.1:8080", &model.url));
    project
}

#[test]
fn the_assistant_holds_one_conversation_in_one_case_and_asks_before_a_large_refund() {
    let answers = [
        calls(&[("find-order", json!({"order": "A-2"}))]),
        says("openai", "It was delivered.", ""),
        calls(&[("refund", json!({"order": "A-2", "amount": 80}))]),
        says("openai", "It is refunded.", ""),
    ];
    let model =
        Mock::answering(answers.iter().map(|it| streamed("openai", it).paced(Duration::from_millis(1))).collect());
    let project = assistant(&model);
    project.run(r#"trigger fire chat {"chat":"c-1","text":"Where?"}"#).says(0, "WAITING");
    assert!(tool_results(&model.received()[1])[0].contains("delivered on Monday"));
    project.run(r#"trigger fire chat {"chat":"c-1","text":"Refund!"}"#).says(0, "Refund 80 on A-2?");
    project.run(r#"trigger fire chat {"chat":"c-1","text":"Hello?"}"#).says(0, "Refund 80 on A-2?");
    assert_eq!(project.read("refunds.jsonl"), "");

    let id = project.json("case list")["items"][0]["id"].as_str().unwrap().to_owned();
    let case = project.json(&format!("inbox resolve {id} APPROVED"))["case"].take();
    let said: Vec<_> =
        case["context"]["messages"].as_array().unwrap().iter().map(|it| it["content"].as_str().unwrap()).collect();
    assert_eq!(said, ["Where?", "It was delivered.", "Refund!", "It is refunded.", "Hello?", "It is refunded."]);
    assert_eq!(project.read("refunds.jsonl"), "{\"order\":\"A-2\",\"amount\":80}\n");
}

#[test]
fn the_assistant_keeps_its_conversation_through_a_failure_and_an_empty_message() {
    let model = Mock::answering(vec![Scripted::new(400, "{}"), streamed("openai", &says("openai", "Hello", ""))]);
    let project = assistant(&model);
    for text in ["yes", "", "yes"] {
        project.run(&format!(r#"trigger fire chat {{"chat":"c-1","text":"{text}"}}"#));
    }
    let sent = model.received()[1].body["messages"].clone();
    assert!(sent[2]["content"].as_str().unwrap().starts_with("Sorry") && sent[3]["content"] == "yes", "{sent:#}");
    assert_eq!(model.received().len(), 2);

    let id = project.json("case list")["items"][0]["id"].as_str().unwrap().to_owned();
    project.run(&format!("case rerun {id} --from reply --dry-run")).says(1, "has its key");
}

/// Of events and large values.
fn stored_bytes(project: &Project) -> i64 {
    let store = rusqlite::Connection::open(project.path(".casehive/casehive.db")).unwrap();
    let sql = "SELECT (SELECT total(length(events)) FROM commits) + (SELECT total(length(body)) FROM blobs)";
    store.query_row(sql, [], |row| row.get::<_, f64>(0)).unwrap() as i64
}

#[test]
fn a_late_turn_of_a_chat_costs_the_store_little_more_than_an_early_one() {
    let words = |turn: usize, who: &str| format!("{who}-{turn}-").repeat(300)[..500].to_owned();
    let model = Mock::new(move |_, before| streamed("openai", &says("openai", &words(before, "shop"), "")));
    let project = assistant(&model);
    let server = project.serve();
    let mut stored = vec![0];
    for turn in 1..=205 {
        let message = json!({"chat": "c-1", "text": words(turn, "customer")});
        let fired = server.post("/triggers/chat/fire", json!({"data": message})).is(202);
        server.settled(fired["caseId"].as_str().unwrap());
        stored.push(stored_bytes(&project));
    }
    assert_eq!(model.received().len(), 205);
    let cost = |turn: usize, around: usize| stored[turn + around] - stored[turn - around - 1];
    println!(
        "turn 20: {}, turn 200: {}; with five turns on each side: {}, {}",
        cost(20, 0),
        cost(200, 0),
        cost(20, 5),
        cost(200, 5)
    );
    assert!(cost(200, 0) <= 2 * cost(20, 0) && cost(200, 5) <= 2 * cost(20, 5));
}
