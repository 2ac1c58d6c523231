//! How often one agent's answers at one capability are right, and what they cost.

use casehive_spec::{Agent, Name};
use serde::{Deserialize, Serialize};

use super::table::{Table, Test};
use super::{Ended, Observation, Scoring, Subject};

/// The tasks over which costs fade to a third. One answer after a long rest then outweighs what was known.
const COST_MEMORY: f64 = 50.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Answers {
    /// The fingerprint of the body that gave them, its price aside.
    pub body: Name,
    /// When the first attempt of that body began, in milliseconds.
    since: Option<i64>,
    /// Of first tries, and of later ones.
    tables: [Table; 2],
    /// Whether a judge has scored any.
    pub is_judged: bool,
    cost: Cost,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Cost {
    /// The whole fingerprint and the nominal cost that it was learnt under.
    terms: (Name, Option<f64>),
    mean: Option<f64>,
    weight: f64,
    clock: u64,
    /// What has been spent with no answer. It is added to the next one's cost.
    owed: f64,
}

impl Cost {
    /// What was learnt at one price, scaled to another.
    fn mean_at(&self, nominal: Option<f64>) -> Option<f64> {
        match self.terms.1 {
            then if then == nominal => self.mean,
            then => Some(self.mean? * nominal? / then.filter(|then| *then > 0.0)?),
        }
    }
}

impl Answers {
    pub fn table(&self, is_retry: bool) -> &Table {
        &self.tables[usize::from(is_retry)]
    }

    /// None if it is unknown.
    pub fn cost(&self, agent: &Agent, domain: Option<&str>, is_retry: bool) -> Option<f64> {
        let nominal = agent.nominal_cost();
        self.cost.mean_at(nominal).map(|mean| mean * self.table(is_retry).dearness(domain)).or(nominal)
    }

    /// Whether it has answered at the price that it has now.
    pub fn is_tried(&self, agent: &Agent) -> bool {
        self.cost.weight > 0.0 && self.cost.terms == (agent.fingerprint.clone(), agent.nominal_cost())
    }

    /// Forgets what no longer holds of the agent.
    pub fn renew(&mut self, subject: &Subject) {
        if self.body != subject.unpriced_body {
            *self = Self { body: subject.unpriced_body.clone(), ..Self::default() };
        }
        let terms = (subject.body.clone(), subject.nominal_cost);
        if self.cost.terms != terms {
            self.cost = Cost { mean: self.cost.mean_at(terms.1), terms, ..Cost::default() };
        }
    }

    pub fn spend(&mut self, cost: f64) {
        self.cost.owed += cost;
    }

    pub fn observe(&mut self, seen: &Observation, clock: u64) {
        self.since.get_or_insert(seen.at.millis() - seen.took.as_millis() as i64);
        if !matches!(seen.ended, Ended::Completed | Ended::Unaccepted) {
            return self.spend(seen.cost.unwrap_or_default());
        }
        let (table, domain) = (&mut self.tables[usize::from(seen.occasion.is_retry)], seen.occasion.domain.as_deref());
        table.count(Test::Accepted, f64::from(seen.ended == Ended::Completed), domain, clock);

        let known = &mut self.cost;
        known.weight = 1.0 + known.weight * (-(clock.saturating_sub(known.clock) as f64) / COST_MEMORY).exp();
        known.clock = clock;
        let Some(cost) = seen.cost.map(|cost| cost + std::mem::take(&mut known.owed)) else { return };
        let usual = cost / table.dearness(domain);
        let mean = known.mean.map_or(usual, |mean| mean + (usual - mean) / known.weight);
        known.mean = Some(mean).filter(|mean| mean.is_finite());
        if let Some(domain) = domain.filter(|_| mean > 0.0) {
            table.note_dearness(domain, cost / mean);
        }
    }

    /// A score for what an earlier body answered is left out.
    pub fn score(
        &mut self,
        Scoring { score, is_withdrawn, is_judged, occasion, worked_until, .. }: &Scoring,
        clock: u64,
    ) {
        self.is_judged |= is_judged;
        let (table, domain) = (&mut self.tables[usize::from(occasion.is_retry)], occasion.domain.as_deref());
        match (self.since.is_some_and(|since| since <= worked_until.millis()), is_withdrawn) {
            (false, _) => {}
            (true, false) => table.count(Test::Scored, *score, domain, clock),
            (true, true) => table.add(Test::Scored, *score, -1.0, domain, clock),
        }
    }
}
