//! After each change: milestones, then goals, then, if the case has not ended, bindings.

use casehive_spec::{Binding, Completion, EndStatus, Milestone, Name, SlaStart};

use super::Decider;
use crate::case::Failure;
use crate::case::event::{Ending, Event};
use crate::case::firing::{Last, Part, PartId};
use crate::case::state::{Lifecycle, MilestoneState, Sla, Status};
use crate::inbox::Question;

impl Decider<'_, '_> {
    /// Every round of this loop ends a firing or starts one, and the case's budget bounds those.
    pub(super) fn react(&mut self) {
        while let Some(part) = self.first_due_part() {
            match self.case.part(&part).and_then(Part::question) {
                Some(_) if part.call.is_some() => self.fail_call(&part, Failure::Unanswered),
                // It writes nothing but its diagnostics, so it can never read as an approval.
                Some(Question { title, .. }) => {
                    self.fail_part(&part, "EXPIRED", format!("the human task \"{title}\" expired with no answer"));
                }
                None => self.record(Event::TaskReady { part }),
            }
            if self.must_defer() {
                return;
            }
        }
        while self.case.is_advancing() {
            self.give_up_oversized_firings();
            self.end_a_firing();
            self.look_at_goals();
            if self.case.is_advancing() && self.is_recalling() {
                return;
            }
            let again =
                self.case.is_advancing() && (self.fire_bindings() || self.open_parts() || self.has_ended_firing());
            if !again {
                break;
            }
            if self.must_defer() {
                return;
            }
        }
        self.fault_if_stuck();
        self.undo();
    }

    /// One whose back-off has ended, or whose question has expired.
    fn first_due_part(&self) -> Option<PartId> {
        let due = self.case.firings().find_map(|(binding, firing)| {
            let (_, index) = firing.open.first_due().filter(|(due, _)| *due <= self.case.now)?;
            Some(firing.part_id(binding, index))
        });
        due.filter(|_| self.case.is_active() && self.case.recall_owed().is_none())
    }

    fn look_at_goals(&mut self) {
        if !self.case.follows_rules() {
            return;
        }
        let spec = &self.definition.spec;
        self.stop_orphaned_slas();
        // One milestone may wait for another.
        while spec.milestones.iter().filter(|milestone| self.move_milestone(milestone)).count() > 0 {}
        for goal in &spec.goals {
            if !self.case.goals.contains(&goal.name) && self.holds_now(&goal.condition, ("goal", &goal.name)) {
                self.record(Event::GoalReached { goal: goal.name.clone() });
            }
        }
        for (kind, completion) in &spec.completion {
            let holds = match completion {
                Completion::When(jq) => self.holds_now(jq, ("completion", kind)),
                Completion::Goals(rule) => rule.holds(&|goal| self.case.goals.contains(goal)),
            };
            if let Some(status) = completion.status(kind).filter(|_| holds) {
                return self.complete(kind, status, completion.goals());
            }
        }
        if spec.done_when.as_ref().is_some_and(|jq| self.holds_now(jq, ("completion", "doneWhen"))) {
            self.complete(&"doneWhen".into(), EndStatus::Completed, Vec::new());
        }
    }

    fn complete(&mut self, kind: &Name, status: EndStatus, goals: Vec<&Name>) {
        let outcome = if &**kind == "doneWhen" { "success".into() } else { kind.clone() };
        let reason = (&*outcome != "success").then(|| {
            let reached =
                goals.into_iter().filter(|goal| self.case.goals.contains(goal)).map(|goal| format!("`{goal}`"));
            match reached.collect::<Vec<_>>().join(", ") {
                none if none.is_empty() => format!("{kind}: its condition holds"),
                goals => format!("{kind}: reached {goals}"),
            }
        });
        let status = match status {
            EndStatus::Completed => Status::Completed,
            EndStatus::Faulted => Status::Faulted,
            EndStatus::Cancelled => Status::Cancelled,
        };
        self.end(status, Ending { outcome: Some(outcome), reason, ..Ending::default() });
    }

    /// A retry may have brought a milestone that this definition lacks. Nothing could complete or breach it.
    fn stop_orphaned_slas(&mut self) {
        let is_defined = |name: &Name| self.definition.spec.milestones.iter().any(|it| it.name == *name);
        let orphans =
            self.case.milestones.iter().filter(|(name, it)| it.sla_status == Sla::OnTrack && !is_defined(name));
        for (milestone, state) in orphans.map(|(name, state)| (name.clone(), *state)).collect::<Vec<_>>() {
            let state = MilestoneState { sla_status: Sla::NotStarted, sla_deadline: None, ..state };
            self.record(Event::MilestoneChanged { milestone, state });
        }
    }

    /// Whether it changed.
    fn move_milestone(&mut self, milestone: &Milestone) -> bool {
        let before = self.case.milestones.get(&milestone.name).copied();
        let mut state: MilestoneState = before.unwrap_or_default();
        if state.lifecycle_status == Lifecycle::Completed {
            return false;
        }
        let subject = ("milestone", &*milestone.name);
        if state.lifecycle_status == Lifecycle::Pending
            && milestone.entry_criteria.as_ref().is_none_or(|criteria| self.holds_now(criteria, subject))
        {
            state.lifecycle_status = Lifecycle::Active;
        }
        let clock_started = match milestone.sla_start_from {
            SlaStart::CaseCreated => Some(self.case.started_at),
            SlaStart::MilestoneActivated => (state.lifecycle_status == Lifecycle::Active).then_some(self.case.now),
        };
        state.sla_deadline =
            state.sla_deadline.or(clock_started.zip(milestone.sla_duration).map(|(at, sla)| at + sla.0));
        if let Some(deadline) = state.sla_deadline {
            state.sla_status = if deadline <= self.case.now { Sla::Breached } else { Sla::OnTrack };
        }
        if state.lifecycle_status == Lifecycle::Active && self.holds_now(&milestone.condition, subject) {
            state.lifecycle_status = Lifecycle::Completed;
        }
        let changed = before != Some(state);
        if changed {
            self.record(Event::MilestoneChanged { milestone: milestone.name.clone(), state });
        }
        changed
    }

    /// An exhaustion that nothing has answered faults the case, once nothing else is under way.
    fn fault_if_stuck(&mut self) {
        if !self.case.is_advancing() || self.case.firings().next().is_some() {
            return;
        }
        let may_wait = |binding: &Binding| binding.waits_when_exhausted() && self.case.follows_rules();
        let stuck = self.bindings().filter(|binding| !may_wait(binding)).filter_map(|binding| {
            let Last::Exhausted { reason, handled: false } = self.case.bindings.get(&binding.name)?.last.as_ref()?
            else {
                return None;
            };
            Some(format!("binding `{}` is exhausted: {reason}", binding.name))
        });
        let reasons: Vec<String> = stuck.collect();
        if !reasons.is_empty() {
            self.fault(reasons.join("; "));
        }
    }
}
