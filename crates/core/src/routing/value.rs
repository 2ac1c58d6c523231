//! What has been learnt of an agent's answers, for a person to read, with what other values of `worth` would buy.

use std::collections::BTreeMap;

use casehive_spec::{Agent, Name, Revision, add_cost};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::table::Test;
use super::worth::{Contest, Judging, Rival, tries_of};
use super::{Roster, rounded};
use crate::stats;

const DOMAINS_LISTED: usize = 20;
/// What `worth` is multiplied by, for the other values.
const FACTORS: [f64; 7] = [0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AgentValue")]
pub struct Value {
    pub worth: f64,
    /// Over all domains.
    #[serde(flatten)]
    pub overall: Learnt,
    /// The 20 in which it has answered most.
    pub domains: Vec<Learnt>,
    /// What all the capability's agents would give together, by what is known of them now. One that is failing gets nothing.
    pub forecasts: Vec<Forecast>,
}

/// Of first tries.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Learnt {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// How many it remembers.
    pub answers: u64,
    /// That an answer is right.
    pub chance: f64,
    /// Of an answer. Null if it is unknown.
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Forecast {
    pub worth: f64,
    /// Of the tasks, those that would reach this agent.
    pub share: f64,
    /// That a task ends with a right answer, and its mean cost.
    pub chance: f64,
    pub cost: f64,
}

impl Roster {
    /// None unless the capability has a `worth`. Of several definitions that give it one, the first counts.
    pub fn value(&self, agent: &Agent, capability: &Name, revision: &Revision) -> Option<Value> {
        let (definition, worth, agents) = revision.definitions.iter().find_map(|definition| {
            let (worth, agents) = (definition.worth(capability)?, revision.callees(definition, capability, None));
            agents.iter().any(|it| it.id == agent.id).then_some((definition, worth, agents))
        })?;
        let binding = definition.spec.bindings.iter().find(|it| it.capability.as_ref() == Some(capability));
        let settings = &revision.project.routing;
        let sound = agents.iter().filter(|agent| !self.is_failing(agent, capability));
        let rivals: Vec<_> = sound.map(|agent| self.rival(agent, capability, settings)).collect();
        let judging = Judging::of(rivals.iter().map(|it| (it.agent, it.answers)));

        let answers = self.answers(agent, capability);
        let learnt = |domain: Option<&str>, count: f32| Learnt {
            domain: domain.map(Into::into),
            answers: count.round() as u64,
            chance: rounded(judging.chance(answers, domain)),
            cost: answers.cost(agent, domain, false).map(stats::significant),
        };
        let table = answers.table(false);
        let mut domains: Vec<_> = table.domains().map(|(domain, count)| learnt(Some(domain), count)).collect();
        domains.sort_by_key(|it| std::cmp::Reverse(it.answers));
        domains.truncate(DOMAINS_LISTED);

        let (mix, tries) = (mix_of_domains(&rivals), binding.map_or(1, tries_of));
        let forecast = |factor: f64| {
            let mut sum = Forecast { worth: add_cost(factor * worth, 0.0), ..Forecast::default() };
            for (&domain, &share) in &mix {
                let contest = Contest { rivals: &rivals, judging, worth: sum.worth, domain, is_retry: false, tries };
                sum.follow(&contest, agent, share);
            }
            Forecast {
                share: rounded(sum.share),
                chance: rounded(sum.chance),
                cost: stats::significant(sum.cost),
                ..sum
            }
        };
        let overall = learnt(None, table.all().of(Test::Accepted).total());
        Some(Value { worth, overall, domains, forecasts: FACTORS.map(forecast).into() })
    }
}

impl Forecast {
    /// Adds a share of the tasks, through each of their tries.
    fn follow(&mut self, contest: &Contest, agent: &Agent, share: f64) {
        let gains = contest.gains(&mut None).into_iter().enumerate();
        let Some((best, _)) = gains.max_by(|one, other| one.1.total_cmp(&other.1)) else { return };
        let mut others = contest.rivals.to_vec();
        let chosen = others.remove(best);
        let [prospect, _] = contest.prospects(&chosen, &mut None);
        self.share += if chosen.agent.id == agent.id { share } else { 0.0 };
        self.chance += share * prospect.right;
        self.cost += share * prospect.cost;
        if contest.tries > 1 {
            let next = Contest { rivals: &others, is_retry: true, tries: contest.tries - 1, ..*contest };
            self.follow(&next, agent, share * prospect.setback);
        }
    }
}

/// Each domain's share of the tasks. None stands for those with no domain, or one that is not kept.
fn mix_of_domains<'a>(rivals: &[Rival<'a>]) -> BTreeMap<Option<&'a str>, f64> {
    let mut counts = BTreeMap::from([(None, f64::MIN_POSITIVE)]);
    for table in rivals.iter().map(|it| it.answers.table(false)) {
        let mut rest = table.all().of(Test::Accepted).total();
        for (domain, count) in table.domains() {
            *counts.entry(Some(domain)).or_default() += f64::from(count);
            rest -= count;
        }
        *counts.entry(None).or_default() += f64::from(rest.max(0.0));
    }
    let all: f64 = counts.values().sum();
    counts.into_iter().map(|(domain, count)| (domain, count / all)).collect()
}
