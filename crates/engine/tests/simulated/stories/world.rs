//! One serving engine with a sound store, scripted agents, and the case that a story is about.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use casehive_agents::{Closure, Envelope};
use casehive_core::access::Caller;
use casehive_core::case::{Case, CaseView, Command, Event, PartId, Start, Status, Why};
use casehive_core::routing::{Candidate, ReadyTask, Route, RoutingStrategy};
use casehive_core::{CaseId, Refusal, Stream, TenantId, Time};
use casehive_engine::{Engine, Error, Options, Request, Seen, Tenant};
use casehive_expr::Json;
use casehive_expr::meter::steps_taken;
use casehive_spec::{Interval, Outcome, Reply, SourceFile, Sources};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::time::sleep;

use crate::kit::{DAWN, Database, Journal, Process, Shared, Trouble, virtual_time};

/// Gives how many seconds an attempt takes, and its reply.
pub type Behaviour = Box<dyn FnMut(&Envelope) -> (u64, Reply) + Send>;

pub fn after(seconds: u64, mut outcome: impl FnMut(&Envelope) -> Outcome + Send + 'static) -> Behaviour {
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

/// The names that an agent may have.
const CAST: [&str; 7] = ["ada", "bo", "cy", "a", "b", "c", "d"];

/// Long enough for all that is ready to run.
const MOMENT: Duration = Duration::from_millis(1);
/// Long enough for an idle case to leave memory, and for the sweeper to see one that is about to be due.
const WHILE: Duration = Duration::from_millis(1100);

/// Takes the candidates in the project's order, so that a story does not depend on chance.
struct InOrder;

thread_local! {
    static ROUTINGS: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Of the meter.
    pub steps: usize,
    /// Those written.
    pub bytes: usize,
    pub routings: usize,
}

impl RoutingStrategy for InOrder {
    fn route(&self, _: &ReadyTask, _: &[Candidate]) -> Route {
        ROUTINGS.set(ROUTINGS.get() + 1);
        Route::To { candidate: 0, reason: "it is first".into(), scores: Vec::new() }
    }
}

#[derive(Default)]
struct Agents {
    behaviours: BTreeMap<String, Behaviour>,
    /// The key of each call.
    calls: Vec<String>,
}

pub struct World {
    /// The case that the story is about.
    pub id: CaseId,
    /// The project's, from the next `apply` on.
    pub limits: &'static str,
    engine: Arc<Engine>,
    tenant: Arc<Tenant>,
    process: Arc<Process>,
    database: Arc<Database>,
    journal: Shared,
    agents: Arc<Mutex<Agents>>,
    /// How many events of each case have been told already.
    told: BTreeMap<CaseId, usize>,
    runtime: Runtime,
}

impl Drop for World {
    fn drop(&mut self) {
        self.process.kill();
        self.runtime.block_on(async { sleep(MOMENT).await });
    }
}

impl World {
    /// `definitions` has `---` between files; the first is the one that runs. `agents` is `name: capability …` for each.
    pub fn new(definitions: &str, agents: Vec<(&str, Behaviour)>) -> Self {
        let runtime = virtual_time();
        let _inside = runtime.enter();
        let journal = Journal::new(0);
        let process = Process::new(&journal);
        let database = Database::new(&journal, false);
        let script = Arc::<Mutex<Agents>>::default();
        let options = Options {
            host: process.clone(),
            serving: true,
            router: Arc::new(InOrder),
            closures: CAST.map(|name| (name.to_owned(), closure(name, script.clone()))).into(),
            ..Options::new(".".into())
        };
        let engine = Engine::start(database.connect(Trouble::None), options);
        engine.resume_all();
        let tenant = runtime.block_on(engine.tenant(&TenantId::default())).unwrap();
        let (id, told) = Default::default();
        let mut world =
            Self { id, limits: "", engine, tenant, process, database, journal, agents: script, told, runtime };
        world.apply(definitions, agents);
        world
    }

    /// An agent may have more settings after a `;`.
    pub fn apply(&mut self, definitions: &str, agents: Vec<(&str, Behaviour)>) {
        let mut project = format!("limits: {{{}}}\nrouting: {{backoff: 1s}}\nagents:\n", self.limits);
        for (entry, behaviour) in agents {
            let (name, rest) = entry.split_once(": ").unwrap();
            let (capabilities, settings) = rest.split_once(';').unwrap_or((rest, ""));
            let capabilities = if rest.starts_with('{') { capabilities.into() } else { capabilities.replace(' ', ",") };
            let most = if settings.contains("maxConcurrent") { "" } else { "maxConcurrent: 256," };
            project += &format!("- {{name: {name}, capabilities: [{capabilities}], timeout: 1h, {most} {settings}}}\n");
            self.agents.lock().behaviours.insert(name.into(), behaviour);
        }
        let file = |path: &str, text: &str| SourceFile { path: path.into(), text: text.into() };
        let definitions = definitions.split("---").map(|text| file("main.yaml", text)).collect();
        let checked = casehive_spec::check(&Sources {
            project: Some(file("casehive.yaml", &project)),
            definitions,
            folder: None,
        });
        let revision = checked.revision.unwrap_or_else(|| panic!("{:#?}", checked.problems));
        self.runtime.block_on(self.engine.apply(&self.tenant, &revision)).unwrap();
    }

    pub fn start_command(&mut self, context: Value, untrusted: bool) -> Command {
        self.id = CaseId::derive(&[&self.id]);
        let current = self.tenant.current();
        Command::Start(Box::new(Start {
            id: self.id.clone(),
            definition: current.files.definitions[0].id.clone(),
            revision: current.number,
            context: Json::from(context).as_object().unwrap().clone(),
            untrusted,
            ..Start::default()
        }))
    }

    pub fn run(&mut self, context: Value) -> &mut Self {
        let start = self.start_command(context, false);
        self.tell(start).unwrap()
    }

    /// Gives the case a command, and lets no time pass.
    pub fn send(&mut self, command: Command) -> Result<(), Refusal> {
        match self
            .runtime
            .block_on(async { self.engine.send::<Case>(&self.tenant, &self.id, Request::new(command)).await })
        {
            Ok(_) => Ok(()),
            Err(Error::Refused(refusal)) => Err(refusal),
            Err(other) => panic!("{other}"),
        }
    }

    /// Gives the case a command, and lets everything go on until it waits for something outside.
    pub fn tell(&mut self, command: Command) -> Result<&mut Self, Refusal> {
        self.send(command)?;
        self.runtime.block_on(async {
            sleep(MOMENT).await;
            while self.is_at_work() {
                tokio::time::timeout(Duration::from_secs(3600), self.database.news.notified())
                    .await
                    .expect("a case hangs");
                sleep(MOMENT).await;
            }
        });
        Ok(self)
    }

    pub fn signal(&mut self, path: &str, value: Value) -> &mut Self {
        self.tell(Command::Signal { path: path.into(), value: value.into(), append: false, by: Caller::operator() })
            .unwrap()
    }

    /// The wall clock jumps over the stretches in which nothing is due, so days pass as quickly as seconds.
    pub fn pass(&mut self, duration: &str) -> &mut Self {
        self.runtime.block_on(async {
            let until = self.engine.now() + duration.parse::<Interval>().unwrap().0 + MOMENT;
            while self.engine.now() < until {
                sleep(until.since(self.engine.now()).min(WHILE)).await;
                let next = self.journal.lock().cases.values().filter_map(|it| it.case.wake_at()).fold(until, Time::min);
                if !self.is_at_work() {
                    self.process.move_clock_on(next.since(self.engine.now()).saturating_sub(WHILE));
                }
            }
        });
        self
    }

    /// Time passes with nobody to see it, as while a server is down.
    pub fn jump(&mut self, duration: &str) -> &mut Self {
        self.runtime.block_on(async { sleep(WHILE).await });
        self.process.move_clock_on(duration.parse::<Interval>().unwrap().0 - WHILE);
        self
    }

    fn is_at_work(&self) -> bool {
        self.journal.lock().cases.values().any(|it| it.case.status() == Status::Running || it.case.owes_work())
    }

    /// The key of each call that an agent has had.
    pub fn calls(&self) -> Vec<String> {
        self.agents.lock().calls.clone()
    }

    pub fn cost_of(&mut self, what: impl FnOnce(&mut Self)) -> Cost {
        let so_far = |world: &Self| {
            let journal = world.journal.lock();
            [(steps_taken() - journal.own_steps) as usize, journal.bytes, ROUTINGS.get()]
        };
        let [steps, bytes, routings] = so_far(self);
        what(self);
        let after = so_far(self);
        Cost { steps: after[0] - steps, bytes: after[1] - bytes, routings: after[2] - routings }
    }

    pub fn cases(&self) -> usize {
        self.journal.lock().cases.len()
    }

    pub fn commits(&self) -> usize {
        self.journal.lock().cases[&self.id].commits.len()
    }

    /// In events.
    pub fn largest_commit(&self) -> u64 {
        self.journal.lock().cases[&self.id].commits.iter().copied().max().unwrap()
    }

    pub fn count(&self, is_wanted: impl Fn(&Event) -> bool) -> usize {
        self.journal.lock().cases[&self.id].events.iter().filter(|(_, event)| is_wanted(event)).count()
    }

    /// Every look at a case also checks that its log, and a snapshot of it, give the state that is in memory.
    fn look_at(&self, id: &CaseId) -> Seen<Case> {
        let seen = self.runtime.block_on(self.engine.send::<Case>(&self.tenant, id, Request::look())).unwrap();
        let state = Json::of(&*seen.state);
        assert_eq!(Json::of(&self.journal.lock().cases[id].case), state);
        assert_eq!(Json::of(&casehive_expr::from_trusted_slice::<Case>(state.to_string().as_bytes()).unwrap()), state);
        assert_eq!(self.journal.lock().violations, [""; 0]);
        seen
    }

    pub fn view_of(&self, id: &CaseId) -> CaseView {
        let Seen { state, world, .. } = self.look_at(id);
        state.view((*world).as_ref().unwrap())
    }

    pub fn view(&self) -> CaseView {
        self.view_of(&self.id)
    }

    pub fn why(&self) -> Why {
        let Seen { state, world, .. } = self.look_at(&self.id);
        state.why((*world).as_ref().unwrap())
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
        let waits = summary.waiting_for.iter().any(|it| it.detail.contains(what));
        assert!(summary.status == Status::Waiting && waits, "{summary:#?}");
    }

    /// Checks what has happened to the case since the last such check.
    #[track_caller]
    pub fn assert_story(&mut self, story: &str) {
        self.view();
        let events = self.journal.lock().cases[&self.id].events.clone();
        let told = self.told.insert(self.id.clone(), events.len()).unwrap_or(0);
        let line = |(at, event): &(Time, Event)| Some(format!("{}s {}", (at.millis() - DAWN) / 1000, tell(event)?));
        let wanted: Vec<_> = story.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        assert_eq!(events[told..].iter().filter_map(line).collect::<Vec<_>>(), wanted);
    }
}

fn closure(name: &'static str, agents: Arc<Mutex<Agents>>) -> Closure {
    Arc::new(move |envelope| {
        let mut agents = agents.lock();
        let (seconds, reply) = agents.behaviours.get_mut(name).unwrap()(&envelope);
        agents.calls.push(envelope.task.key);
        Box::pin(async move {
            sleep(Duration::from_secs(seconds)).await;
            reply
        })
    })
}

fn tell(event: &Event) -> Option<String> {
    let name =
        |PartId { binding, item, .. }: &PartId| item.map_or(binding.to_string(), |item| format!("{binding}[{item}]"));
    Some(match event {
        Event::TaskDispatched { part, agent, .. } => format!("{} → {agent}", name(part)),
        Event::TaskCompleted { .. } => return None,
        _ if let Some((outcome, tried)) = event.attempt() => format!("{} {outcome}", tried.agent),
        Event::BindingExhausted(exhausted) => format!("{} exhausted", exhausted.binding),
        Event::BindingCancelled { binding } => format!("{binding} cancelled"),
        Event::HumanTaskOpened { part, .. } => format!("{} asks", name(part)),
        Event::CaseCompleted(_) => "completed".into(),
        Event::CaseFaulted(_) => "faulted".into(),
        Event::CaseCancelled(_) => "cancelled".into(),
        _ => return None,
    })
}
