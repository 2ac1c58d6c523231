//! The project that runs, and the revisions that rename and remove things in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use casehive_spec::{Revision, SourceFile, Sources};
use fastrand::Rng;
use parking_lot::Mutex;

/// How many attempts any agent may have at once on one node, and how often a task may be tried in all.
pub const CONCURRENT_MAX: usize = 2;
pub const TRIES_MAX: u32 = 4;

pub const WORKERS: [[&str; 2]; 2] = [["ada", "bo"], ["cy", "di"]];
pub const VOTERS: [[&str; 3]; 2] = [["x", "y", "z"], ["u", "v", "w"]];
/// The agent that is private to the definition.
pub const SCRIBE: &str = "scribe";

/// One revision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    workers: usize,
    voters: usize,
    lacks_workers: bool,
    /// Only in the first version does the scribe have a secret.
    version: u8,
    milestone: u8,
    is_swarm: bool,
}

impl Shape {
    pub fn changed(mut self, chance: &mut Rng) -> Self {
        match chance.u8(..7) {
            0 => self.workers ^= 1,
            1 | 2 => self.voters ^= 1,
            3 => self.lacks_workers ^= true,
            4 => self.version = (self.version + 1).min(2),
            5 => self.milestone ^= 1,
            _ => self.is_swarm ^= true,
        }
        self
    }

    /// Checking the files takes longer than running them, so it is done once for each shape.
    pub fn revision(self) -> Arc<Revision> {
        static CHECKED: Mutex<BTreeMap<Shape, Arc<Revision>>> = Mutex::new(BTreeMap::new());
        let check = || {
            let file = |path: &str, text| SourceFile { path: path.into(), text };
            let project = Some(file("casehive.yaml", self.project()));
            let definitions = vec![file("main.yaml", self.definition()), file("vote.yaml", VOTE.into())];
            let checked = casehive_spec::check(&Sources { project, definitions, folder: None });
            Arc::new(checked.revision.unwrap_or_else(|| panic!("{:#?}", checked.problems)))
        };
        CHECKED.lock().entry(self).or_insert_with(check).clone()
    }

    fn project(self) -> String {
        let agent = |name: &str, capability: &str| {
            format!(
                "\n  - {{name: {name}, capabilities: [{capability}], maxConcurrent: {CONCURRENT_MAX}, timeout: 3s}}"
            )
        };
        let workers = WORKERS[self.workers].iter().filter(|_| !self.lacks_workers).map(|name| agent(name, "work"));
        let agents: String = workers.chain(VOTERS[self.voters].map(|name| agent(name, "vote"))).collect();
        let topology = if self.is_swarm { "swarm" } else { "mesh" };
        let members = VOTERS[self.voters].join(", ");
        format!(
            "
agents: {agents}
  - {{name: adder, capabilities: [add], do: [{{it: {{set: {{sum: '${{ .n + 1 }}'}}}}}}]}}
groups: [{{name: crew, topology: {topology}, members: [{members}], agreeOn: .ok}}]
society: {{interval: 11s}}
evolution: {{interval: 13s, sources: [operator]}}"
        )
    }

    fn definition(self) -> String {
        let Self { version, milestone, .. } = self;
        let secret = if version == 0 { ", env: {TOKEN: '${ $secret.token }'}" } else { "" };
        format!(
            "
version: '{version}'
spec:
  budget: {{tasks: 40}}
  workers: [{{name: {SCRIBE}, capabilities: [write], maxConcurrent: {CONCURRENT_MAX}, timeout: 3s{secret}}}]
  milestones: [{{name: m{milestone}, condition: '.written != null and .go', slaDuration: 12s}}]
  bindings:
    - {{name: parts, forEach: '[1, 2]', worker: {{capability: work, input: $item, output: '{{parts: .}}'}}, outcomePolicy: {{maxRerouteAttempts: {TRIES_MAX}, onDecline: FAULT}}}}
    - {{name: write, worker: {{capability: write, input: '{{version: {version}}}', output: '{{written: .}}'}}, outcomePolicy: {{maxRerouteAttempts: {TRIES_MAX}}}}}
    - {{name: add, when: '.parts != null', worker: {{capability: add, input: '{{n: 1}}', output: '{{sum}}'}}}}
    - {{name: ask, when: .careful, humanTask: {{expiresIn: 9s, outputMapping: '{{approval: .}}'}}}}
    - {{name: ring, on: {{schedule: {{every: 4s}}}}, signal: {{rang: true}}}}
    - {{name: child, when: .nested, subCase: {{name: main, inputMapping: '{{go: true}}', outputMapping: '{{below: true}}'}}}}
  doneWhen: .sum and .written and .go and .rang and (.below or (.nested | not)) and (.approval or (.careful | not))"
        )
    }
}

/// Voters always agree, so a case of this must never fault.
const VOTE: &str = "
spec:
  bindings: [{name: vote, group: crew, worker: {capability: vote, input: '1', output: '{vote: .ok}'}, outcomePolicy: {maxRerouteAttempts: 20}}]
  doneWhen: .vote";
