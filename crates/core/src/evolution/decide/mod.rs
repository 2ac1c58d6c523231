//! Turns a command into events. Each does its own part, and then every improvement is taken as far as it can go.

mod concerns;
mod draft;
mod evaluate;
mod outcome;

use casehive_expr::{Json, Object};
use casehive_spec::{DefinitionId, EvolutionSettings, Name, Revision, TrialSettings, areas, sources};
pub use concerns::category_of;
use serde::{Deserialize, Serialize};

use super::gates::Gates;
use super::improvement::Stage;
use super::obstacle::Obstacle;
use super::state::Purpose;
use super::{
    Breaker, Change, Claim, Event, Evolution, Facts, Hearing, Improvement, Kind, Passage, Status, Trace, Trial,
    TrialCommand, TrialReport, TrialTerms, World,
};
use crate::system_case::{Principal, SystemCase, ToCase};
use crate::{CaseId, CaseResult, Refusal, Time, Turn};

#[derive(Clone, Serialize, Deserialize)]
pub enum Command {
    /// Also asks the sources, and forms proposals.
    Tick,
    /// Takes in the files and the facts as they are now.
    Review,
    Raise {
        source: Name,
        claim: Claim,
    },
    Propose {
        proposal: Proposal,
        by: String,
    },
    /// `keep` tells the entry that comes after a trial from the one before it.
    Resolve {
        improvement: String,
        keep: bool,
        approved: bool,
        by: String,
    },
    Revert {
        improvement: String,
        reason: String,
    },
    /// With the context that the research case starts with.
    Research(Object),
    Judged(Box<TrialReport>),
    Prune {
        ended_by: Time,
    },
    ErrandEnded {
        case: CaseId,
        result: CaseResult,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Proposal {
    /// `agents/NAME` or `routing`.
    pub target: String,
    /// A JSON merge patch on the target, as the files write it.
    pub patch: Json,
    /// Default: the category's, or `execution`. For `performance`, a case must also keep its SLA.
    pub area: Option<Name>,
    pub category: Option<Name>,
    /// Over the settings of `evolution.trial`.
    #[serde(default)]
    pub trial: TrialSettings,
}

struct Decider<'a, 't> {
    state: &'a mut Turn<'t, Evolution>,
    world: &'a World,
    settings: &'a EvolutionSettings,
    facts: &'a Facts,
}

pub(super) fn decide(turn: &mut Turn<Evolution>, command: Command, world: &World) -> Result<(), Refusal> {
    let Some(facts) = &world.facts else { return Ok(()) };
    let mut decider = Decider { state: turn, world, settings: &world.files.project.evolution, facts };
    decider.catch_up();
    let (is_tick, mut hearings) = (matches!(command, Command::Tick), Vec::new());
    match command {
        Command::Tick => {
            decider.ask_sources();
            hearings = decider.form_proposals();
        }
        Command::Review => {}
        Command::Raise { source, claim } => return Ok(decider.raise(source, claim)?),
        Command::Propose { proposal, by } => decider.propose(proposal, by)?,
        Command::Resolve { improvement, keep, approved, by } => decider.resolve(&improvement, keep, approved, by)?,
        Command::Revert { improvement, reason } => decider.withdraw(&improvement, reason)?,
        Command::Research(context) if decider.state.system_case_of(sources::RESEARCH).is_none() => {
            decider.run(DefinitionId::research(), context, Purpose::Source(sources::RESEARCH.into()))
        }
        Command::Research(_) => return Err(Refusal::Conflict("research is already under way".into())),
        Command::Judged(report) => decider.judged(report),
        Command::Prune { ended_by } => {
            for improvement in decider.state.remains(ended_by, decider.settings, decider.state.now) {
                decider.record(Event::ImprovementPruned { improvement });
            }
        }
        Command::ErrandEnded { case, result } => decider.system_case_ended(case, result),
    }
    decider.move_breaker();
    decider.at(&[Stage::Undrafted]).iter().for_each(|it| decider.draft(it));
    hearings.extend(decider.at(&[Stage::Queued, Stage::Asking]).iter().map(|it| decider.admit(it)));
    decider.trace(hearings, is_tick);
    Ok(())
}

impl Decider<'_, '_> {
    fn record(&mut self, event: Event) {
        self.state.record(event);
    }

    fn at(&self, stages: &[Stage]) -> Vec<std::sync::Arc<Improvement>> {
        self.state.improvements.iter().flatten().filter(|it| stages.contains(&it.stage)).cloned().collect()
    }

    fn gates(&self) -> Gates<'_> {
        Gates { state: self.state, project: &self.world.files.project, facts: self.facts, now: self.state.now }
    }

    fn next_id(&self) -> Name {
        format!("{}{}", Improvement::PREFIX, self.state.improvements.len() + 1).as_str().into()
    }

    /// The files with the kept patches over them.
    fn in_force(&self) -> Result<Revision, Obstacle> {
        let overlay = self.state.overlay().into_iter().map(|(target, edits)| (target, edits, None));
        Ok(self.world.files.amended(&[], overlay)?)
    }

    fn change(&self, target: &str, patch: &Json) -> Result<Change, Obstacle> {
        Ok(Change {
            edits: self.in_force()?.edits(&self.world.files, target, patch)?,
            patch: patch.clone(),
            ..Change::default()
        })
    }

    /// What time and the files have done since the last command.
    fn catch_up(&mut self) {
        let (now, timeout) = (self.state.now, self.settings.case_timeout);
        for (case, _) in self.state.errands.clone().into_iter().filter(|(_, (_, since))| now.since(*since) >= timeout.0)
        {
            let reason = format!("it took longer than {timeout} (evolution.caseTimeout)");
            ToCase::Cancel { reason: &reason }.send(self.state, &case);
            self.system_case_ended(case, Err(reason));
        }
        for it in
            self.at(&[Stage::Asking, Stage::Confirming]).iter().filter(|it| it.deadline.is_some_and(|at| at <= now))
        {
            self.end(it, Status::Rejected, "nobody approved it in time (evolution.approvalTimeout)".into());
        }
        self.yield_to_files();
        self.at(&[Stage::Watched]).iter().for_each(|it| self.watch(it));
    }

    fn move_breaker(&mut self) {
        self.set_breaker(self.state.breaker.after(&self.facts.vitals, &self.world.files.project, self.state.now));
    }

    fn set_breaker(&mut self, breaker: Breaker) {
        if breaker != self.state.breaker {
            self.record(Event::BreakerChanged(breaker));
        }
    }

    fn propose(
        &mut self,
        Proposal { target, patch, area, category, trial }: Proposal,
        by: String,
    ) -> Result<(), Obstacle> {
        let (target, known) =
            (self.world.files.target(&target)?, category.as_ref().map(|name| self.category(name)).transpose()?);
        let area = area.or(known.map(|it| it.area())).unwrap_or_else(|| areas::EXECUTION.into());
        self.must_know_area(&area)?;
        trial.check()?;
        let (change, improvement) = (self.change(&target, &patch)?, self.next_id());
        let (kind, concerns) = (Kind::Patch, Vec::new());
        self.record(Event::ImprovementProposed {
            improvement: improvement.clone(),
            kind,
            category,
            area,
            target,
            by,
            concerns,
            trial,
        });
        self.record(Event::ImprovementDrafted {
            improvement,
            change,
            context: Object::default(),
            alternatives: Vec::new(),
        });
        Ok(())
    }

    fn must_know_area(&self, area: &Name) -> Result<(), Obstacle> {
        let is_known = self.facts.health.area(area).is_some() || &**area == areas::QUALITY;
        is_known.then_some(()).ok_or_else(|| Obstacle::UnknownArea(area.clone()))
    }

    /// Holds an improvement against the gates, and does what the sternest says.
    fn admit(&mut self, it: &Improvement) -> Hearing {
        let (mut it, mut failure) = (it.clone(), None);
        if it.kind == Kind::Patch {
            match self.change(&it.target, &it.change.patch) {
                Ok(change) => it.change = change,
                Err(obstacle) => failure = Some(obstacle.to_string()),
            }
        }
        let (gates, improvement) = (self.gates().on_improvement(&it), it.id.clone());
        match (gates.iter().rev().max_by_key(|it| it.decision).map(|it| (it.decision, it.reason.clone())), failure) {
            (Some((Passage::Refuse, reason)), _) => self.end(&it, Status::Rejected, reason),
            (Some((Passage::Ask, _)), _) if it.stage == Stage::Asking => {}
            (Some((Passage::Ask, reason)), _) => self.ask(&it, reason),
            (Some((Passage::Wait, reason)), _)
                if it.status == Status::Queued && it.reason.as_ref() == Some(&reason) => {}
            (Some((Passage::Wait, reason)), _) => self.record(Event::ImprovementQueued { improvement, reason }),
            (_, Some(reason)) => self.end(&it, Status::Failed, reason),
            (_, None) if self.evaluate(&it) => {}
            (_, None) => self.start(&it),
        }
        Hearing { improvement: Some(it.id), category: it.category, target: it.target, gates }
    }

    fn ask(&mut self, it: &Improvement, reason: String) {
        let until = self.state.now + self.settings.approval_timeout.0;
        self.record(Event::ApprovalAsked { improvement: it.id.clone(), reason, until });
    }

    fn trial_settings(&self, it: &Improvement) -> TrialSettings {
        let category = it.category.as_ref().and_then(|name| self.settings.category(name)).unwrap_or_default();
        it.settings.over(&category.trial).over(&self.settings.trial)
    }

    fn trial_terms(&self, it: &Improvement) -> TrialTerms {
        let mut terms = TrialTerms::new(it.id.clone(), &self.trial_settings(it));
        terms.metric = terms.metric.or(it.is_about_quality().then(|| TrialTerms::FEEDBACK.into()));
        terms
    }

    fn start(&mut self, it: &Improvement) {
        let trial = (it.kind == Kind::Patch).then(|| self.trial_terms(it));
        let change = trial.as_ref().map(|_| it.change.clone());
        self.record(Event::ImprovementStarted { improvement: it.id.clone(), change, trial: trial.clone() });
        match trial {
            Some(terms) => self.state.send::<Trial>(&it.id, &TrialCommand::Begin(terms)),
            None => self.run_step(it, it.context.clone(), Purpose::Land(it.id.clone())),
        }
    }

    fn run(&mut self, definition: DefinitionId, context: Object, purpose: Purpose) {
        let version = self.state.version.to_string();
        let system_case =
            SystemCase { principal: Principal::Evolution, definition, revision: self.world.number, context };
        let case_id = system_case.start(self.state, &["evolution", &version]);
        self.record(Event::ErrandStarted { case_id, purpose });
    }

    /// Runs the category's `prepare`, `land` or `revert` case.
    fn run_step(&mut self, it: &Improvement, mut context: Object, purpose: Purpose) {
        let category = it.category.as_ref().and_then(|name| self.settings.category(name)).unwrap_or_default();
        let name = match purpose {
            Purpose::Land(_) => category.land,
            Purpose::Revert(_) => category.revert,
            Purpose::Draft(_) | Purpose::Evaluate(..) | Purpose::Source(_) => category.prepare,
        };
        match name.ok_or(Obstacle::NoLongerCode).and_then(|name| Ok(self.world.files.find(&name, None, None)?)) {
            Ok(definition) => {
                // What an agent wrote in one case must not stand in for a person's answer in the next.
                definition.human_keys().iter().for_each(|key| drop(context.remove(key)));
                self.run(definition.id.clone(), context, purpose);
            }
            Err(obstacle) => self.end(it, Status::Failed, obstacle.to_string()),
        }
    }

    fn system_case_ended(&mut self, case_id: CaseId, result: CaseResult) {
        let Some((purpose, _)) = self.state.errands.get(&case_id).cloned() else { return };
        self.record(Event::ErrandEnded { case_id });
        let (id, stage) = match &purpose {
            Purpose::Source(source) => return self.hear(source, result),
            Purpose::Draft(id) => (id, Stage::Drafting),
            Purpose::Evaluate(id, _) => (id, Stage::Evaluating),
            Purpose::Land(id) => (id, Stage::Landing),
            Purpose::Revert(id) => (id, Stage::Reverting),
        };
        let Some(it) = self.state.get(id).filter(|it| it.stage == stage).cloned() else { return };
        match (stage, result) {
            (Stage::Drafting, result) => self.drafted(&it, result),
            (_, result) if let Purpose::Evaluate(_, arm) = purpose => self.arm_ended(&it, arm, result),
            (Stage::Landing, Ok(context)) => self.record(Event::ImprovementLanded {
                improvement: it.id.clone(),
                context,
                baseline: self.facts.vitals.stability.assessed,
            }),
            (Stage::Landing, Err(reason)) => self.end(
                &it,
                Status::Failed,
                format!("its `land` case did not complete; revert it if any of it landed: {reason}"),
            ),
            (_, Ok(_)) => self.end(&it, Status::Reverted, it.reason.clone().unwrap_or_default()),
            (_, Err(reason)) => {
                self.end(&it, Status::Failed, format!("it could not be reverted, and is still in force: {reason}"))
            }
        }
    }

    /// Between ticks only what is news is traced.
    fn trace(&mut self, proposals: Vec<Hearing>, is_tick: bool) {
        let (last, breaker) = (self.state.traces.front().cloned().unwrap_or_default(), self.state.breaker.state);
        let outcomes = if is_tick { self.state.outcomes.clone() } else { Vec::new() };
        let has_news =
            if is_tick { proposals != last.proposals } else { proposals.iter().any(|it| !last.proposals.contains(it)) };
        if has_news || breaker != last.breaker || !outcomes.is_empty() {
            self.record(Event::TickTraced(Trace { traced_at: self.state.now, breaker, proposals, outcomes }));
        }
    }
}
