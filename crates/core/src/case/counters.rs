//! What a case's events add to its tenant's counters: the agents' records, the cost, and the counts behind each area.

use casehive_spec::areas::{
    COORDINATION, EXECUTION, INTEGRATION, MEMORY, PERCEPTION, PERFORMANCE, QUALITY, REASONING, SAFETY, STABILITY,
};
use casehive_spec::{Body, Completion, Name, Usage};

use super::{Case, Ending, Event, Score, Status, Tried, World};
use crate::counter::{self, Counters, SEPARATOR};
use crate::evolution::{Arm, Watch};
use crate::health::{Cause, Count};

struct Accountant<'a> {
    case: &'a Case,
    world: &'a World,
    counters: Counters,
}

pub(super) fn of(case: &Case, events: &[Event], world: &World) -> Counters {
    let mut accountant = Accountant { case, world, counters: Vec::with_capacity(16) };
    events.iter().for_each(|event| accountant.event(event));
    accountant.counters.retain(|(_, amount)| *amount != 0.0);
    accountant.counters
}

impl<'a> Accountant<'a> {
    fn area(&self, id: &'a str) -> Count<'a> {
        Count::of(id).within(&self.case.definition.name)
    }

    /// One result for an area. `blame` is looked at only if it is bad.
    fn result(&mut self, area: &'a str, good: bool, blame: Option<(&Name, Cause)>) {
        if self.case.system.is_some() && [STABILITY, EXECUTION, SAFETY, PERFORMANCE, INTEGRATION].contains(&area) {
            return;
        }
        let blame = blame.map(|(name, cause)| (self.world.agent(name).map_or(name, |agent| &agent.id), cause));
        self.counters.push(if good { self.area(area).good(1) } else { self.area(area).bad(1, blame) });
    }

    fn event(&mut self, event: &Event) {
        if let Some((outcome, tried)) = event.attempt() {
            self.spending(outcome, tried);
        }
        match event {
            Event::TaskCompleted { tried, .. } => {
                self.attempt(tried, None);
                if self.group_of(&tried.part.binding).is_none() {
                    self.count_for(self.world.groups.stance(&tried.agent).and_then(|stance| stance.group).as_ref());
                }
            }
            Event::BindingCompleted { binding, .. } if let group @ Some(_) = self.group_of(binding) => {
                self.result(INTEGRATION, true, None);
                self.count_for(group);
            }
            Event::BindingExhausted(it) if self.group_of(&it.binding).is_some() => {
                self.result(INTEGRATION, false, None)
            }
            Event::CaseStarted(_) => self.watch(Watch::STARTED),
            Event::FeedbackGiven { score, replaced } => {
                self.score(score, 1.0);
                replaced.iter().for_each(|earlier| self.score(earlier, -1.0));
            }
            Event::AgreementReached { .. } => self.result(COORDINATION, true, None),
            Event::StormDetected { agent, .. } => self.result(COORDINATION, false, Some((agent, Cause::Overstepped))),
            Event::RoleOverstepped { agent, .. } => self.result(SAFETY, false, Some((agent, Cause::Overstepped))),
            _ if event.setback().is_some_and(|it| it.is_priced_in(&self.world.definition)) => {}
            _ if let Some(setback) = event.setback() => self.attempt(&setback.tried, Some(setback.cause)),
            Event::CaseCompleted(ending) | Event::CaseFaulted(ending) | Event::CaseCancelled(ending) => {
                self.end(ending)
            }
            Event::SignalReceived { .. } | Event::CloudEventReceived { .. } => self.result(PERCEPTION, true, None),
            Event::CasesRecalled { experiences } => self.result(MEMORY, !experiences.is_empty(), None),
            Event::WriteRefused { binding, .. } => {
                let writer = self.case.contributions.iter().rfind(|it| it.binding == *binding && it.completed > 0);
                self.result(SAFETY, false, writer.map(|it| (&it.agent, Cause::Overstepped)));
            }
            _ => {}
        }
    }

    /// What it lacks of a full score is shared among the agents. A case that only has sub-cases is counted in those.
    fn score(&mut self, Score { feedback, credited, .. }: &Score, sign: f64) {
        if self.case.system.is_some() || (credited.is_empty() && !self.case.children.is_empty()) {
            return;
        }
        let (area, lack) = (self.area(QUALITY), sign * (1.0 - feedback.score));
        self.counters.push(area.good_part(sign * feedback.score));
        self.counters.extend(credited.is_empty().then(|| area.bad_part(lack, "")));
        for (name, _) in credited {
            let id = self.world.agent(name).map_or(name, |agent| &agent.id);
            let own = counter::of_agent(Some(id));
            self.counters.push(area.bad_part(lack / credited.len() as f64, id));
            self.counters
                .extend([(own.clone() + counter::SCORES, sign), (own + counter::POINTS, sign * feedback.score)]);
        }
    }

    fn watch(&mut self, measure: &str) {
        let watches = self
            .world
            .experiments
            .watches
            .iter()
            .filter(|it| self.case.started_at > it.since && self.case.system.is_none());
        self.counters.extend(watches.map(|watch| (watch.counter(measure), 1.0)));
    }

    fn group_of(&self, binding: &str) -> Option<&'a Name> {
        self.world.definition.binding(binding)?.group.as_ref()
    }

    /// A group's tasks are those given to it, and those that its members do by themselves.
    fn count_for(&mut self, group: Option<&Name>) {
        let group = group.and_then(|name| self.world.groups.society.groups.get(name));
        self.counters.extend(group.map(|group| (group.counter(), 1.0)));
    }

    fn spending(&mut self, outcome: &str, tried: &Tried) {
        let Usage { cost, tokens, .. } = tried.usage;
        let agent = counter::of_agent(Some(self.world.agent(&tried.agent).map_or(&tried.agent, |agent| &agent.id)));
        self.counters.push(([&agent, outcome, SEPARATOR, &tried.capability].concat(), 1.0));
        let measures = [("millis", tried.duration_ms), ("input", tokens.input), ("output", tokens.output)];
        let measures = measures.into_iter().filter(|(_, amount)| *amount > 0);
        self.counters.extend(measures.map(|(measure, amount)| ([&agent, measure].concat(), amount as f64)));
        if cost > 0.0 {
            let own = [&agent, counter::COST, SEPARATOR, &self.case.definition.name].concat();
            let cap = self.case.cost_cap.as_deref().map(counter::cost_under);
            self.counters.extend(cap.into_iter().chain([counter::COST.into(), own]).map(|name| (name, cost)));
        }
    }

    fn attempt(&mut self, tried: &Tried, cause: Option<Cause>) {
        let blame = cause.map(|cause| (&tried.agent, cause));
        self.result(EXECUTION, cause.is_none(), blame);
        if self.world.agent(&tried.agent).is_some_and(|agent| matches!(agent.body(), Body::Steps(_))) {
            self.result(INTEGRATION, cause.is_none(), blame);
        }
    }

    fn end(&mut self, ending: &Ending) {
        let (case, Some(completed), false) = (self.case, self.case.is_stable(), ending.is_second) else { return };
        let culprit = case.culprit.as_ref().map(|it| (&it.0, it.1));
        self.watch(match completed {
            _ if case.trials.iter().any(|entry| entry.arm == Arm::Trial) => Watch::PATCHED,
            true => Watch::COMPLETED,
            false => Watch::FAILED,
        });
        self.result(STABILITY, completed, culprit.filter(|_| case.broke()));
        self.result(SAFETY, true, None);
        if ending.over_budget {
            self.result(SAFETY, false, None);
        }
        if completed {
            let slowest = case.slowest.as_ref().map(|(agent, _)| (agent, Cause::Slow));
            self.result(PERFORMANCE, case.is_within_sla(self.world), slowest);
        }
        if case.lineage.is_some() {
            self.result(INTEGRATION, completed, culprit);
        }
        let (reached, formed) = match self.world.definition.spec.completion.get("success") {
            Some(Completion::Goals(rule)) => rule.progress(&|goal| case.goals.contains(goal)),
            Some(Completion::When(_)) | None => (u64::from(completed), 1),
        };
        self.counters.extend([self.area(REASONING).good(reached), self.area(REASONING).bad(formed - reached, None)]);
    }
}

impl Case {
    /// Ending on a `failure` goal is an answer, and no break.
    pub(super) fn broke(&self) -> bool {
        matches!(&self.ended, Some((Status::Faulted, Ending { outcome: None, .. }, _)))
    }

    pub(super) fn is_within_sla(&self, world: &World) -> bool {
        let sla = world.definition.spec.sla.unwrap_or(world.current.project.health.case_sla);
        u128::from(self.worked.0) <= sla.0.as_millis()
    }
}
