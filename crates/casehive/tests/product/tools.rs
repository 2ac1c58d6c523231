//! A model with `tools`, and the approval of a call.

use serde_json::{Value, json};

use crate::kit::{
    Mock, ONE_TASK, Project, Received, Scripted, Server, assert_faulted, calls, eventually, says, tool_results,
};
use crate::peers::{python, script};

const AMOUNT: &str = "{type: object, required: [amount], properties: {amount: {type: number}}}";
const GUARDED: &str = "tools: [find, {capability: refund, approval: {when: .amount > 50, candidateGroups: [finance]}}]";

struct Shop {
    model: Mock,
    /// It answers `/find` and `/refund` with what it was sent.
    service: Mock,
    project: Project,
}

/// The model makes these calls, and answers with their results once it has any.
fn asks_for(tools: &'static [(&'static str, &'static str)]) -> Mock {
    Mock::new(|request, _| match tool_results(request) {
        results if results.is_empty() => {
            calls(&tools.iter().map(|(name, text)| (*name, json!(text))).collect::<Vec<_>>())
        }
        results => says("openai", &json!({"heard": results}).to_string(), ""),
    })
}

fn echo(request: &Received, _: usize) -> Scripted {
    Scripted::new(200, &request.body)
}

impl Shop {
    fn new(settings: &str, model: Mock, service: Mock) -> Self {
        let agents = format!(
            "routing: {{backoff: 1ms}}
agents:
  - {{name: ada, capabilities: [work], agent: {{{settings}, price: {{input: 1000, output: 0}}, model: {{openai: {{modelName: m, baseUrl: '{0}'}}}}}}}}
  - {{name: books, capabilities: [find], http: {{url: '{1}/find'}}}}
  - {{name: bank, capabilities: [{{name: refund, description: Pays back, parameters: {AMOUNT}}}], http: {{url: '{1}/refund'}}}}",
            model.url, service.url
        );
        Self { project: Project::new(&agents, ONE_TASK), model, service }
    }

    fn with(self, definition: &str) -> Self {
        self.project.write("cases/main.yaml", definition);
        self
    }

    fn refunds(&self) -> Vec<Value> {
        self.service.received().into_iter().filter(|it| it.path == "/refund").map(|it| it.body).collect()
    }
}

fn heard(case: &Value) -> Vec<&str> {
    let results = case["context"]["result"]["heard"].as_array().unwrap_or_else(|| panic!("{case:#}"));
    results.iter().map(|result| result.as_str().unwrap()).collect()
}

#[test]
fn each_call_is_a_task_and_its_result_goes_back_in_order() {
    let shop = Shop::new(GUARDED, asks_for(&[("refund", r#"{"amount":5}"#), ("find", r#"{"id":1}"#)]), Mock::new(echo));
    let case = shop.project.case(json!({}));
    assert_eq!((heard(&case), &case["cost"]), (vec![r#"{"amount":5}"#, r#"{"id":1}"#], &json!(0.2)));
    let offered = &shop.model.received()[0].body["tools"][1]["function"];
    assert_eq!(
        (&offered["description"], &offered["parameters"]["required"]),
        (&json!("Pays back"), &json!(["amount"]))
    );

    let attempts = shop.project.json(&format!("case attempts {}", case["id"].as_str().unwrap()));
    let made: Vec<_> =
        attempts["items"].as_array().unwrap().iter().map(|it| json!([it["agent"], it["call"]])).collect();
    assert_eq!(json!(made), json!([["ada", null], ["bank", 1], ["books", 2], ["ada", null]]));
    assert_eq!(attempts["items"][0]["calls"][0]["input"], json!({"amount": 5}));
}

#[test]
fn an_unknown_tool_wrong_arguments_and_a_failed_tool_go_back_to_the_model() {
    let model = asks_for(&[
        ("rob", "{}"),
        ("refund", r#"{"amount":"all"}"#),
        ("refund", "{amount"),
        ("find", "{}"),
        ("work", "{}"),
    ]);
    let shop = Shop::new(GUARDED, model, Mock::answering(vec![Scripted::new(404, "no such order")]))
        .with(&ONE_TASK.replace("maxRerouteAttempts: 1", "onFailure: FAULT"));
    let case = shop.project.case(json!({}));
    let wanted = [
        "no tool `rob`; the tools are find, refund",
        "at /amount",
        "must be a JSON object",
        "no such order",
        "no tool `work`",
    ];
    for (result, wanted) in heard(&case).into_iter().zip(wanted) {
        assert!(result.starts_with("error: ") && result.contains(wanted), "{result}");
    }
    assert_eq!(shop.service.received().len(), 1);
}

#[test]
fn running_out_of_rounds_or_budget_ends_with_that_reason() {
    let run = |budget: &str| {
        let shop = Shop::new(
            "tools: [find], rounds: 4",
            Mock::answering(vec![calls(&[("find", json!({}))])]),
            Mock::new(echo),
        )
        .with(&format!("{}\n  budget: {{{budget}}}", ONE_TASK.replace("maxRerouteAttempts: 1", "")));
        (shop.project.case(json!({})), shop.model.received().len(), shop.service.received().len())
    };
    for (budget, reason, turns, finds) in [
        ("", "after 4 rounds; raise `rounds`", 4, 3),
        ("tasks: 4", "`budget.tasks`", 2, 1),
        ("cost: 0.15", "`budget.cost`", 2, 1),
    ] {
        let (case, asked, found) = run(budget);
        assert_faulted(&case, reason);
        assert_eq!((asked, found), (turns, finds), "{budget}");
    }
}

#[test]
fn a_call_waits_for_approval_while_the_others_go_on_and_what_runs_is_what_was_shown() {
    let model =
        asks_for(&[("refund", r#"{"amount":80}"#), ("refund", r#"{"amount":90}"#), ("refund", r#"{"amount":5}"#)]);
    let shop = Shop::new(GUARDED, model, Mock::new(echo));
    let server = shop.project.serve();
    let id = server.start(json!({}));
    assert_eq!(server.settled(&id)["status"], "WAITING");
    assert_eq!(shop.refunds(), [json!({"amount": 5})]);
    let entries = server.all("/inbox");
    assert_eq!(
        (&entries[0]["kind"], &entries[0]["input"]),
        (&json!("toolCall"), &json!({"tool": "refund", "arguments": {"amount": 80}}))
    );

    let [first, second] = [0, 1].map(|index| format!("/inbox/{}/resolve", entries[index]["id"].as_str().unwrap()));
    let approval = json!({"outcome": "APPROVED"});
    server.grant("cy", "write", &["sales"]).post(&first, approval.clone()).is(403);
    let finance = server.grant("bo", "write", &["finance"]);
    finance.post(&first, json!({"outcome": "APPROVED", "data": {"amount": 10}})).is(422);
    finance.post(&first, approval.clone()).is(200);
    finance.post(&first, approval).is(409);
    finance.post(&second, json!({"outcome": "REJECTED", "data": {"note": "Too much"}})).is(200);
    let case = server.await_status(&id, "COMPLETED");
    assert_eq!(heard(&case)[1], "error: a person rejected this call, so it was not made: Too much");
    assert_eq!(shop.refunds(), [json!({"amount": 5}), json!({"amount": 80})]);
    assert!(server.all("/audit").iter().any(|it| it["shown"]["input"] == entries[0]["input"] && it["by"] == "bo"));
}

#[test]
fn an_approval_that_expires_or_cannot_be_worked_out_is_no_leave() {
    for tools in [
        "{capability: refund, approval: {expiresIn: 50ms}}",
        "{capability: refund, approval: {when: '.amount | keys', expiresIn: 50ms}}",
        "{capability: refund, approval: {when: '.arguments.amount > 50', expiresIn: 50ms}}",
        "refund, {agent: bank, approval: {when: '$tool == $input.guarded', expiresIn: 50ms}}",
    ] {
        let shop = Shop::new(&format!("tools: [{tools}]"), asks_for(&[("refund", r#"{"amount":5}"#)]), Mock::new(echo));
        let server = shop.project.serve();
        let case = server.await_status(&server.start(json!({"guarded": "refund"})), "COMPLETED");
        assert!(heard(&case)[0].contains("expired with no answer"), "{case:#}");
        assert!(shop.refunds().is_empty() && server.all("/inbox").is_empty());
    }
}

#[test]
fn each_item_of_a_for_each_has_its_own_conversation_under_one_quota() {
    let model = Mock::new(|request, _| match &tool_results(request)[..] {
        [] => calls(&[("find", request.body["messages"][0]["content"].clone())]),
        [found] => says("openai", found, ""),
        _ => unreachable!(),
    });
    let each = "capability: work, forEach: '[range(20)]', inputProjectionOverride: '{n: $item}',";
    let shop = Shop::new("tools: [find]", model, Mock::new(echo)).with(&ONE_TASK.replace("capability: work,", each));
    let agents = shop.project.read("casehive.yaml").replace("capabilities: [", "quotas: [one], capabilities: [");
    shop.project.write("casehive.yaml", &format!("quotas: [{{name: one, maxConcurrent: 1, per: .n}}]\n{agents}"));
    let server = shop.project.serve();
    let case = server.await_status(&server.start(json!({})), "COMPLETED");
    assert_eq!(case["context"]["result"], (0..20).map(|n| json!({"n": n})).collect::<Value>());
}

#[test]
fn a_model_can_be_a_tool_and_cannot_call_the_one_that_waits_for_it() {
    let (outer, inner) = (asks_for(&[("advise", "{}")]), asks_for(&[("find", r#"{"id":2}"#), ("work", "{}")]));
    let shop = Shop::new("tools: [advise]", outer, Mock::new(echo));
    let adviser = format!(
        "{{name: bo, capabilities: [advise], agent: {{tools: [find, work], model: {{openai: {{modelName: m, baseUrl: '{}'}}}}}}}}",
        inner.url
    );
    shop.project.write("casehive.yaml", &format!("{}\n  - {adviser}", shop.project.read("casehive.yaml")));
    let advice: Value = serde_json::from_str(heard(&shop.project.case(json!({})))[0]).unwrap();
    assert_eq!(advice["heard"], json!([r#"{"id":2}"#, "error: there is no tool `work` now"]));
}

#[test]
fn neither_a_retry_nor_another_model_makes_a_recorded_call_again() {
    let refund = calls(&[("refund", json!({"amount": 5}))]);
    let model =
        Mock::answering(vec![refund, Scripted::new(401, "{}"), Scripted::new(401, "{}"), says("openai", "Done", "")]);
    let shop = Shop::new(GUARDED, model, Mock::new(echo));
    let case = shop.project.case(json!({}));
    assert_faulted(&case, "refused the API key");
    let retried = shop.project.json(&format!("case retry {}", case["id"].as_str().unwrap()));
    assert_eq!(tool_results(&shop.model.received()[2]), [r#"{"amount":5}"#]);

    shop.project.write("casehive.yaml", &shop.project.read("casehive.yaml").replace("name: ada", "name: bo"));
    shop.project.run("apply");
    shop.project.run(&format!("case retry {}", retried["id"].as_str().unwrap())).says(0, "Done");
    let told = shop.model.received()[3].body["messages"][0]["content"].to_string();
    assert!(told.contains("done already") && told.contains("refund"), "{told}");
    assert_eq!(shop.refunds().len(), 1);
}

fn refunds_and_fails() -> Mock {
    Mock::answering(vec![calls(&[("refund", json!({"amount": 5}))]), Scripted::new(401, "{}")])
}

#[test]
fn only_a_model_takes_over_from_one_that_has_called_tools() {
    let shop =
        Shop::new(GUARDED, refunds_and_fails(), Mock::new(echo)).with(&ONE_TASK.replace("maxRerouteAttempts: 1", ""));
    let case = shop.project.case(json!({}));
    assert_faulted(&case, "it had called `refund`, and a retry goes on from there");
    let clerk = "{name: clerk, capabilities: [work], do: [{it: {set: done}}]}";
    shop.project.write("casehive.yaml", &format!("{}\n  - {clerk}", shop.project.read("casehive.yaml")));
    shop.project.run("apply");
    assert_faulted(&shop.project.json(&format!("case retry {}", case["id"].as_str().unwrap())), "refused the API key");
}

#[test]
fn a_model_hears_what_its_failed_helper_had_called() {
    let (inner, shop) =
        (refunds_and_fails(), Shop::new("tools: [advise]", asks_for(&[("advise", "{}")]), Mock::new(echo)));
    let model = format!("{{openai: {{modelName: m, baseUrl: '{}'}}}}", inner.url);
    let adviser = format!("{{name: bo, capabilities: [advise], agent: {{tools: [refund], model: {model}}}}}");
    shop.project.write("casehive.yaml", &format!("{}\n  - {adviser}", shop.project.read("casehive.yaml")));
    let case = shop.project.case(json!({}));
    assert!(heard(&case)[0].ends_with("it had called `refund`, so do not call it again"), "{case:#}");
}

#[test]
fn a_conversation_does_not_fit_a_binding_of_another_shape() {
    let shop = Shop::new(GUARDED, refunds_and_fails(), Mock::new(echo));
    let case = shop.project.case(json!({}));
    let shop = shop.with(&ONE_TASK.replace("capability: work,", "capability: work, forEach: '[1]',"));
    shop.project.run("apply");
    shop.project.run(&format!("case retry {}", case["id"].as_str().unwrap())).says(1, "another kind of binding");
}

#[test]
fn an_approval_outlasts_a_retry_and_not_a_rerun() {
    let shop = Shop::new(GUARDED, asks_for(&[("refund", r#"{"amount":80}"#)]), Mock::new(echo));
    let server = shop.project.serve();
    let id = server.start(json!({}));
    server.settled(&id);
    server.post(&format!("/cases/{id}/suspend"), json!({})).is(200);
    server.post(&format!("/inbox/{id}/resolve"), json!({"outcome": "APPROVED"})).is(200);
    server.post(&format!("/cases/{id}/cancel"), json!({})).is(200);
    let retried = server.post(&format!("/cases/{id}/retry"), json!({})).is(201)["id"].as_str().unwrap().to_owned();
    server.await_status(&retried, "COMPLETED");
    let rerun = server.post(&format!("/cases/{retried}/rerun"), json!({"from": "work"})).is(201);
    assert_eq!(server.settled(rerun["id"].as_str().unwrap())["status"], "WAITING");
    assert_eq!(shop.refunds().len(), 1);
}

#[test]
fn the_results_of_calls_are_held_to_the_limit() {
    let large = Mock::answering(vec![Scripted::new(200, json!({"text": "x".repeat(3000)}))]);
    let shop = Shop::new(GUARDED, Mock::answering(vec![calls(&[("find", json!({}))])]), large);
    shop.project.write("casehive.yaml", &format!("limits: {{results: 10KB}}\n{}", shop.project.read("casehive.yaml")));
    assert_faulted(&shop.project.case(json!({})), "(limits.results)");
    assert_eq!(shop.service.received().len(), 4);
}

#[test]
fn a_fault_names_the_call_that_it_cuts_off() {
    let model = Mock::new(|_, before| match before {
        0 => calls(&[("refund", json!({"amount": 5}))]),
        _ => calls(&[("refund", json!({"amount": 6}))]).held(),
    });
    let each = ONE_TASK.replace("capability: work,", "capability: work, forEach: '[1, 2]',");
    let shop = Shop::new(GUARDED, model, Mock::new(|request, _| echo(request, 0).held()))
        .with(&format!("{each}\n  budget: {{cost: 0.15}}"));
    let server = shop.project.serve();
    let id = server.start(json!({}));
    eventually("the bank is called", || !shop.refunds().is_empty());
    shop.model.release(1);
    assert_faulted(&server.await_status(&id, "FAULTED"), "bank may have done `refund`, so a retry keeps its key");
}

#[test]
fn a_task_that_is_cut_short_after_a_call_is_undone_and_its_calls_are_not() {
    let model = asks_for(&[("refund", r#"{"amount":5}"#), ("refund", r#"{"amount":80}"#)]);
    let shop = Shop::new(GUARDED, model, Mock::new(echo))
        .with(&ONE_TASK.replace("capability: work,", "capability: work, undo: find,"));
    let case = shop.project.case(json!({"order": 7}));
    shop.project.run(&format!("case cancel {}", case["id"].as_str().unwrap())).says(0, "CANCELLED");
    let undone: Vec<_> = shop.service.received().into_iter().filter(|it| it.path == "/find").collect();
    assert_eq!(undone.iter().map(|it| &it.body["input"]).collect::<Vec<_>>(), [&json!({"order": 7})]);
}

#[test]
fn check_names_a_tool_that_nobody_offers() {
    for (tools, message) in [
        ("refnud", "did you mean `refund`"),
        ("work", "no other agent offers the tool `work`"),
        ("{agent: bnak}", "there is no other agent `bnak`"),
        ("{agent: bank, capability: find}", "`bank` does not offer the tool `find`"),
        ("{approval: true}", "a tool needs `capability`, `agent` or both"),
        ("{capability: refund, aproval: true}", "unknown key `aproval`"),
    ] {
        Shop::new(&format!("tools: [{tools}]"), Mock::new(echo), Mock::new(echo)).project.run("check").says(1, message);
    }
    let misspelt = Shop::new(&GUARDED.replace(".amount", ".amout"), Mock::new(echo), Mock::new(echo));
    misspelt.project.run("check").says(0, "`refund` has no parameter `amout`").says(0, "did you mean `amount`");
}

/// The model finds two things and asks for a large refund, all at once; then finds a third; then answers. Each request
/// is held, and they are let through one at a time. The server is killed once, before or after one of those steps.
#[test]
fn a_kill_at_any_point_of_a_conversation_repeats_nothing_that_was_recorded() {
    const STEPS: usize = 8;
    for (point, is_after) in (0..STEPS).flat_map(|point| [(point, false), (point, true)]) {
        let model = Mock::new(|request, _| {
            let first = [("find", json!({"id": 1})), ("refund", json!({"amount": 80})), ("find", json!({"id": 2}))];
            match tool_results(request).len() {
                0 => calls(&first).held(),
                3 => calls(&[("find", json!({"id": 3}))]).held(),
                _ => says("openai", "Done", "").held(),
            }
        });
        let shop = Shop::new(GUARDED, model, Mock::new(|request, _| echo(request, 0).held()));
        let mut server = shop.project.serve();
        let id = server.start(json!({}));
        let attempts = |server: &Server| server.all(&format!("/cases/{id}/attempts"));
        let ended = |server: &Server| attempts(server).iter().filter(|it| it["outcome"] != "running").count();
        let mut recorded = Vec::new();
        for step in 0..STEPS {
            let before = ended(&server);
            let mut kill = |server: &mut Server| {
                recorded = attempts(server).into_iter().filter(|it| it["outcome"] == "completed").collect();
                server.process.signal(rustix::process::Signal::KILL);
                server.process.0.wait().unwrap();
                *server = shop.project.serve();
            };
            if step == point && !is_after {
                kill(&mut server);
            }
            match step {
                3 => drop(server.post(&format!("/inbox/{id}/resolve"), json!({"outcome": "APPROVED"})).is(200)),
                0 | 5 | 7 => shop.model.release(1),
                _ => shop.service.release(1),
            }
            if step == point && is_after {
                kill(&mut server);
                // The answer that was let through may have gone with the connection.
                std::thread::sleep(std::time::Duration::from_millis(100));
                if step != 3 && ended(&server) == before {
                    if [0, 5, 7].contains(&step) { &shop.model } else { &shop.service }.release(1);
                }
            }
            eventually("the step is recorded", || {
                step == 3 || ended(&server) > before || server.get(&format!("/cases/{id}"))["status"] != "RUNNING"
            });
            assert!(step >= 3 || shop.refunds().is_empty());
        }
        shop.model.release(9);
        shop.service.release(9);
        assert_eq!(server.await_status(&id, "COMPLETED")["context"]["result"]["text"], "Done");
        assert_eq!(attempts(&server).len(), 7, "{point}");

        let (turns, made) = (shop.model.received(), shop.service.received());
        for attempt in recorded {
            let of_model = turns.iter().filter(|it| it.body == attempt["exchanges"][0]["request"]);
            let of_tool = made.iter().filter(|it| it.body == attempt["input"]);
            assert_eq!(of_model.chain(of_tool).count(), 1, "killed at {point}: {attempt:#}");
        }
        let refunds: Vec<_> = made.iter().filter(|it| it.path == "/refund").collect();
        assert!(refunds.iter().all(|it| it.body == json!({"amount": 80})));
        assert!(refunds.iter().all(|it| it.headers["idempotency-key"] == refunds[0].headers["idempotency-key"]));
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn one_line_gives_a_model_every_tool_of_an_mcp_server() {
    let model = asks_for(&[("add", r#"{"a":2,"b":3}"#), ("add", r#"{"a":"x"}"#), ("bare", ""), ("broken", "{}")]);
    let agents = format!(
        "agents:
  - {{name: sums, mcp: {{command: ['{}', '{}']}}}}
  - {{name: ada, capabilities: [work], agent: {{tools: [{{agent: sums}}], model: {{openai: {{modelName: m, baseUrl: '{}'}}}}}}}}",
        python(), script("mcp_server.py"), model.url
    );
    let project = Project::new(&agents, ONE_TASK);
    project.run("check").says(0, "0 warnings");
    let case = project.case(json!({}));
    for (result, wanted) in
        heard(&case).into_iter().zip([r#""sum":5"#, "`parameters`", r#"{"bare":true}"#, "`broken` failed"])
    {
        assert!(result.contains(wanted), "{result}");
    }
    assert_eq!(model.received()[0].body["tools"][0]["function"]["parameters"]["required"], json!(["a", "b"]));

    let guarded = "{agent: sums}, {agent: sums, capability: ad, parameters: {}, approval: true}";
    project.write("casehive.yaml", &agents.replace("{agent: sums}", guarded));
    assert_faulted(&project.case(json!({})), "`sums` has no tool `ad`; its tools are add, ");

    project.write("casehive.yaml", &agents.replace("mcp_server.py", "missing.py"));
    assert_faulted(&project.case(json!({})), "the tools of `sums` cannot be listed");
}
