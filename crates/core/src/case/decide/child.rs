//! Sub-cases, from both sides, and groups of them in which M of N must complete.

use casehive_expr::Object;
use casehive_spec::{Binding, Definition, Name, OnThreshold, SubCase};

use super::Decider;
use super::firing::EXHAUSTED;
use crate::case::event::{Event, Exhausted};
use crate::case::firing::{Last, Part, PartId};
use crate::case::saga::{Effect, Source};
use crate::case::state::Lineage;
use crate::case::{Case, Command, DIAGNOSTICS, Exceeded, Failure, Start, Status};
use crate::counter::Record;
use crate::evolution::{self, Evolution};
use crate::society::{self, Society};
use crate::{CaseId, CaseResult, Principal};

struct Group<'a> {
    members: Vec<&'a Binding>,
    total: usize,
    required: usize,
    completed: usize,
    failed: usize,
    cancels: bool,
}

impl<'a> Decider<'a, '_> {
    pub(super) fn start_child(&mut self, part: &PartId, child: &SubCase) -> Result<(), Failure> {
        let world = self.world;
        let (revision, definition) = match world.current.find_child(self.definition, child) {
            Ok(definition) => (world.current_number, definition),
            Err(missing) => (self.case.revision, world.own.find_child(self.definition, child).or(Err(missing))?),
        };
        let lineage = self.lineage_for(part, child, definition)?;
        let context = self.context_for(part, definition)?;
        let serial = self.case.firing(&part.binding).map_or(0, |firing| firing.serial);
        let id = CaseId::derive(&[&self.case.id, &serial.to_string(), &part.index().to_string()]);
        let predecessor = self.case.firing(&part.binding).and_then(|it| it.predecessors.get(&part.index()).cloned());
        self.record(Event::SubCaseStarted { part: part.clone(), child: id.clone(), awaited: lineage.awaited });
        if lineage.awaited && world.current.may_undo(definition) {
            let effect = Effect { part: part.clone(), firing: serial, cause: Source::Child(id.clone()) };
            self.record(Event::EffectNoted(Box::new(effect)));
        }
        let definition = definition.id.clone();
        let start = Start {
            id: id.clone(),
            definition,
            revision,
            context,
            cost_cap: self.case.cost_cap.clone(),
            lineage: Some(lineage),
            traceparent: self.case.traceparent.clone(),
            system: self.case.system,
            ..Start::default()
        };
        match predecessor {
            Some(earlier) => self.case.send::<Case>(&earlier, &Command::HandOver(Box::new(start))),
            None => self.case.send::<Case>(&id, &Command::Start(Box::new(start))),
        }
        Ok(())
    }

    fn lineage_for(&self, part: &PartId, child: &SubCase, definition: &Definition) -> Result<Lineage, Exceeded> {
        let above = self.case.lineage.as_ref();
        let mut ancestors = above.map(|above| above.ancestors.clone()).unwrap_or_default();
        ancestors.push(self.definition.id.name.clone());
        let (depth, limit) = (ancestors.len(), self.world.limits().sub_case_depth);
        if depth > limit {
            return Err(Exceeded::SubCaseDepth { depth, limit });
        }
        let name = &definition.id.name;
        if let Some(most) =
            child.max_recursion_depth.filter(|most| ancestors.iter().filter(|it| *it == name).count() > *most)
        {
            return Err(Exceeded::Recursion { definition: name.clone(), limit: most });
        }
        let awaited = child.wait_for_completion.unwrap_or(true);
        Ok(Lineage {
            root: above.map_or(&self.case.id, |above| &above.root).clone(),
            parent: self.case.id.clone(),
            part: part.clone(),
            ancestors,
            awaited,
            attached: awaited && above.is_none_or(|above| above.attached),
            budget: self.family_budget(),
        })
    }

    fn context_for(&self, part: &PartId, definition: &Definition) -> Result<Object, Failure> {
        let input = self.case.input(part, self.definition, &self.scope)?;
        let given = input.as_object().cloned().or(input.is_null().then(Object::default));
        let mut context =
            given.ok_or(Failure::WrongType { what: "`inputMapping`", wanted: "an object", got: input })?;
        context.remove(DIAGNOSTICS);
        let limits = self.world.limits();
        if context.size() > limits.context.0 || context.depth() > limits.json_depth {
            return Err(Exceeded::ChildContext { bytes: context.size() }.into());
        }
        if let Some(schema) = &definition.spec.start_schema {
            schema.validate(&context.clone().into(), limits.bounds()).map_err(Failure::BadStart)?;
        }
        // What the mapping merely passes on may have come from anyone, and must not stand in for a person's answer.
        let mapping =
            self.definition.binding(&part.binding).and_then(|binding| self.definition.input_projection(binding));
        let vouched = |key: &String| {
            self.definition.human_keys().contains(key) || mapping.is_some_and(|jq| jq.writes().contains(key))
        };
        match definition.human_keys().iter().find(|key| !context[key].is_null() && !vouched(key)) {
            Some(key) => Err(Failure::PassesOnApproval(key.clone())),
            None => Ok(context),
        }
    }

    /// Writes to the awaited children of one binding, or of all.
    pub(super) fn tell_children(&mut self, binding: Option<&Name>, command: &Command) {
        let firings = self.case.firings().filter(|(name, _)| binding.is_none_or(|binding| binding == *name));
        let parts = firings.flat_map(|(_, firing)| firing.open.iter());
        let children: Vec<_> =
            parts.filter_map(|part| if let Part::Child { id, .. } = part { Some(id.clone()) } else { None }).collect();
        children.iter().for_each(|child| self.case.send::<Case>(child, command));
    }

    /// In a child: keeps the root's ledger and the parent's status up to date.
    pub(super) fn write_to_family(&mut self) {
        let Some(lineage) = self.case.lineage.as_ref().filter(|_| self.case.ended.is_none()) else { return };
        let running = self.case.status() == Status::Running;
        if lineage.awaited && running != self.was_running {
            let (parent, part) = (lineage.parent.clone(), lineage.part.clone());
            self.case.send::<Case>(&parent, &Command::ChildStatus { child: self.case.id.clone(), part, running });
        }
        self.draw();
    }

    pub(super) fn report_end(&mut self) {
        self.draw();
        let (lineage, system) = (self.case.lineage.clone(), self.case.system);
        let Some((status, ending, _)) = self.case.ended.as_ref().filter(|_| lineage.is_some() || system.is_some())
        else {
            return;
        };
        let result = match status {
            // What an evaluation could afford still counts.
            _ if self.case.definition.is_evaluation() && (ending.over_budget || *status == Status::Completed) => {
                Ok(self.case.context.clone().with("cost", self.case.ledger.cost))
            }
            Status::Completed => Ok(self.case.context.clone()),
            other => Err(format!(
                "{}case {} ({}) is {}: {}",
                if lineage.is_some() { "sub-" } else { "" },
                self.case.id.short(),
                self.definition.id.name,
                other.as_str(),
                ending.reason.as_deref().unwrap_or_default()
            )),
        };
        let case = self.case.id.clone();
        match (lineage, system) {
            (Some(Lineage { parent, part, awaited: true, .. }), _) => {
                let agents = self.case.agents.clone();
                self.case.send::<Case>(&parent, &Command::ChildEnded { child: case, part, result, agents });
            }
            (None, Some(Principal::Evolution)) => {
                self.case.send::<Evolution>(Evolution::ID, &evolution::Command::ErrandEnded { case, result });
            }
            (None, Some(Principal::Society)) => {
                self.case.send::<Society>(Society::ID, &society::Command::ErrandEnded { case, result });
            }
            (None, Some(Principal::Judge)) if result.is_ok() => self.pass_judgement(),
            (Some(_), _) | (None, None | Some(Principal::Notifier | Principal::Judge)) => {}
        }
    }

    /// The part that waits for a child, given the one that started it.
    fn awaiting(&self, child: &CaseId, part: &PartId) -> Option<PartId> {
        self.case.find_part(part, |part| matches!(self.case.part(part), Some(Part::Child { id, .. }) if id == child))
    }

    pub(super) fn child_status(&mut self, child: &CaseId, part: PartId, running: bool) {
        let undoing = || self.case.undoing_child().filter(|it| it.child() == Some(child)).map(|it| it.part.clone());
        if let Some(part) = self.awaiting(child, &part).or_else(undoing) {
            self.record(Event::SubCaseStatus { part, running });
        } else {
            self.case.send::<Case>(child, &Command::Cancel { reason: "its parent gave up on it".into() });
        }
    }

    pub(super) fn child_ended(&mut self, child: CaseId, part: PartId, result: CaseResult, agents: Vec<Record>) {
        if let Some(part) = self.awaiting(&child, &part) {
            self.record(Event::SubCaseEnded { part: part.clone(), child, context: result.clone().ok(), agents });
            if let Err(reason) = result {
                self.fail_part(&part, EXHAUSTED, reason);
            }
        }
    }

    fn group(&self, id: &Name) -> Group<'a> {
        let members: Vec<_> = self.bindings().filter(|binding| binding.group_id() == Some(id)).collect();
        let terms = members.iter().find_map(|binding| binding.sub_case.as_ref());
        let lasts = || members.iter().filter_map(|binding| self.case.bindings.get(&binding.name)?.last.as_ref());
        let total = terms.and_then(|terms| terms.total_in_group).unwrap_or(members.len());
        Group {
            total,
            required: terms.and_then(|terms| terms.required_count).unwrap_or(total),
            completed: lasts().filter(|last| matches!(last, Last::Completed { .. })).count(),
            failed: lasts().filter(|last| matches!(last, Last::Exhausted { .. })).count(),
            cancels: terms.is_some_and(|terms| terms.on_threshold_reached == OnThreshold::Cancel),
            members,
        }
    }

    /// Whether `name` is the group's own, or a member's.
    pub(super) fn group_has(&self, id: &Name, name: &str) -> bool {
        &**id == name || self.definition.binding(name).is_some_and(|binding| binding.group_id() == Some(id))
    }

    /// Whether the binding's group has what it needs and wants no more.
    pub(super) fn group_is_closed(&self, binding: &Binding) -> bool {
        binding
            .group_id()
            .map(|id| self.group(id))
            .is_some_and(|group| group.cancels && group.completed >= group.required)
    }

    pub(super) fn close_group(&mut self, binding: &Binding) {
        let Some(id) = binding.group_id().filter(|_| self.group_is_closed(binding)) else { return };
        for Binding { name, .. } in self.group(id).members {
            if self.case.firing(name).is_some() {
                self.tell_children(
                    Some(name),
                    &Command::Cancel { reason: format!("the group `{id}` has enough results") },
                );
                self.record(Event::BindingCancelled { binding: name.clone() });
            }
        }
    }

    /// A group bears failures until its count is out of reach. Then every member without a result is exhausted.
    pub(super) fn lose_group_member(&mut self, binding: &Binding, id: &Name, reason: String) {
        let Group { members, total, required, failed, .. } = self.group(id);
        let lost = |binding: &Binding, status: &str, reason: &str| Exhausted {
            binding: binding.name.clone(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            tolerated: true,
            group: None,
        };
        if total.saturating_sub(failed + 1) >= required {
            return self.record_exhaustion(lost(binding, "FAILED", &reason));
        }
        let out_of_reach = format!("the group `{id}` cannot reach {required} of {total}");
        let mut reasons = Vec::new();
        for other in members.into_iter().filter(|other| other.name != binding.name) {
            let reason = match self.case.bindings.get(&other.name).map(|progress| &progress.last) {
                Some(Some(Last::Exhausted { reason, .. })) => reasons.push_mut(reason.clone()).clone(),
                Some(None) => out_of_reach.clone(),
                _ => continue,
            };
            self.record_exhaustion(lost(other, EXHAUSTED, &reason));
        }
        reasons.push(reason);
        let exhausted = lost(binding, EXHAUSTED, &format!("{out_of_reach}: {}", reasons.join("; ")));
        self.record_exhaustion(Exhausted { tolerated: false, group: Some(id.clone()), ..exhausted });
    }
}
