//! A tenant's evidence, and the way from a ready task to a decision.

use std::collections::BTreeMap;

use casehive_spec::{Agent, Name, Routing};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::answers::Answers;
use super::probe::Probe;
use super::worth::{Contest, Judging, Rival, tries_of};
use super::{
    Appraisal, Candidate, Decision, Evidence, Finding, PassedOver, Presence, ReadyTask, Route, RoutingStrategy, Scored,
    Status, Subject, Violations, rounded, trust,
};
use crate::stats::significant;

/// An agent that is never chosen is given a task now and then, in case it has become cheaper or better. That comes no more
/// often than this, and such tasks may lose this share of what is gained. Among many agents each is less likely to be the
/// one that matters, and the share is smaller.
const LOOK_INTERVAL_MIN: u64 = 100;
const LOOKS_SHARE: f64 = 0.02;

#[derive(Default)]
pub struct Roster {
    capabilities: BTreeMap<Name, Field>,
    blank: Evidence,
}

/// The agents that compete for one capability.
#[derive(Clone, Default)]
struct Field {
    /// How many tasks there have been.
    clock: u64,
    /// By agent id.
    agents: BTreeMap<Name, Evidence>,
}

pub enum Routed<'a> {
    To {
        agent: &'a Agent,
        decision: Decision,
        /// Whether the agent is demoted, and this is the task that it was due.
        is_retest: bool,
    },
    /// For one of these to be free.
    Wait(Vec<&'a Agent>),
    /// For one of these, if there are any, to be available.
    Nobody(Vec<&'a Agent>),
}

/// How an agent stands at a capability, towards a task of no particular domain.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    /// `READY`, `BEHAVIORAL_VIOLATION`, `DEGRADED` or `UNAVAILABLE`.
    pub health: String,
    /// What is believed of its chance of success, from 0 to 1.
    pub trust: f64,
    pub violations: Violations,
    /// How many observations `violations` are out of.
    pub observations: Violations,
    /// The domains that it keeps declining.
    pub declined_domains: Vec<String>,
}

/// How fit an agent is for a task now.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Fitness {
    pub available: bool,
    /// Not degraded; or due a trial task, which is how it can stop being so.
    pub sound: bool,
    pub trust: f64,
    pub free: bool,
}

impl Fitness {
    pub const NEWCOMER: Self = Self { available: true, sound: true, trust: 0.5, free: true };
}

impl Roster {
    /// A copy of what is known of one capability.
    pub fn only(&self, capability: &Name) -> Self {
        let field = self.capabilities.get(capability).map(|field| (capability.clone(), field.clone()));
        Self { capabilities: field.into_iter().collect(), blank: Evidence::default() }
    }

    /// What to save of an agent, by its `evidence_id`.
    pub fn saved(&self, capability: &str, agent: &str) -> &Evidence {
        self.capabilities.get(capability).and_then(|field| field.agents.get(agent)).unwrap_or(&self.blank)
    }

    /// Takes in what [`saved`](Self::saved) once gave.
    pub fn restore(&mut self, capability: Name, agent: Name, evidence: Evidence) {
        let field = self.capabilities.entry(capability).or_default();
        field.clock = field.clock.max(evidence.clock);
        field.agents.insert(agent, evidence);
    }

    pub fn clock(&self, capability: &str) -> u64 {
        self.capabilities.get(capability).map_or(0, |field| field.clock)
    }

    pub fn restore_clock(&mut self, capability: Name, clock: u64) {
        self.capabilities.entry(capability).or_default().clock = clock;
    }

    pub fn count_task(&mut self, capability: &Name) {
        self.capabilities.entry(capability.clone()).or_default().clock += 1;
    }

    /// `agent` is an `evidence_id`.
    pub fn note(&mut self, capability: &Name, agent: &Name, subject: &Subject, finding: &Finding, settings: &Routing) {
        let field = self.capabilities.entry(capability.clone()).or_default();
        field.agents.entry(agent.clone()).or_default().note(subject, finding, field.clock, settings);
    }

    fn evidence(&self, agent: &Agent, capability: &str) -> (&Evidence, u64) {
        let field = self.capabilities.get(capability);
        let known = field
            .and_then(|field| field.agents.get(&agent.evidence_id))
            .filter(|evidence| evidence.body == agent.fingerprint);
        (known.unwrap_or(&self.blank), field.map_or(0, |field| field.clock))
    }

    pub(super) fn answers(&self, agent: &Agent, capability: &str) -> &Answers {
        let known = &self.saved(capability, &agent.evidence_id).answers;
        if known.body == agent.unpriced_fingerprint { known } else { &self.blank.answers }
    }

    pub(super) fn rival<'a>(&'a self, agent: &'a Agent, capability: &str, settings: &Routing) -> Rival<'a> {
        let (evidence, clock) = self.evidence(agent, capability);
        let (successes, failures) = evidence.record(clock, settings);
        let reliability = (1.0 + successes) / (1.0 + successes + failures);
        Rival { agent, answers: self.answers(agent, capability), reliability, standing: 1.0 }
    }

    /// Whether a run of failures has degraded it.
    pub fn is_failing(&self, agent: &Agent, capability: &str) -> bool {
        self.evidence(agent, capability).0.failing
    }

    pub fn standing(&self, agent: &Agent, capability: &str, presence: Presence, settings: &Routing) -> Standing {
        let (evidence, clock) = self.evidence(agent, capability);
        let probe =
            Probe { evidence, offer: agent.offer(capability), presence, domain: None, tolerated: &[], settings };
        let (successes, failures) = evidence.record(clock, settings);
        let declined = evidence.declines.iter().filter(|(_, (declines, _))| *declines >= settings.declines_to_exclude);
        Standing {
            health: probe.status().as_str().into(),
            trust: rounded(trust(successes, failures)),
            violations: probe.violations(),
            observations: Violations {
                latency: evidence.latency.observations(),
                attestation_rate: evidence.attestation.observations(),
            },
            declined_domains: declined.map(|(domain, _)| domain.clone()).collect(),
        }
    }

    pub fn fitness(&self, agent: &Agent, capability: &str, presence: Presence, settings: &Routing) -> Fitness {
        let (evidence, clock) = self.evidence(agent, capability);
        let (successes, failures) = evidence.record(clock, settings);
        let sound = !presence.resting && (!evidence.failing || evidence.trial.is_due(clock));
        Fitness { available: presence.available, sound, trust: trust(successes, failures), free: presence.free }
    }

    /// Asks the strategy. It changes nothing, since the decision may never be committed. `retesting` has the ids of the
    /// agents that have been given a retest which is not yet committed, and so are due no other.
    pub fn route<'a>(
        &self,
        task: &ReadyTask<'a>,
        presence: impl Fn(&Agent) -> Presence,
        retesting: &[Name],
        strategy: &dyn RoutingStrategy,
    ) -> Routed<'a> {
        let (mut candidates, passed_over) = self.candidates(task, presence, retesting);
        if candidates.is_empty() {
            let absent = task
                .agents
                .iter()
                .filter(|(agent, _)| !agent.offer(task.capability).is_some_and(|it| it.excludes(task.domain)));
            return Routed::Nobody(absent.map(|(agent, _)| *agent).collect());
        }
        let worth = task.definition.worth(task.capability);
        let appraisals = worth.map(|worth| self.appraise(task, &mut candidates, worth)).unwrap_or_default();
        let route = match worth {
            Some(_) => strategy.route_by_worth(task, &candidates, &appraisals),
            None => strategy.route(task, &candidates),
        };
        let shown = if worth.is_some() { significant } else { rounded };
        let (chosen, reason, scores) = match route {
            Route::To { candidate, reason, scores } => (vec![candidate], reason, scores),
            Route::Wait(awaited) => (awaited, "it is the first that the strategy would wait for".into(), Vec::new()),
        };
        // Whatever a strategy answers, a task never waits for an agent that is free, nor for nobody.
        let mut chosen: Vec<_> = chosen.into_iter().filter_map(|index| candidates.get(index)).collect();
        if chosen.is_empty() {
            chosen.extend(&candidates);
        }
        let Some(&&Candidate { agent, trial_due, .. }) = chosen.iter().find(|it| it.presence.free) else {
            return Routed::Wait(chosen.iter().map(|it| it.agent).collect());
        };
        let scored = candidates.iter().enumerate().map(|(index, it)| Scored {
            agent: it.agent.name.clone(),
            health: it.health,
            score: scores.get(index).copied().filter(|score| score.is_finite()).map(shown),
            trust: rounded(trust(it.successes, it.failures)),
            violations: it.violations,
            chance: appraisals.get(index).map(|it| rounded(it.chance)),
            cost: appraisals.get(index).and_then(|it| it.cost).map(significant),
        });
        let decision = Decision { worth, ..Decision::new(reason, &agent.name, scored.collect(), passed_over) };
        Routed::To { agent, decision, is_retest: trial_due }
    }

    /// Also settles who is a newcomer: one answer tells what an agent costs, and ten might cost more than they told.
    fn appraise(&self, task: &ReadyTask, candidates: &mut [Candidate], worth: f64) -> Vec<Appraisal> {
        let mut rivals = Vec::with_capacity(candidates.len());
        for Candidate { agent, health, .. } in candidates.iter() {
            rivals.push(Rival { standing: health.factor(), ..self.rival(agent, task.capability, task.settings) });
        }
        let contest = Contest {
            rivals: &rivals,
            judging: Judging::of(task.agents.iter().map(|(agent, _)| (*agent, self.answers(agent, task.capability)))),
            worth,
            domain: task.domain,
            is_retry: task.attempt > 1,
            tries: tries_of(task.binding).saturating_sub(task.agents.iter().map(|(_, tries)| tries).sum()),
        };
        let appraisals = contest.appraise(Some(&mut Xoshiro256PlusPlus::seed_from_u64(task.seed)));

        let best = appraisals.iter().map(|it| it.gain).fold(f64::MIN, f64::max);
        let allowance = LOOKS_SHARE * best.abs().max(0.1 * worth) / ((candidates.len() - 1).max(1) as f64).powf(1.5);
        for (candidate, appraisal) in candidates.iter_mut().zip(&appraisals) {
            let (evidence, clock) = self.evidence(candidate.agent, task.capability);
            let idle = evidence.trial.idle(clock);
            let is_due = idle >= LOOK_INTERVAL_MIN && idle as f64 * allowance >= best - appraisal.gain;
            let is_new =
                candidate.newcomer && !self.answers(candidate.agent, task.capability).is_tried(candidate.agent);
            candidate.newcomer = (is_new || is_due) && candidate.presence.in_flight == 0 && !candidate.failing;
        }
        appraisals
    }

    fn candidates<'a>(
        &self,
        task: &ReadyTask<'a>,
        presence: impl Fn(&Agent) -> Presence,
        retesting: &[Name],
    ) -> (Vec<Candidate<'a>>, Vec<PassedOver>) {
        let (settings, mut passed_over) = (task.settings, Vec::new());
        let mut pass = |agent: &Agent, status: &str| {
            passed_over.push(PassedOver { agent: agent.name.clone(), status: status.into() })
        };
        // Each with how far down it stands: by learned exclusion, and then by how often it has had this task.
        let mut ranked = Vec::with_capacity(task.agents.len());
        for &(agent, tries) in &task.agents {
            let ((evidence, clock), presence) = (self.evidence(agent, task.capability), presence(agent));
            let probe = Probe {
                evidence,
                offer: agent.offer(task.capability),
                presence,
                domain: task.domain,
                tolerated: &task.binding.tolerate,
                settings,
            };
            let shunned = probe.status() == Status::Excluded { learned: true };
            let Some(health) = if shunned { probe.status_if_taken() } else { probe.status() }.health() else {
                pass(agent, probe.status().as_str());
                continue;
            };
            let trial = match task.domain.and_then(|domain| evidence.declines.get(domain)) {
                Some((_, trial)) if shunned => Some(trial),
                _ => (evidence.failing || probe.is_in_violation()).then_some(&evidence.trial),
            };
            let may_try = task.attempt == 1 && presence.free && presence.in_flight < settings.probation.in_flight;
            let trial_due = may_try && trial.is_some_and(|trial| trial.is_due(clock)) && !retesting.contains(&agent.id);
            let (successes, failures) = evidence.record(clock, settings);
            let newcomer =
                evidence.observations + (presence.in_flight as u64) < u64::from(settings.contracts.min_observations);
            let candidate = Candidate {
                agent,
                health,
                violations: probe.violations(),
                successes,
                failures,
                presence,
                failing: evidence.failing,
                newcomer,
                trial_due,
            };
            ranked.push(((shunned && !trial_due, tries), candidate));
        }
        // Soft evidence never empties the pool: the best rank that anyone has will do.
        let best = ranked.iter().map(|(rank, _)| *rank).min();
        for ((shunned, _), candidate) in ranked.extract_if(.., |(rank, _)| Some(*rank) != best) {
            pass(candidate.agent, if shunned { "EXCLUDED" } else { "TRIED" });
        }
        (ranked.into_iter().map(|(_, candidate)| candidate).collect(), passed_over)
    }
}
