//! A stand-in for the engine: a log, a mailbag, scripted agents and a clock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use casehive_core::access::Caller;
use casehive_core::case::{Case, CaseView, Command, Event, Start, Status, Why, Work};

use casehive_core::routing::{Assignment, Decision, Pool};

use casehive_core::{CaseId, Effects, Refusal, Stream, Time, Turn};
use casehive_expr::{Json, from_trusted_slice};
use casehive_spec::{Interval, Outcome, Reply, Revision, SourceFile, Sources};
use serde_json::Value;

pub type Behaviour = Box<dyn FnMut(&Work) -> (u64, Reply)>;

pub fn after(seconds: u64, mut outcome: impl FnMut(&Work) -> Outcome + 'static) -> Behaviour {
    Box::new(move |work| (seconds, outcome(work).into()))
}

pub fn answers(output: Value) -> Behaviour {
    after(1, move |_| Outcome::Output(output.clone().into()))
}

pub fn echoes() -> Behaviour {
    after(1, |work| Outcome::Output(work.input.clone()))
}

pub fn fails() -> Behaviour {
    after(1, |_| Outcome::Failed("boom".into()))
}

pub fn declines() -> Behaviour {
    after(1, |_| Outcome::Declined("not mine".into()))
}

pub fn hangs() -> Behaviour {
    after(60, |_| Outcome::Expired("no reply".into()))
}

/// 2030-01-01, a Tuesday, at midnight UTC.
const DAWN: i64 = 1_893_456_000_000;

#[derive(Clone)]
pub struct Flight {
    pub case: CaseId,
    pub dispatch: u64,
    pub lands: Time,
    pub reply: Reply,
}

pub struct World {
    pub now: Time,
    revisions: Vec<Arc<Revision>>,
    pub agents: BTreeMap<String, Behaviour>,
    pub cases: BTreeMap<CaseId, Case>,
    pub logs: BTreeMap<CaseId, Vec<(Time, String)>>,
    pub mail: VecDeque<(CaseId, Command)>,
    pub flights: Vec<Flight>,
    /// Each call's agent and key.
    pub calls: Vec<(String, String)>,
    /// The case that the test is about.
    pub id: CaseId,
    trace: Vec<String>,
}

impl World {
    /// `definitions` has `---` between files; the first is the one that runs. `agents` is `name: capability …` for each.
    pub fn new(definitions: &str, agents: Vec<(&str, Behaviour)>) -> Self {
        let mut world = Self {
            now: Time::from_millis(DAWN),
            revisions: Vec::new(),
            agents: BTreeMap::new(),
            cases: BTreeMap::new(),
            logs: BTreeMap::new(),
            mail: VecDeque::new(),
            flights: Vec::new(),
            calls: Vec::new(),
            id: CaseId::default(),
            trace: Vec::new(),
        };
        world.apply(definitions, agents);
        world
    }

    /// An agent may have more settings after a `;`.
    pub fn apply(&mut self, definitions: &str, agents: Vec<(&str, Behaviour)>) {
        let mut project = String::from("routing: {backoff: 1s}\nagents:\n");
        for (entry, behaviour) in agents {
            let (name, rest) = entry.split_once(": ").unwrap();
            let (capabilities, settings) = rest.split_once(';').unwrap_or((rest, ""));
            project += &format!("- {{name: {name}, capabilities: [{}], {settings}}}\n", capabilities.replace(' ', ","));
            self.agents.insert(name.into(), behaviour);
        }
        let file = |path: &str, text: &str| SourceFile { path: path.into(), text: text.into() };
        let definitions = definitions.split("---").map(|text| file("main.yaml", text)).collect();
        let checked = casehive_spec::check(&Sources {
            project: Some(file("casehive.yaml", &project)),
            definitions,
            folder: None,
        });
        self.revisions.push(Arc::new(checked.revision.unwrap_or_else(|| panic!("{:#?}", checked.problems))));
        self.cases.keys().cloned().collect::<Vec<_>>().iter().for_each(|id| self.send(id, Command::Tick).unwrap());
    }

    pub fn start_command(&mut self, context: Value, untrusted: bool) -> Command {
        self.id = CaseId::derive(&[&self.now.to_string(), &self.cases.len().to_string(), &self.id]);
        Command::Start(Box::new(Start {
            id: self.id.clone(),
            definition: self.revisions.last().unwrap().definitions[0].id.clone(),
            revision: self.revisions.len() as u64,
            context: Json::from(context).as_object().unwrap().clone(),
            untrusted,
            ..Start::default()
        }))
    }

    pub fn run(&mut self, context: Value) -> &mut Self {
        let start = self.start_command(context, false);
        self.tell(start).unwrap()
    }

    /// Gives the case a command, and lets everything go on until it waits for something outside.
    pub fn tell(&mut self, command: Command) -> Result<&mut Self, Refusal> {
        self.send(&self.id.clone(), command)?;
        while self.step(None) {}
        Ok(self)
    }

    pub fn signal(&mut self, path: &str, value: Value) -> &mut Self {
        self.tell(Command::Signal { path: path.into(), value: value.into(), by: Caller::operator() }).unwrap()
    }

    pub fn pass(&mut self, duration: &str) -> &mut Self {
        let until = self.now + duration.parse::<Interval>().unwrap().0;
        while self.step(Some(until)) {}
        self.now = until;
        self
    }

    /// Does the next thing that is due; with no `until`, only what a running case would do by itself.
    pub fn step(&mut self, until: Option<Time>) -> bool {
        if let Some((id, command)) = self.mail.pop_front() {
            self.send(&id, command).ok();
            return true;
        }
        let awake = self.cases.values().filter(|case| until.is_some() || case.status() == Status::Running);
        let timers = awake.filter_map(|case| Some((case.wake_at()?, case.id.clone(), Command::Tick)));
        let replies = self
            .flights
            .iter()
            .map(|it| (it.lands, it.case.clone(), Command::Reply { dispatch: it.dispatch, reply: it.reply.clone() }));
        let next =
            replies.chain(timers).filter(|(at, ..)| until.is_none_or(|until| *at <= until)).min_by_key(|(at, ..)| *at);
        let Some((at, id, command)) = next else { return false };
        self.now = self.now.max(at);
        self.send(&id, command).unwrap();
        true
    }

    pub fn send(&mut self, id: &CaseId, command: Command) -> Result<(), Refusal> {
        let (outcome, effects) = self.decide(id, command);
        self.commit(id, effects);
        self.launch(id);
        outcome
    }

    pub fn decide(&mut self, id: &CaseId, command: Command) -> (Result<(), Refusal>, Effects<Case>) {
        let mut case = self.cases.remove(id).unwrap_or_default();
        let world = match &command {
            Command::Start(start) if !case.exists() => Some(self.world(start.revision, &start.definition)),
            _ => case.exists().then(|| self.world(case.revision, &case.definition)),
        };
        let mut effects = Effects::default();
        let mut turn = Turn::new(&mut case, &mut effects, self.now);
        let outcome = Case::decide(&mut turn, command, &world);
        if let Some(world) = &world {
            Case::offer_tasks(&mut turn, world, |task| match task.agents.iter().min_by_key(|(_, tries)| *tries) {
                Some((agent, _)) => Assignment::To { agent: agent.name.clone(), decision: Decision::default() },
                None => {
                    Assignment::Wait(Pool { edition: world.edition, agents: Vec::new(), available: false, hold: None })
                }
            });
        }
        self.cases.extend(case.exists().then(|| (id.clone(), case)));
        (outcome, effects)
    }

    pub fn commit(&mut self, id: &CaseId, effects: Effects<Case>) {
        for event in effects.events {
            let line = tell(&Json::of(&event)).filter(|_| *id == self.id);
            self.trace
                .extend(line.map(|line| format!("{}s {line}", self.now.since(Time::from_millis(DAWN)).as_secs())));
            self.logs.entry(id.clone()).or_default().push((self.now, serde_json::to_string(&event).unwrap()));
        }
        let messages = effects.outbox.into_iter();
        self.mail.extend(
            messages
                .map(|message| (message.to["case/".len()..].into(), serde_json::from_str(&message.command).unwrap())),
        );
    }

    /// Calls the agents that the case owes a call, and drops the calls that it no longer wants.
    pub fn launch(&mut self, id: &CaseId) {
        let Some(case) = self.cases.get(id) else { return };
        let world = self.world(case.revision, &case.definition);
        self.flights
            .retain(|flight| flight.case != *id || case.attempts_owed().any(|it| it.dispatch == flight.dispatch));
        for attempt in case.attempts_owed() {
            if !self.flights.iter().any(|flight| flight.case == *id && flight.dispatch == attempt.dispatch) {
                let work = case.work(attempt, &world, self.now).unwrap();
                let (seconds, reply) = self.agents.get_mut(&*attempt.agent).unwrap()(&work);
                self.calls.push((attempt.agent.to_string(), work.key));
                self.flights.push(Flight {
                    case: id.clone(),
                    dispatch: attempt.dispatch,
                    lands: self.now + Duration::from_secs(seconds),
                    reply,
                });
            }
        }
    }

    pub fn replay(&self, id: &CaseId) -> Case {
        let mut case = Case::default();
        for (at, event) in self.logs.get(id).into_iter().flatten() {
            case.apply(&from_trusted_slice::<Event>(event.as_bytes()).unwrap(), *at);
        }
        case
    }

    fn world(&self, revision: u64, id: &casehive_spec::DefinitionId) -> casehive_core::case::World {
        let (own, current) = (self.revisions[revision as usize - 1].clone(), self.revisions.last().unwrap().clone());
        casehive_core::case::World {
            definition: own.definition(id).unwrap().clone(),
            own,
            current,
            current_number: self.revisions.len() as u64,
            edition: self.revisions.len() as u64,
            groups: Default::default(),
            experiments: Arc::default(),
            node: 0,
        }
    }

    /// Every look at a case also checks that its log, and a snapshot of it, give the same state.
    pub fn view_of(&self, id: &CaseId) -> CaseView {
        let (case, state) = (&self.cases[id], Json::of(&self.cases[id]));
        assert_eq!(Json::of(&self.replay(id)), state);
        assert_eq!(Json::of(&from_trusted_slice::<Case>(state.to_string().as_bytes()).unwrap()), state);
        case.view(&self.world(case.revision, &case.definition))
    }

    pub fn view(&self) -> CaseView {
        self.view_of(&self.id)
    }

    pub fn why(&self) -> Why {
        let case = &self.cases[&self.id];
        case.why(&self.world(case.revision, &case.definition))
    }

    pub fn status(&self) -> Status {
        self.view().summary.status
    }

    pub fn context(&self) -> Value {
        Json::from(self.view().context).to_value()
    }

    #[track_caller]
    pub fn assert_faulted(&self, because: &str) {
        let summary = self.view().summary;
        assert!(
            summary.status == Status::Faulted && summary.reason.as_ref().unwrap().contains(because),
            "{summary:#?}"
        );
    }

    #[track_caller]
    pub fn assert_waits_for(&self, what: &str) {
        let summary = self.view().summary;
        assert!(
            summary.status == Status::Waiting && summary.waiting_for.iter().any(|it| it.detail.contains(what)),
            "{summary:#?}"
        );
    }

    /// Checks what has happened since the last such check.
    #[track_caller]
    pub fn assert_story(&mut self, story: &str) {
        self.view();
        assert_eq!(
            std::mem::take(&mut self.trace),
            story.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>()
        );
    }
}

fn tell(event: &Json) -> Option<String> {
    let (kind, agent) = (event["type"].to_text().to_lowercase(), event["agent"].to_text());
    let item = event.as_object()?.get("item").map(|item| format!("[{item}]")).unwrap_or_default();
    let binding = event["binding"].to_text() + &item;
    Some(match kind.split_once('_')? {
        ("task", "dispatched") => format!("{binding} → {agent}"),
        ("task", outcome @ ("declined" | "failed" | "expired" | "busy")) => format!("{agent} {outcome}"),
        ("binding", outcome @ ("exhausted" | "cancelled")) => format!("{binding} {outcome}"),
        ("human", "task_opened") => format!("{binding} asks"),
        ("case", what @ ("completed" | "faulted" | "cancelled")) => what.to_owned(),
        _ => return None,
    })
}
