//! Finding the agents that cluster, from what they did in the same cases.

use std::collections::{BTreeMap, BTreeSet};

use casehive_spec::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::stats::{SURELY, interval, rounded};

/// The share of their keys, or of their signals, that two agents must have in common.
const OVERLAP: f64 = 0.5;

/// What the agents of one case did.
#[derive(Debug, Default)]
pub struct Footprint {
    pub started_at: Time,
    pub agents: BTreeMap<Name, Marks>,
}

#[derive(Debug, Default)]
pub struct Marks {
    /// Each a definition and a binding.
    pub tasks: BTreeSet<(Name, Name)>,
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
    pub signals: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Team {
    pub members: Vec<Name>,
    /// The share of their cases in which its closest pairs worked together, on average.
    pub affinity: f64,
    /// `interests` (they read the same keys), `complementary` (one writes what another reads), `signals`.
    pub relations: BTreeSet<String>,
}

impl Marks {
    fn relations(&self, other: &Self) -> [bool; 3] {
        let overlap = |a: &BTreeSet<String>, b: &BTreeSet<String>| {
            !a.is_empty() && a.intersection(b).count() as f64 >= OVERLAP * a.union(b).count() as f64
        };
        let feeds = |a: &Self, b: &Self| !a.writes.is_disjoint(&b.reads);
        [
            overlap(&self.reads, &other.reads),
            feeds(self, other) || feeds(other, self),
            overlap(&self.signals, &other.signals),
        ]
    }
}

/// The teams among the agents that `is_free` lets in.
///
/// Two agents are linked if, in surely more than `affinity` of the cases of the busier one, both worked and were
/// related. Agents that are mixed at random meet too seldom for that, and so does one that works with everybody.
pub fn detect(cases: &[&Footprint], is_free: impl Fn(&Name) -> bool, affinity: f64) -> Vec<Team> {
    let mut seen = BTreeMap::<_, (u32, BTreeSet<_>)>::new();
    for (agent, marks) in cases.iter().flat_map(|case| &case.agents) {
        let (count, tasks) = seen.entry(agent).or_default();
        *count += 1;
        tasks.extend(&marks.tasks);
    }
    seen.retain(|agent, _| is_free(agent));
    let (names, facts): (Vec<_>, Vec<_>) = seen.into_iter().unzip();

    let mut pairs: BTreeMap<(usize, usize), (u32, [bool; 3])> = BTreeMap::new();
    for case in cases {
        let present: Vec<_> =
            case.agents.iter().filter_map(|(name, it)| Some((names.binary_search(&name).ok()?, it))).collect();
        for (place, (a, first)) in present.iter().enumerate() {
            // Rivals for the same tasks read the same keys, and meet whenever one fails.
            for (b, second) in present[place + 1..].iter().filter(|(b, _)| facts[*a].1.is_disjoint(&facts[*b].1)) {
                let relations = first.relations(second);
                if relations.contains(&true) {
                    let (together, known) = pairs.entry((*a, *b)).or_default();
                    (*together, *known) = (*together + 1, [0, 1, 2].map(|kind| known[kind] || relations[kind]));
                }
            }
        }
    }

    let mut leader: Vec<usize> = (0..names.len()).collect();
    let busier = |a: usize, b: usize| f64::from(facts[a].0.max(facts[b].0));
    pairs.retain(|&(a, b), (together, _)| interval(f64::from(*together), busier(a, b), SURELY).0 > affinity);
    for &(a, b) in pairs.keys() {
        let (from, to) = (leader[a], leader[b]);
        leader.iter_mut().filter(|it| from != to && **it == from).for_each(|it| *it = to);
    }
    let mut links: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (&(a, b), &(together, relations)) in &pairs {
        links.entry(leader[a]).or_default().push((f64::from(together) / busier(a, b), relations));
    }
    let team = |(id, links): (usize, Vec<(f64, [bool; 3])>)| {
        let kinds = ["interests", "complementary", "signals"].into_iter().enumerate();
        Team {
            members: (0..names.len()).filter(|agent| leader[*agent] == id).map(|agent| names[agent].clone()).collect(),
            affinity: rounded(links.iter().map(|link| link.0).sum::<f64>() / links.len() as f64, 3),
            relations: kinds.filter(|(kind, _)| links.iter().any(|link| link.1[*kind])).map(|it| it.1.into()).collect(),
        }
    };
    let mut teams: Vec<_> = links.into_iter().map(team).collect();
    teams.sort_by(|a, b| a.members.cmp(&b.members));
    teams
}

/// Whether, since a time, some agents have surely worked apart more than `affinity` allows a team to.
pub fn has_drifted(cases: &[&Footprint], members: &[Name], since: Time, affinity: f64) -> bool {
    let present = cases.iter().filter(|case| case.started_at >= since);
    let present = present.map(|case| members.iter().filter(|member| case.agents.contains_key(*member)).count());
    let (any, together) =
        present.fold((0.0, 0.0), |sum, count| (sum.0 + f64::from(count > 0), sum.1 + f64::from(count > 1)));
    interval(together, any, SURELY).1 < affinity / 2.0
}
