//! Scripted agents, which also check each call that they get.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use casehive_agents::{Closure, Envelope};
use casehive_spec::{Busy, Outcome, Reply};
use parking_lot::Mutex;
use serde_json::json;

use super::project::{CONCURRENT_MAX, SCRIBE, TRIES_MAX, VOTERS, WORKERS};
use crate::kit::{Connection, SECRET, Shared};

/// What each attempt of a worker costs. It is exact in binary, so sums can be compared.
const COST: f64 = 0.125;

/// The agents as one process sees them.
struct Agents {
    journal: Shared,
    connection: Arc<Connection>,
    /// By tenant's agent.
    in_flight: Mutex<BTreeMap<String, usize>>,
}

/// Counts as an attempt in flight until it is dropped.
struct InFlight(Arc<Agents>, String);

impl Drop for InFlight {
    fn drop(&mut self) {
        *self.0.in_flight.lock().get_mut(&self.1).unwrap() -= 1;
    }
}

pub fn closures(journal: &Shared, connection: &Arc<Connection>) -> HashMap<String, Closure> {
    let agents =
        Arc::new(Agents { journal: journal.clone(), connection: connection.clone(), in_flight: Mutex::default() });
    let closure = |name: &'static str| {
        let agents = agents.clone();
        let closure: Closure = Arc::new(move |envelope| {
            let in_flight = agents.admit(name, &envelope);
            let (takes, reply) = agents.script(&envelope);
            Box::pin(async move {
                tokio::time::sleep(takes).await;
                drop(in_flight);
                reply
            })
        });
        (name.to_owned(), closure)
    };
    WORKERS.into_iter().flatten().chain(VOTERS.into_iter().flatten()).chain([SCRIBE]).map(closure).collect()
}

impl Agents {
    fn admit(self: &Arc<Self>, name: &str, Envelope { task, .. }: &Envelope) -> InFlight {
        let mut journal = self.journal.lock();
        journal.note("call", format_args!("{name} {}", task.key));
        if journal.results.contains(&task.key) {
            journal.violation(format_args!("{name} was asked again for {}, whose result is recorded", task.key));
        }
        if self.connection.has_met_damage() {
            journal.violation(format_args!("{name} was called though its result could not be stored"));
        }
        if task.capability != "vote" && task.attempt > TRIES_MAX {
            journal.violation(format_args!("{} was tried {} times", task.key, task.attempt));
        }
        let Some(history) = journal.cases.get(&task.case_id.as_str().into()) else {
            journal.violation(format_args!("{name} was called before its case was on disk"));
            return self.begin(name.into());
        };
        // Each version of a definition has a scribe of its own.
        let version = if name == super::project::SCRIBE { &*history.case.definition.version } else { "" };
        let agent = format!("{}/{name}/{version}", history.tenant);
        if self.in_flight.lock().get(&agent) == Some(&CONCURRENT_MAX) {
            journal.violation(format_args!("{agent} has more than {CONCURRENT_MAX} attempts at once"));
        }
        self.begin(agent)
    }

    fn begin(self: &Arc<Self>, agent: String) -> InFlight {
        *self.in_flight.lock().entry(agent.clone()).or_default() += 1;
        InFlight(self.clone(), agent)
    }

    /// How long an attempt takes, and how it ends.
    fn script(&self, Envelope { task, input, .. }: &Envelope) -> (Duration, Reply) {
        let mut journal = self.journal.lock();
        let mut output = json!({"ok": true, "key": task.key});
        if input["version"].as_f64() == Some(0.0) {
            journal.count("secret echoed");
            output["echo"] = SECRET.into();
        }
        let mut takes = Duration::from_millis(journal.chance.u64(1..1500));
        let is_worker = task.capability == "work";
        let outcome = match journal.chance.u8(..24) {
            0..3 if is_worker => Outcome::Failed("boom".into()),
            3 | 4 if is_worker => Outcome::Declined("not mine".into()),
            5 => Outcome::Busy(Busy::default()),
            6 if is_worker => {
                takes = Duration::from_secs(3600);
                Outcome::Output(output.into())
            }
            _ => Outcome::Output(output.into()),
        };
        let mut reply = Reply::from(outcome);
        reply.usage.cost = if is_worker { COST } else { 0.0 };
        (takes, reply)
    }
}
