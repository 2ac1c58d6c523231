//! Models that call tools, some of which need approval, among crashes, a failing store, cancellations and `case retry`.
//!
//! `SEEDS=0..10000` picks other seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use casehive_agents::{Call, StandIn};
use casehive_api::{CancelCase, ListInbox, ResolveInbox, RetryCase, Session, StartCase, StreamItem};
use casehive_core::case::{Case, Event, Status};
use casehive_core::inbox::InboxEntry;
use casehive_engine::Options;
use casehive_expr::{Json, Object};
use casehive_spec::{Delegation, Outcome, Reply, Revision, SourceFile, Sources};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::kit::{Database, Journal, Node, Shared, Trouble, check_seeds, virtual_time};

const PROJECT: &str = "
quotas: [{name: desk, maxConcurrent: 2}]
agents:
  - name: clerk
    capabilities: [serve]
    quotas: [desk]
    agent: {tools: [advise, {capability: pay, approval: {when: .amount > 50}}], stream: true, model: {openai: {modelName: m}}}
  - name: adviser
    capabilities: [advise]
    agent: {tools: [{agent: bank, approval: true}], model: {openai: {modelName: m}}}
  - {name: bank, capabilities: [pay], quotas: [desk], timeout: 5s, command: unused}";

const DEFINITION: &str = r#"
spec:
  bindings:
    - {name: one, worker: {capability: serve, input: '{task: "one"}', output: '{one: .}'}}
    - {name: many, forEach: '["two", "three"]', worker: {capability: serve, input: '{task: $item}', output: '{many: .}'}}
  doneWhen: .one != null and .many != null"#;

/// What each model says in a turn.
const WORDS: [&str; 3] = ["Let ", "me ", "see."];

#[derive(Default)]
struct Ledger {
    /// For each payment, by its arguments, the keys that it was made under.
    paid: BTreeMap<String, BTreeSet<String>>,
    /// The arguments that a person has been shown and has approved.
    approved: BTreeSet<String>,
    payments_asked: usize,
    is_healed: bool,
}

#[derive(Clone)]
struct Scene {
    journal: Shared,
    database: Arc<Database>,
    ledger: Arc<Mutex<Ledger>>,
}

#[test]
fn no_recorded_turn_or_call_is_made_again_and_only_what_was_approved_runs() {
    let must_happen = ["crash", "retry", "cancel", "approved", "rejected", "broken turn", "text", "abandoned text"];
    check_seeds(0..30, &must_happen, |seed| virtual_time().block_on(run(seed)));
}

async fn run(seed: u64) -> Shared {
    let (journal, count) = (Journal::new(seed), 1 + seed as usize % 3);
    let scene = Scene { database: Database::new(&journal, count > 1), journal, ledger: Arc::default() };
    let mut nodes: Vec<_> = (0..count).map(|_| scene.start_node()).collect();
    sleep(Duration::from_millis(100)).await;
    let session = nodes[0].session("default").await.unwrap();
    session.engine.apply(&session.tenant, &revision()).await.unwrap();
    session.call(StartCase { name: "main".into(), ..StartCase::default() }).await.unwrap();
    drop(session);

    for step in 0..600 {
        let index = scene.draw(count);
        scene.ledger.lock().is_healed = step >= 40;
        match if step < 40 { scene.draw(10) } else { 9 } {
            0 | 1 => nodes[index].process.kill(),
            2 => *nodes[index].connection.trouble.lock() = Trouble::Flaky,
            _ => *nodes[index].connection.trouble.lock() = Trouble::Latency,
        }
        if nodes[index].process.is_dead() {
            scene.journal.lock().note("crash", index);
            nodes[index] = scene.start_node();
        }
        let (operator, session) = (scene.clone(), nodes[index].session("default"));
        nodes[index].spawn(async move { _ = async { operator.attend(&session.await?).await }.await });
        sleep(Duration::from_millis(scene.draw(600) as u64)).await;
        if scene.latest().status() == Status::Completed {
            break;
        }
    }
    if scene.latest().status() != Status::Completed {
        scene.journal.lock().violation("the conversations did not end");
    }
    nodes.clear();
    sleep(Duration::from_millis(1)).await;
    scene.journal
}

fn revision() -> Revision {
    let file = |path: &str, text: &str| SourceFile { path: path.into(), text: text.into() };
    let (project, definitions) = (Some(file("casehive.yaml", PROJECT)), vec![file("main.yaml", DEFINITION)]);
    let checked = casehive_spec::check(&Sources { project, definitions, folder: None });
    assert!(checked.problems.is_empty(), "{:#?}", checked.problems);
    checked.revision.unwrap()
}

impl StandIn for Scene {
    fn is_live(&self) -> bool {
        false
    }

    fn answer<'a>(&'a self, call: &'a Call<'a>, _: BoxFuture<'a, Reply>) -> BoxFuture<'a, Reply> {
        Box::pin(
            async move { if call.capability == "pay" { self.pay(call).await } else { self.take_turn(call).await } },
        )
    }
}

impl Scene {
    fn draw(&self, below: usize) -> usize {
        self.journal.lock().chance.usize(..below)
    }

    fn goes_wrong(&self, one_in: usize) -> bool {
        !self.ledger.lock().is_healed && self.draw(one_in) == 0
    }

    /// The last in the line of retries.
    fn latest(&self) -> Case {
        let journal = self.journal.lock();
        journal.cases.values().max_by_key(|it| (it.case.retried_as.is_none(), it.events[0].0)).unwrap().case.clone()
    }

    fn start_node(&self) -> Node {
        let options = Options { stand_in: Some(Arc::new(self.clone())), ..Options::new(".".into()) };
        Node::start(&self.journal, &self.database, |_, _| options)
    }

    /// Two rounds of calls, and an answer. Its state says which turn is next, and how many results it waits for.
    async fn take_turn(&self, call: &Call<'_>) -> Reply {
        let rounds = call.rounds.as_ref().unwrap();
        let (turn, awaited) = rounds.state.read::<(usize, usize)>().unwrap_or_default();
        let state = Json::of(&(call.input.clone(), turn));
        let is_this_turn =
            |event: &Event| matches!(event, Event::ToolsCalled { calls, .. } if calls[0].input["turn"] == state);
        let has_every_result = rounds.results.iter().all(|it| it.output.is_some() != it.error.is_some());
        if self.is_recorded(is_this_turn) || rounds.results.len() != awaited || !has_every_result {
            self.journal.lock().violation(format_args!("the turn {state} is made again, or with {rounds:?}"));
        }
        for word in WORDS {
            sleep(Duration::from_millis(self.draw(150) as u64)).await;
            call.listener.inspect(|listener| listener.hear(word));
            if self.goes_wrong(15) {
                self.journal.lock().note("broken turn", &state);
                return Outcome::Failed("its stream broke off".into()).into();
            }
        }
        if turn == 2 {
            return Outcome::Output(true.into()).into();
        }
        let calls: Vec<_> = (0..1 + self.draw(3)).map(|_| self.choose_call(call, &state)).collect();
        let mut reply = Reply::from(Outcome::Delegate(calls.clone()));
        reply.actions.state = Json::of(&(turn + 1, calls.len()));
        reply
    }

    /// No two have the same arguments.
    fn choose_call(&self, call: &Call, turn: &Json) -> Delegation {
        let capability = if call.capability == "serve" && self.draw(6) == 0 { "advise" } else { "pay" };
        let amount = if call.capability == "advise" { 51 } else { self.draw(100) };
        let mut ledger = self.ledger.lock();
        ledger.payments_asked += 1;
        let input =
            Object::default().with("turn", turn.clone()).with("id", ledger.payments_asked).with("amount", amount);
        Delegation { capability: capability.into(), input: input.into(), agent: None, mistake: None }
    }

    async fn pay(&self, call: &Call<'_>) -> Reply {
        let payment = call.input.to_string();
        if self.is_recorded(|event| matches!(event, Event::TaskCompleted { output, .. } if *output == call.input)) {
            self.journal.lock().violation(format_args!("the recorded call {payment} is made again"));
        }
        {
            let mut ledger = self.ledger.lock();
            let is_allowed = call.input["amount"].as_f64() <= Some(50.0) || ledger.approved.contains(&payment);
            let keys = ledger.paid.entry(payment.clone()).or_default();
            keys.insert(call.key.into());
            if !is_allowed || keys.len() > 1 {
                self.journal.lock().violation(format_args!("{payment} was not approved, or has the keys {keys:?}"));
            }
        }
        sleep(Duration::from_millis(self.draw(500) as u64)).await;
        if self.goes_wrong(5) {
            Reply::unknown("the connection broke")
        } else {
            Outcome::Output(call.input.clone()).into()
        }
    }

    fn is_recorded(&self, is_it: impl Fn(&Event) -> bool) -> bool {
        self.journal.lock().cases.values().flat_map(|it| &it.events).any(|(_, event)| is_it(event))
    }

    /// An operator cancels, retries, answers the inbox, and watches for a while.
    async fn attend(&self, session: &Session) -> casehive_api::Result<()> {
        let case = self.latest();
        let id = case.id.to_string();
        if case.status().has_ended() {
            self.journal.lock().note("retry", &id);
            session.call(RetryCase { id: id.clone(), ..RetryCase::default() }).await?;
        } else if self.goes_wrong(15) {
            self.journal.lock().note("cancel", &id);
            session.call(CancelCase { id: id.clone(), reason: None }).await?;
        }
        for entry in session.call(ListInbox::default()).await?.items {
            let (arguments, approves) = (entry.question.input["arguments"].to_string(), self.draw(3) > 0);
            self.ledger.lock().approved.extend(approves.then(|| arguments.clone()));
            self.journal.lock().note(if approves { "approved" } else { "rejected" }, arguments);
            let outcome = Some(if approves { InboxEntry::APPROVED } else { InboxEntry::REJECTED }.into());
            session.call(ResolveInbox { id: entry.id, outcome, ..ResolveInbox::default() }).await?;
        }
        if self.draw(4) == 0 { self.watch(session, &id).await } else { Ok(()) }
    }

    /// Each attempt's text must be the beginning of what a model says, with nothing doubled or out of order.
    async fn watch(&self, session: &Session, id: &str) -> casehive_api::Result<()> {
        let (mut stream, mut texts) = (session.stream_case(id, 0).await?, BTreeMap::<_, String>::new());
        for _ in 0..30 {
            for item in stream.next_page(Duration::from_millis(100)).await?.unwrap_or_default() {
                match item {
                    StreamItem::TextDelta(delta) => {
                        let text = texts.entry((delta.part.binding, delta.part.item, delta.attempt)).or_default();
                        if delta.first != text.is_empty() || !WORDS.concat().starts_with(&(text.clone() + &delta.text))
                        {
                            self.journal.lock().violation(format_args!("`{}` follows `{text}`", delta.text));
                        }
                        *text += &delta.text;
                        self.journal.lock().note("text", text);
                    }
                    StreamItem::TextAbandoned(it) => {
                        texts.remove(&(it.part.binding, it.part.item, it.attempt));
                        self.journal.lock().note("abandoned text", "");
                    }
                    StreamItem::Event(_) => {}
                }
            }
        }
        Ok(())
    }
}
