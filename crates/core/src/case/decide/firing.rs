//! When a binding fires, and how its firing ends.

use casehive_expr::{Jq, JqError, Json, Object, Scope, Template};
use casehive_spec::{Binding, Merge, Name, Planning, Target};

use super::Decider;
use crate::Time;
use crate::case::event::{Event, Exhausted, Fired};
use crate::case::firing::{Last, PartId};
use crate::case::writes::without_own_keys;
use crate::case::{Command, DIAGNOSTICS, Exceeded, Failure};
use crate::plan::{Next, Plan};

pub(super) const EXHAUSTED: &str = "REROUTES_EXHAUSTED";

impl<'a> Decider<'a, '_> {
    /// Fires what is due, in file order. Returns true as soon as a firing gives reason to look at the goals again.
    pub(super) fn fire_bindings(&mut self) -> bool {
        for binding in self.bindings() {
            if self.is_due(binding) {
                let changes = self.case.changes;
                self.fire(binding);
                if self.case.changes != changes || self.case.firing(&binding.name).is_none() {
                    return true;
                }
            }
        }
        false
    }

    fn is_due(&mut self, binding: &Binding) -> bool {
        let progress = self.case.bindings.get(&binding.name);
        match progress {
            _ if binding.compensation || !self.case.is_advancing() => return false,
            Some(progress) if progress.firing.is_some() => return false,
            _ if !self.case.follows_rules() => {
                let has_failed =
                    progress.is_some_and(|it| matches!(it.last, Some(Last::Exhausted { handled: false, .. })));
                return self.case.saga.turn_of(&binding.name).is_some() && !has_failed;
            }
            Some(progress) if progress.redo || !progress.events.is_empty() => return true,
            Some(progress) if progress.timer.is_some_and(|due| due <= self.case.now) => {
                let holds = self.conditions_hold(binding);
                if !holds {
                    self.reset_timer(binding);
                }
                return holds;
            }
            Some(progress) if progress.fired >= binding.firings_max() => return false,
            Some(progress) if progress.fired > 0 && progress.seen == self.case.changes => return false,
            _ => {}
        }
        let its_turn =
            self.definition.spec.planning_strategy == Planning::Parallel || self.case.firings().next().is_none();
        binding.follows_context() && its_turn && !self.group_is_closed(binding) && self.conditions_hold(binding)
    }

    fn conditions_hold(&mut self, binding: &Binding) -> bool {
        binding.conditions().all(|condition| self.holds_now(condition, ("binding", &binding.name)))
    }

    /// Counts from now, so that a cron missed while casehive was down fires once.
    pub(super) fn set_timer(&mut self, binding: &Binding) {
        let Some(schedule) = &binding.on.schedule else { return };
        let fired = self.case.bindings.get(&binding.name).map_or(0, |progress| progress.fired);
        let due =
            schedule.next_after(self.case.now.timestamp()).map(Time::from).filter(|_| fired < binding.firings_max());
        self.record(Event::TimerSet { binding: binding.name.clone(), due: due.filter(|due| *due > self.case.now) });
    }

    /// After a tick whose conditions did not hold: a plain `every` has had its one chance.
    fn reset_timer(&mut self, binding: &Binding) {
        if binding.firings_max() > 1 || binding.on.schedule.as_ref().is_some_and(|schedule| schedule.cron.is_some()) {
            self.set_timer(binding);
        } else {
            self.record(Event::TimerSet { binding: binding.name.clone(), due: None });
        }
    }

    fn fire(&mut self, binding: &'a Binding) {
        let mut fired =
            Fired { binding: binding.name.clone(), escalates: self.escalated_by(binding), ..Fired::default() };
        let prepared = self.prepare(binding, &mut fired);
        fired.charge = self.charge(binding, &fired);
        if let Err(reason) = self.afford(fired.charge, &binding.name) {
            return self.run_out(reason);
        }
        self.record(Event::BindingFired(fired));
        self.set_timer(binding);
        match (prepared, binding.target()) {
            (Err(reason), _) => self.exhaust(binding, EXHAUSTED, reason),
            (Ok(()), Some(Target::Signal(template))) => {
                let scope = self.case.firing_scope(&binding.name, &self.scope);
                match self.written(template, &scope) {
                    Ok(wrote) => self.write_result(binding, wrote, None),
                    Err(cause) => self.exhaust(binding, EXHAUSTED, Failure::Expression { what: "`signal`", cause }),
                }
            }
            (Ok(()), _) => {}
        }
    }

    fn prepare(&self, binding: &Binding, fired: &mut Fired) -> Result<(), Failure> {
        if let Some(group) = &binding.group {
            fired.plan = self.convene(binding, group)?;
        }
        let redone = self.case.redone(&binding.name);
        // An effect that still stands is not made again.
        if let Some(done) = redone
            .filter(|it| it.firing > 0 && it.plan.is_one() && binding.for_each.is_none() && binding.group.is_none())
        {
            fired.kept.clone_from(&done.results);
        }
        if binding.for_each.is_none() && binding.context_write.is_none() {
            return Ok(());
        }
        let progress = self.case.bindings.get(&binding.name);
        let event = redone.map(|it| &it.event).or(progress.and_then(|progress| progress.events.front()));
        let number = progress.map_or(0, |progress| progress.fired) + 1;
        let scope = self.scope.clone().with("$firing", number).with("$event", event.cloned());

        if let Some(redone) = redone.filter(|redone| binding.for_each.is_some() && matches!(redone.plan, Plan::Each(_)))
        {
            (fired.plan, fired.kept) = (redone.plan.clone(), redone.results.clone());
        } else if let Some(jq) = &binding.for_each {
            let limit = self.world.limits().for_each_items;
            fired.plan = match jq.run(&self.case.context.clone().into(), &scope) {
                Ok(Json::List(items)) if items.len() <= limit => Plan::Each(items),
                Ok(Json::List(items)) => return Err(Exceeded::Items { items: items.len(), limit }.into()),
                Ok(got) => return Err(Failure::WrongType { what: "`forEach`", wanted: "a list", got }),
                Err(cause) => return Err(Failure::Expression { what: "`forEach`", cause }),
            };
        }
        if let Some(template) = &binding.context_write {
            let wrote = self.written(template, &scope).map_err(Failure::of("`contextWrite`"))?;
            self.fits(&wrote).map_err(|cause| Failure::Writing { setting: "contextWrite", cause })?;
            fired.wrote = Some(wrote);
        }
        Ok(())
    }

    fn written(&self, template: &Template, scope: &Scope) -> Result<Object, JqError> {
        let value = template.render(&self.case.context.clone().into(), scope)?;
        Ok(without_own_keys(self.definition, &value.as_object().cloned().unwrap_or_default()))
    }

    /// The exhausted bindings whose `_diagnostics` this one's conditions read.
    fn escalated_by(&self, binding: &Binding) -> Vec<Name> {
        let reads = || binding.conditions().flat_map(|jq| jq.reads()).filter(|path| path.root() == Some(DIAGNOSTICS));
        let answered = |other: &&Binding| {
            let names =
                |name: &str| &*other.name == name || other.group_id().is_some_and(|group| self.group_has(group, name));
            let last = self.case.bindings.get(&other.name).and_then(|progress| progress.last.as_ref());
            matches!(last, Some(Last::Exhausted { handled: false, .. }))
                && reads().any(|path| path.0.get(1).is_none_or(|name| names(name)))
        };
        if reads().next().is_none() {
            Vec::new()
        } else {
            self.bindings().filter(answered).map(|it| it.name.clone()).collect()
        }
    }

    /// Those whose parts go to people or to child cases.
    pub(super) fn opened_bindings(&self) -> impl Iterator<Item = &'a Binding> + use<'a> {
        self.bindings().filter(|binding| binding.human_task.is_some() || binding.sub_case.is_some())
    }

    /// Hands out new parts, as far as the turn's budget goes. Returns whether one of them failed, or some may be left.
    pub(super) fn open_parts(&mut self) -> bool {
        let mut failed = false;
        for binding in self.opened_bindings() {
            while let Some(part) = self.first_unopened(binding) {
                let opened = match binding.target() {
                    Some(Target::Person(task)) => self.ask(&part, task),
                    Some(Target::SubCase(child)) => self.start_child(&part, child),
                    _ => break,
                };
                if let Err(reason) = opened {
                    self.fail_part(&part, EXHAUSTED, reason);
                    failed = true;
                }
                if self.case.is_spent() {
                    return true;
                }
            }
        }
        failed
    }

    pub(super) fn first_unopened(&self, binding: &Binding) -> Option<PartId> {
        let firing = self.case.firing(&binding.name).filter(|_| self.is_covered() && self.case.undoing.is_none())?;
        Some(firing.part_id(&binding.name, firing.open.first_ready()?))
    }

    pub(super) fn has_ended_firing(&self) -> bool {
        self.case.firings().any(|(_, firing)| firing.open.is_empty() || firing.due_failure().is_some())
    }

    /// The items that remain are not paid for. Those that are done are kept for a retry.
    pub(super) fn give_up_oversized_firings(&mut self) {
        while let Some((binding, exceeded)) = self.oversized_firing() {
            self.exhaust(binding, EXHAUSTED, exceeded);
        }
    }

    fn oversized_firing(&self) -> Option<(&'a Binding, Exceeded)> {
        let limits = self.world.limits();
        let mut under_way = self.case.firings().filter(|(_, it)| !it.open.is_empty() && it.failure.is_none());
        under_way.find_map(|(name, firing)| {
            let (items, sizes, bytes) = (firing.results.len(), firing.sizes, firing.conversations.bytes_of_calls());
            if bytes > limits.results.0 {
                return Some((self.definition.binding(name)?, Exceeded::Calls { bytes, limit: limits.results }));
            }
            let binding = matches!(firing.plan, Plan::Each(_)).then(|| self.definition.binding(name))??;
            if sizes.total > limits.context.0 && self.writes_whole_result(binding) {
                return Some((
                    binding,
                    Exceeded::ResultsInContext { items, bytes: sizes.total, limit: limits.context },
                ));
            }
            let exceeded = Exceeded::Results { items, bytes: sizes.own, limit: limits.results };
            (sizes.own > limits.results.0).then_some((binding, exceeded))
        })
    }

    fn writes_whole_result(&self, binding: &Binding) -> bool {
        binding.conflict_resolver_strategy != Merge::FirstWriterWins
            && self.definition.output_projection(binding).is_some_and(Jq::keeps_input)
    }

    /// One at a time, so that the goals see every change.
    pub(super) fn end_a_firing(&mut self) {
        let failed = self.case.firings().find_map(|(_, firing)| firing.due_failure().cloned());
        if let Some(exhausted) = failed {
            return self.record_exhaustion(exhausted);
        }
        let ended = self.case.firings().filter(|(_, firing)| firing.open.is_empty());
        let ended = ended.filter_map(|(name, firing)| Some((self.definition.binding(name)?, firing.next()))).next();
        match ended {
            Some((binding, Next::End(result))) => self.conclude(binding, result),
            Some((binding, Next::Confer)) => self.confer(binding),
            _ => {}
        }
    }

    pub(super) fn conclude(&mut self, binding: &Binding, result: Json) {
        if binding.sub_case.as_ref().is_some_and(|child| child.wait_for_completion == Some(false)) {
            return self.write_result(binding, Object::default(), None);
        }
        match self.project(binding, &result) {
            Ok(values) => {
                let took_nothing = values.values().all(Json::is_null) || values.keys().map(|key| &**key).eq(["stdout"]);
                let note = took_nothing.then(|| {
                    format!("its result was {}, which wrote {}", result.preview(), Json::from(values.clone()).preview())
                });
                let values = self.without_forgery(binding, values);
                self.write_result(binding, values, note);
            }
            Err(reason) => self.exhaust(binding, EXHAUSTED, reason),
        }
    }

    /// A part that will not be tried again either becomes null or takes its firing with it.
    pub(super) fn fail_part(&mut self, part: &PartId, status: &str, reason: impl ToString) {
        let reason = reason.to_string();
        let Some(binding) = self.definition.binding(&part.binding) else { return };
        match part.item {
            _ if part.call.is_some() => self.fail_call(part, reason),
            _ if binding.compensation => self.ask_about_undo(part, reason),
            Some(_) if binding.skips_failed_items() || binding.group.is_some() => {
                self.record(Event::ItemSkipped { part: part.clone(), reason })
            }
            Some(item) => self.exhaust(binding, status, format!("item {item}: {reason}")),
            None => self.exhaust(binding, status, reason),
        }
    }

    pub(super) fn exhaust(&mut self, binding: &Binding, status: &str, reason: impl ToString) {
        let reason = reason.to_string();
        match binding.group_id() {
            Some(group) => self.lose_group_member(binding, group, reason),
            None => self.record_exhaustion(Exhausted {
                binding: binding.name.clone(),
                status: status.to_owned(),
                reason,
                tolerated: false,
                group: None,
            }),
        }
    }

    /// Attempts that can be undone are waited for, so that no undo overtakes them.
    pub(super) fn record_exhaustion(&mut self, exhausted: Exhausted) {
        let firing = self.case.firing(&exhausted.binding).filter(|_| self.can_undo(&exhausted.binding));
        if let Some(firing) = firing.filter(|firing| firing.open.attempts().next().is_some()) {
            if firing.failure.is_none() {
                self.record(Event::BindingFailing(exhausted));
            }
            return;
        }
        self.tell_children(Some(&exhausted.binding), &Command::Cancel { reason: "its parent gave up on it".into() });
        self.record(Event::BindingExhausted(exhausted));
    }
}
