//! What answers in the agents' place: a mock, a recording, or if the test is told to call out, the agent itself.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use casehive_agents::{Answer, Call, StandIn};
use casehive_expr::{Json, Template};
use casehive_spec::{Body, Name, Outcome, Reply, Test};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::recordings::{Question, Recordings};

#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    Replayed,
    Recorded,
    Live,
}

pub struct Understudy {
    test: Arc<Test>,
    calls: Calls,
    recordings: Arc<Recordings>,
    /// Whether the store is the project's, where only money that is spent may count.
    keeps_books: bool,
    /// By the id of the row's case. A case that an event has started is under "", with the rest of its kind.
    scenes: Mutex<HashMap<String, Scene>>,
}

/// What goes on in the cases of one row.
#[derive(Default)]
pub struct Scene {
    row: Json,
    /// By capability. With any, the row is only being taught, and nothing is called.
    given: HashMap<Name, Json>,
    /// How often each capability's mock has answered, and how often each question has been asked.
    turns: HashMap<String, usize>,
    /// Why its result cannot be trusted.
    pub fault: Option<String>,
    /// What its agents took, when they were called.
    pub millis: u64,
}

impl Understudy {
    pub fn new(test: Arc<Test>, calls: Calls, recordings: Arc<Recordings>, keeps_books: bool) -> Self {
        Self { test, calls, recordings, keeps_books, scenes: Mutex::default() }
    }

    pub fn calls_out(&self) -> bool {
        self.calls != Calls::Replayed
    }

    pub fn begin(&self, case: &str, row: Json, given: HashMap<Name, Json>) {
        self.scenes.lock().insert(case.into(), Scene { row, given, ..Scene::default() });
    }

    pub fn take_notes(&self, case: &str) -> Scene {
        let mut scenes = self.scenes.lock();
        let stray = scenes.remove("").and_then(|scene| scene.fault);
        let scene = scenes.entry(case.into()).or_default();
        Scene { fault: scene.fault.take().or(stray), millis: scene.millis, ..Scene::default() }
    }

    fn in_scene<T>(&self, call: &Call, look: impl FnOnce(&mut Scene) -> T) -> T {
        let mut scenes = self.scenes.lock();
        let root = if scenes.contains_key(call.root) { call.root } else { "" };
        look(scenes.entry(root.into()).or_default())
    }

    /// How many there have been before.
    fn next_turn(&self, call: &Call, of: &str) -> usize {
        self.in_scene(call, |scene| *scene.turns.entry(of.into()).and_modify(|turns| *turns += 1).or_default())
    }

    async fn reply(&self, call: &Call<'_>, agent: BoxFuture<'_, Reply>) -> Result<Reply, String> {
        let (given, is_taught) =
            self.in_scene(call, |it| (it.given.get(call.capability).cloned(), !it.given.is_empty()));
        if let Some(output) = given {
            return Ok(Outcome::Output(output).into());
        }
        if let Some(mock) = self.test.mocks.get(call.capability) {
            let reply =
                self.mocked(mock, call).map_err(|why| format!("the mock of `{}` will not do: {why}", call.capability));
            return reply.map(|reply| self.unpaid(reply));
        }
        if call.agent.only_computes() {
            return Ok(agent.await);
        }
        let mut question = Question::of(call);
        if !self.calls_out() || is_taught {
            question.turn = self.next_turn(call, &question.key());
            let (reply, millis) = self.recordings.find(&question)?;
            self.in_scene(call, |scene| scene.millis += millis);
            return Ok(self.unpaid(reply));
        }
        if matches!(call.agent.body(), Body::Remote) {
            return Err(format!(
                "`{}` is remote, and cannot reach a test; mock `{}`",
                call.agent.name, call.capability
            ));
        }
        let began = Instant::now();
        let (reply, millis) = (call.secrets.mask_reply(agent.await), began.elapsed().as_millis() as u64);
        self.in_scene(call, |scene| scene.millis += millis);
        if self.calls == Calls::Recorded && !matches!(reply.outcome, Outcome::Busy(_)) {
            question.turn = self.next_turn(call, &question.key());
            self.recordings.keep(question, reply.clone(), millis);
        }
        Ok(reply)
    }

    fn mocked(&self, mock: &Template, call: &Call) -> anyhow::Result<Reply> {
        let scope = call.scope.clone().with("$row", self.in_scene(call, |scene| scene.row.clone()));
        let (all, turn) = (mock.render(&call.input, &scope)?, self.next_turn(call, call.capability));
        let reply = all.items().get(turn).or(all.items().last()).unwrap_or(&all);
        Ok(reply.read::<Answer>()?.into_reply()?)
    }

    fn unpaid(&self, mut reply: Reply) -> Reply {
        if self.keeps_books {
            (reply.usage, reply.is_free) = (Default::default(), true);
        }
        reply
    }
}

impl StandIn for Understudy {
    fn is_live(&self) -> bool {
        self.calls_out()
    }

    fn answer<'a>(&'a self, call: &'a Call<'a>, agent: BoxFuture<'a, Reply>) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            self.reply(call, agent).await.unwrap_or_else(|fault| {
                self.in_scene(call, |scene| _ = scene.fault.get_or_insert(fault.clone()));
                Outcome::Lasting(fault).into()
            })
        })
    }
}
