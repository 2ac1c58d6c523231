//! Breaks things at random, heals them, and demands that every case ends or says why it waits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use casehive_core::access::Caller;
use casehive_core::case::{Command, Status, WaitKind};
use casehive_core::{CaseId, Stream};
use casehive_expr::{Json, Object};
use casehive_spec::{Busy, Outcome};
use fastrand::Rng;
use serde_json::json;

use crate::world::{Behaviour, Flight, World};

const DEFINITIONS: &str = "
spec:
  budget: {tasks: 40}
  milestones: [{name: split, condition: '.parts != null', slaDuration: 20s}]
  bindings:
    - {name: parts, forEach: '[1, 2, 3]', onItemExhausted: SKIP, worker: {capability: work, input: $item, output: '{parts: .}'}}
    - {name: polish, when: '.parts != null', repeat: {max: 3}, worker: {capability: work, input: 0, output: '{polished: $firing}'}}
    - {name: rescue, when: '._diagnostics.polish.status == \"REROUTES_EXHAUSTED\"', signal: {polished: 3}}
    - {name: ask, when: .careful, humanTask: {expiresIn: 2m, outputMapping: '{approval: .}'}}
    - {name: late, on: {schedule: {every: 30s}}, signal: {late: true}}
    - {name: a, when: '.depth > 0', subCase: &child {name: main, inputMapping: '{depth: (.depth - 1), go: true}', outputMapping: '{below: true}', groupId: g, requiredCount: 1, onThresholdReached: CANCEL}}
    - {name: b, when: '.depth > 0', subCase: *child}
  doneWhen: '.polished == 3 and .go and (.depth == 0 or .below) and (.careful != true or .approval != null)'";

const SEEDS: u64 = 100;
const STEPS: usize = 300;

fn erratic(seed: u64) -> Behaviour {
    let mut chance = Rng::with_seed(seed);
    Box::new(move |work| {
        let outcome = match chance.u8(..20) {
            0..3 => Outcome::Failed("boom".into()),
            3 => Outcome::Declined("no".into()),
            4 => Outcome::Expired("slow".into()),
            5 => Outcome::Busy(Busy::default()),
            _ => Outcome::Output(work.key.as_str().into()),
        };
        (chance.u64(..10), outcome.into())
    })
}

struct Simulation {
    world: World,
    chance: Rng,
    /// Replies that have been given once, or that a crash cut off, and may turn up again.
    stray: Vec<Flight>,
    calls_checked: usize,
}

#[test]
fn every_case_ends_or_says_why_it_waits_whatever_goes_wrong() {
    let mut seen: BTreeMap<&str, usize> = BTreeMap::new();
    for seed in 0..SEEDS {
        let agents =
            vec![("ada: work; retries: {maxAttempts: 2, delayMs: 500}", erratic(seed)), ("bo: work", erratic(!seed))];
        let world = World::new(DEFINITIONS, agents);
        let mut run = Simulation { world, chance: Rng::with_seed(seed), stray: Vec::new(), calls_checked: 0 };
        (0..STEPS).for_each(|_| *seen.entry(run.step()).or_default() += 1);
        run.heal();
        run.world.cases.keys().for_each(|id| *seen.entry(run.check_case(id, seed).as_str()).or_default() += 1);
    }
    let wanted =
        ["crash", "stray reply", "commit lost", "commit timed out", "COMPLETED", "FAULTED", "CANCELLED", "WAITING"];
    assert!(
        wanted.iter().all(|what| seen.get(what).is_some_and(|times| *times >= 20)),
        "too little happened: {seen:?}"
    );
}

impl Simulation {
    fn step(&mut self) -> &'static str {
        let (world, chance) = (&mut self.world, &mut self.chance);
        let some_case = chance.choice(world.cases.keys()).cloned().unwrap_or_default();
        let signal = Command::Signal { path: "go".into(), value: true.into(), by: Caller::operator() };
        let answer = Command::Answer { question: 1, outcome: None, data: Object::default(), by: Caller::operator() };
        let (id, command) = match chance.u8(..100) {
            0..2 => {
                let start = world.start_command(
                    json!({"depth": chance.u8(..3), "careful": chance.bool(), "go": chance.bool()}),
                    false,
                );
                (world.id.clone(), start)
            }
            2..5 => return self.crash(),
            5..10 if let Some(flight) = chance.choice(&self.stray) => {
                let flight = flight.clone();
                self.deliver(&flight.case, Command::Reply { dispatch: flight.dispatch, reply: flight.reply });
                return "stray reply";
            }
            10..12 => (some_case, signal),
            12..16 => (some_case, answer),
            16 => (some_case, Command::Suspend),
            17..20 => (some_case, Command::Resume),
            20 => (some_case, if chance.bool() { Command::Retry } else { Command::Cancel { reason: "enough".into() } }),
            21..50 if let Some((id, _)) = chance.choice(&world.mail) => {
                // Any receiver may be next, but each takes its messages in order.
                let first = world.mail.iter().position(|(other, _)| other == id).unwrap();
                let (id, message) = world.mail.remove(first).unwrap();
                return self.turn(&id, message, false);
            }
            50..85 if let Some(flight) = chance.choice(&world.flights) => {
                let flight = self.stray.push_mut(flight.clone()).clone();
                (flight.case, Command::Reply { dispatch: flight.dispatch, reply: flight.reply })
            }
            _ => {
                world.now = world.now + Duration::from_millis(chance.u64(..3000));
                (some_case, Command::Tick)
            }
        };
        self.turn(&id, command, true)
    }

    /// After a failed commit the engine reloads the case and decides again. A message that was in fact consumed is gone.
    fn turn(&mut self, id: &CaseId, command: Command, resent: bool) -> &'static str {
        let fate = self.chance.u8(..10);
        if fate < 2 {
            let (_, effects) = self.world.decide(id, command.clone());
            if fate == 0 {
                self.world.commit(id, effects);
            }
            self.reload(id);
        }
        self.deliver(id, if fate == 0 && !resent { Command::Tick } else { command });
        ["commit timed out", "commit lost"].get(fate as usize).unwrap_or(&"commit")
    }

    fn deliver(&mut self, id: &CaseId, command: Command) {
        self.world.send(id, command).ok();
        self.check_calls();
    }

    fn reload(&mut self, id: &CaseId) {
        self.world.cases.remove(id);
        self.world.cases.extend(Some((id.clone(), self.world.replay(id))).filter(|(_, case)| case.exists()));
    }

    /// What a crash cut off goes to the same agents again, with the same keys.
    fn crash(&mut self) -> &'static str {
        let (before, cut_off) = (self.world.calls.len(), self.world.flights.len());
        self.stray.append(&mut self.world.flights);
        for id in self.world.cases.keys().cloned().collect::<Vec<_>>() {
            self.reload(&id);
            self.world.launch(&id);
        }
        let (earlier, again) = self.world.calls.split_at(before);
        assert!(again.len() == cut_off && again.iter().all(|call| earlier.contains(call)));
        self.check_calls();
        "crash"
    }

    /// A recorded result is never asked for again.
    fn check_calls(&mut self) {
        if self.calls_checked < self.world.calls.len() {
            let recorded: BTreeSet<_> = self.results().collect();
            assert!(self.world.calls[self.calls_checked..].iter().all(|(_, key)| !recorded.contains(key)));
            self.calls_checked = self.world.calls.len();
        }
    }

    fn results(&self) -> impl Iterator<Item = String> {
        let completed =
            self.world.logs.values().flatten().filter(|(_, event)| event.starts_with(r#"{"type":"TASK_COMPLETED"#));
        completed.map(|(_, event)| event.rsplit('"').nth(1).unwrap().to_owned())
    }

    fn heal(&mut self) {
        for _ in 0..3 {
            for id in self.world.cases.keys().cloned().collect::<Vec<_>>() {
                self.deliver(&id, Command::Resume);
            }
            let until = self.world.now + Duration::from_secs(3600);
            while self.world.step(Some(until)) {
                self.check_calls();
            }
        }
        assert_eq!(self.results().count(), self.results().collect::<BTreeSet<_>>().len(), "a task has two results");
    }

    fn check_case(&self, id: &CaseId, seed: u64) -> Status {
        let (case, story) = (self.world.view_of(id), || format!("seed {seed}: {:#?}", self.world.logs[id]));
        let summary = &case.summary;
        if summary.status.has_ended() {
            assert!(case.children.iter().all(|child| self.world.cases[child].status().has_ended()), "{}", story());
        } else {
            // Every agent is there and every deadline has passed, so only the signal `go` can be missing.
            assert_eq!((summary.status, self.world.cases[id].wake_at()), (Status::Waiting, None), "{}", story());
            assert!(
                matches!(&summary.waiting_for[..], [wait] if wait.kind == WaitKind::Signal && case.context["go"] != Json::Bool(true)),
                "{}",
                story()
            );
        }
        summary.status
    }
}
