//! Folds an event into a case. Nothing here decides, runs an expression, or knows the definition.

mod attempts;
mod refit;
mod saga;

use casehive_expr::{Json, List, Object};
use casehive_spec::{Name, add_cost};

use super::event::{Ending, Event, Exhausted, Fired};
use super::firing::{Attempt, Firing, Last, Part, PartId, Progress};
use super::state::{Case, Recalling, Status};
use super::task::{Stage, Task};
use super::writes::signalled;
use super::{DIAGNOSTICS, EXPERIENCES, Start, view};
use crate::Time;
use crate::counter::Record;
use crate::inbox::InboxEntry;
use crate::plan::{Ask, Council, Next, Plan, Seat};

const MESSAGES_MAX: usize = 200;
const EVENTS_SEEN_MAX: usize = 256;

impl Case {
    pub(super) fn fold(&mut self, event: &Event, at: Time) {
        if at > self.worked.1 {
            let running = if self.status() == Status::Running { at.since(self.worked.1).as_millis() as u64 } else { 0 };
            self.worked = (self.worked.0 + running, at);
        }
        match event {
            Event::CaseStarted(start) => self.start(start, at),
            Event::CaseSuspended { reason } => self.suspend(reason.clone()),
            Event::CaseResumed => (self.suspended, self.quarantine) = (false, None),
            Event::CaseUpgraded(upgrade) => {
                (self.definition, self.revision) = (upgrade.definition.clone(), upgrade.revision);
                self.indexed = upgrade.indexed;
                self.refit(&upgrade.fit);
            }
            Event::QuestionChanged { part, question } => self.reword(part, question),
            Event::CaseCompleted(ending) => self.end(Status::Completed, ending, at),
            Event::CaseFaulted(ending) => self.end(Status::Faulted, ending, at),
            Event::CaseCancelled(ending) => self.end(Status::Cancelled, ending, at),
            Event::CaseRetried { retried_as } => self.retried_as = Some(retried_as.clone()),

            Event::CaseRerun { rerun_as } => self.rerun_as = Some(rerun_as.clone()),
            Event::SignalReceived { path, value, append, .. } => {
                self.write(None, &signalled(&self.context, path, value, *append))
            }
            Event::CloudEventReceived { key, bindings, event, trigger } => {
                self.deliveries.extend(trigger.clone().filter(|_| !bindings.is_empty()).map(|it| (it, event.clone())));
                remember(&mut self.events_seen, key.clone(), EVENTS_SEEN_MAX);
                bindings.iter().for_each(|binding| self.progress(binding).events.push_back(event.clone()));
            }
            Event::FeedbackGiven { score, .. } => self.note_score(score),
            Event::TrialEntered(entry) => self.trials.push(entry.clone()),
            Event::RecallAsked { features } => self.recalling = Recalling::Asked(features.clone()),
            Event::CasesRecalled { experiences } => {
                self.recalling = Recalling::Done;
                self.write(None, &Object::default().with(EXPERIENCES, experiences.clone()));
            }
            Event::MilestoneChanged { milestone, state } => {
                self.milestones.insert(milestone.clone(), *state);
                self.context.insert("milestones", Json::of(&self.milestones));
                self.changes += 1;
            }
            Event::GoalReached { goal } => self.goals.push(goal.clone()),
            Event::ConditionFailed { subject, error } => drop(self.errors.insert(subject.clone(), error.clone())),
            Event::TimerSet { binding, due } => self.progress(binding).timer = *due,
            Event::WorkDeferred(deferral) => self.deferral = Some(*deferral),
            Event::CaughtUp => self.deferral = None,

            Event::BindingFired(fired) => self.fire(fired),
            Event::BindingCompleted { binding, wrote, note } => {
                if self.firing(binding).is_some_and(|firing| !firing.history.is_empty()) {
                    self.diagnose(binding, "COMPLETED", None);
                }
                self.note_step(binding, wrote);
                self.close(binding, Last::Completed { note: note.clone() });
                self.write(Some(binding), wrote);
            }
            Event::BindingFailing(it) => {
                self.change_firing(&it.binding, |firing| firing.failure = Some(Box::new(it.clone())))
            }
            Event::BindingExhausted(exhausted) => self.exhaust(exhausted),
            Event::BindingCancelled { binding } => self.close(binding, Last::Cancelled),
            Event::ItemSkipped { part, reason } => {
                self.change_seat(part, |seat| (seat.error, seat.ended_at) = (Some(reason.clone()), Some(at)));
                self.settle(part, Json::Null);
            }
            Event::AttemptRecorded { .. }
            | Event::WriteRefused { .. }
            | Event::WriteLost { .. }
            | Event::AgreementReached { .. }
            | Event::RoleOverstepped { .. } => {}

            Event::RoundBegan { binding, round, asks, charge } => {
                let seat = |ask: &Ask| Seat {
                    round: *round,
                    ask: ask.clone(),
                    agent: None,
                    ended_at: None,
                    error: None,
                    delegated: Vec::new(),
                };
                self.ledger.tasks += charge;
                self.change_council(binding, |council| council.seats.extend(asks.iter().map(seat)));
                self.progress(binding).firing.iter_mut().for_each(|firing| ask(firing));
            }
            Event::CoordinatorReplaced { binding, to, .. } => {
                self.change_council(binding, |council| council.circle.coordinator = Some(to.clone()))
            }
            Event::MemberReplaced { binding, from, to, .. } => {
                self.change_council(binding, |council| council.replace(from, to))
            }
            Event::StormDetected { binding, .. } => self.change_council(binding, |council| council.slowed = true),
            Event::MessageHeard { message, audience } => {
                remember(&mut self.messages, (message.clone(), audience.clone()), MESSAGES_MAX)
            }
            Event::SignalsRaised { agent, names } => {
                names.iter().for_each(|name| remember(&mut self.signals, (agent.clone(), name.clone()), MESSAGES_MAX))
            }

            Event::TasksQueued { queues } => self.queues.clone_from(queues),
            Event::TaskRouted { part, agent, routing, .. } => {
                self.change_task(part, |task| task.tickets.route = Some(Box::new((agent.clone(), routing.clone()))))
            }
            Event::QuotaAsked { part, ticket, limit } => {
                self.tickets = *ticket;
                self.change_task(part, |task| {
                    task.stage = Stage::Held;
                    task.tickets.asked.push((*ticket, limit.clone()));
                });
            }
            Event::QuotaGranted { part, from } => {
                self.change_task(part, |task| task.stage = from.map_or(Stage::Ready, Stage::BackingOff))
            }
            Event::QuotaLeft { part, kept } => self.change_task(part, |task| {
                task.tickets.keep(*kept);
                if matches!(task.stage, Stage::Held) {
                    task.stage = Stage::Ready;
                }
            }),
            Event::TaskWithdrawn { part } => self.change_task(part, Task::take_back),
            Event::TaskTakenOver { part, node } => self.change_task(part, |task| {
                if let Stage::InFlight(attempt) = &mut task.stage {
                    attempt.node = *node;
                }
            }),
            Event::TaskDispatched { part, agent, capability, domain, node, .. } => {
                self.dispatches += 1;
                let attempt = Attempt {
                    dispatch: self.dispatches,
                    node: *node,
                    agent: agent.clone(),
                    capability: capability.clone(),
                    domain: domain.clone(),
                    part: part.clone(),
                    since: at,
                };
                self.change_task(part, |task| task.stage = Stage::InFlight(attempt));
                self.change_council(&part.binding, |council| council.give(part.index(), agent));
            }
            Event::TaskCompleted { tried, output, delegated, state } => {
                self.change_seat(&tried.part, |seat| (seat.delegated, seat.ended_at) = (delegated.clone(), Some(at)));
                if !state.is_null() {
                    self.change_council(&tried.part.binding, |council| {
                        drop(council.states.insert(tried.agent.clone(), state.clone()))
                    });
                }
                self.count(tried, Record { completed: 1, ..Record::default() });
                self.note_for_trials(&tried.part, None);
                self.settle(&tried.part, output.clone());
            }
            Event::ToolsCalled { tried, calls, state, charge } => {
                self.ledger.tasks += charge;
                self.spend(tried, Record { completed: 1, ..Record::default() });
                self.change_firing(&tried.part.binding, |firing| firing.begin_calls(tried, calls, state));
            }
            Event::ToolCallFailed { part, reason, .. } => {
                self.change_firing(&part.binding, |firing| firing.end_call(part.index(), Err(reason.clone())))
            }
            Event::TaskDeclined(it) | Event::TaskFailed(it) | Event::TaskExpired(it) => self.set_back(it),
            Event::TaskInterrupted { part, agent } => self.change_task(part, |task| task.note_doubt(agent, false)),
            Event::TaskBusy { tried, same_key, unknown, .. } => {
                self.spend(tried, Record::default());
                self.change_task(&tried.part, |task| {
                    task.outcome_unknown |= same_key;
                    if *unknown {
                        task.note_doubt(&tried.agent, false);
                    }
                    task.note_busy(at);
                });
            }
            Event::OutcomeAsked { part, question } | Event::UndoAsked { part, question } => {
                self.questions = question.number;
                self.change_task(part, |task| task.stage = Stage::Asking(question.clone()));
            }
            Event::OutcomeSettled { part, happened: true, output, .. } => {
                self.change_seat(part, |seat| seat.ended_at = Some(at));
                self.settle(part, output.clone());
            }
            Event::OutcomeSettled { part, .. } => {
                self.change_task(part, |task| (task.stage, task.doubt) = (Stage::Ready, None))
            }
            Event::TaskReady { part } => self.change_task(part, |task| task.stage = Stage::Ready),

            Event::HumanTaskOpened { part, question } => {
                self.questions = question.number;
                self.set_part(part, Part::Question(question.clone()));
            }
            Event::HumanTaskCompleted { part, answer } if part.call.is_some() => {
                self.set_part(part, Part::New);
                if answer["outcome"].as_str() == Some(InboxEntry::APPROVED) {
                    self.change_firing(&part.binding, |firing| firing.conversations.approve(part.index()));
                }
            }
            Event::HumanTaskCompleted { part, answer } => self.settle(part, answer.clone().into()),

            Event::SubCaseStarted { part, child, awaited } => {
                self.children.push(child.clone());
                self.change_firing(&part.binding, |firing| drop(firing.predecessors.remove(&part.index())));
                match awaited {
                    true => self.set_part(part, Part::Child { id: child.clone(), running: true }),
                    false => self.settle(part, Json::Null),
                }
            }
            Event::SubCaseStatus { part, running } => {
                if let Some(Part::Child { id, .. }) = self.part(part) {
                    self.set_part(part, Part::Child { id: id.clone(), running: *running });
                } else {
                    self.note_undoing_child(Some(*running));
                }
            }
            Event::SubCaseEnded { part, child, context, agents } => {
                agents.iter().for_each(|record| record.add_to(&mut self.agents));
                self.note_end_of_child(part);
                match context {
                    Some(context) => self.settle(part, context.clone().into()),
                    None => self.change_firing(&part.binding, |firing| {
                        firing.open.insert(part.index(), Part::New);
                        firing.predecessors.insert(part.index(), child.clone());
                    }),
                }
            }

            Event::EffectNoted(effect) => self.note_effect(effect),
            Event::UndoBegan(undoing) => self.begin_undoing(undoing),
            Event::BindingAbandoned { binding } => self.abandon(binding),
            Event::SubCaseUndoing { .. } => self.note_undoing_child(Some(true)),
            Event::UndoAwaited { parent } => self.undo_awaited_by = Some(parent.clone()),
            Event::UndoRetried { part, .. } => self.change_task(part, Task::start_over),
            Event::EffectUndone { part, firing, .. } => self.note_undone(part, *firing),
            Event::EffectPassedOver { part, firing, .. } => self.pass_over(part, *firing),
            Event::SuccessorNamed { start } => self.successor = Some(start.clone()),
            Event::BudgetAsked { tasks, cost } => (self.ledger.tasks_asked, self.ledger.cost_told) = (*tasks, *cost),
            Event::BudgetGranted { tasks } => self.ledger.tasks_granted += tasks,
            Event::BudgetDrawn { tasks, cost, .. } => {
                self.ledger.tasks += tasks;
                self.ledger.cost = add_cost(self.ledger.cost, *cost);
            }
        }
    }

    fn start(&mut self, start: &Start, at: Time) {
        let Start {
            id,
            definition,
            revision,
            context,
            key,
            fingerprint,
            cost_cap,
            system,
            lineage,
            carried,
            indexed,
            traceparent,
            ..
        } = start.clone();
        *self = Self {
            default_fields: if system.is_some() { Vec::new() } else { view::default_paths(&context) },
            id,
            definition,
            revision,
            context,
            key,
            fingerprint,
            cost_cap,
            system,
            lineage,
            indexed,
            traceparent,
            started_at: at,
            worked: (0, at),
            ..Self::default()
        };
        let Some(carried) = carried else { return };
        *if carried.is_rerun { &mut self.rerun_of } else { &mut self.retry_of } = Some(carried.from);
        (self.goals, self.milestones) = (carried.goals, carried.milestones);
        (self.writers, self.firings, self.saga) = (carried.writers, carried.firings, carried.saga);
        for (binding, fired) in carried.fired {
            let unfinished = carried.unfinished.get(&binding).cloned().map(Box::new);
            self.bindings
                .insert(binding, Progress { fired, redo: unfinished.is_some(), unfinished, ..Progress::default() });
        }
    }

    fn suspend(&mut self, quarantine: Option<String>) {
        let taken_back = self.attempts_owed().filter(|_| quarantine.is_some()).map(|attempt| attempt.part.clone());
        for part in taken_back.collect::<Vec<_>>() {
            self.change_task(&part, Task::take_back);
        }
        (self.suspended, self.quarantine, self.queues) = (true, quarantine, Vec::new());
    }

    fn end(&mut self, status: Status, ending: &Ending, at: Time) {
        self.ended = Some((status, ending.clone(), at));
        self.queues.clear();
        (self.deferral, self.undoing) = (None, None);
        for progress in self.bindings.values_mut().filter(|progress| progress.firing.is_some()) {
            progress.unfinished = progress.firing.take().map(|firing| firing.unfinished(&self.id));
            progress.last = Some(Last::Cancelled);
        }
    }

    fn fire(&mut self, fired: &Fired) {
        let binding = &fired.binding;
        fired.wrote.iter().for_each(|wrote| self.write(Some(binding), wrote));
        for escalated in &fired.escalates {
            let progress = self.progress(escalated);
            if let Some(Last::Exhausted { handled, .. }) = &mut progress.last {
                (*handled, progress.unfinished) = (true, None);
            }
        }
        self.firings += 1;
        self.ledger.tasks += fired.charge;
        let (serial, changes, redone) = (self.firings, self.changes, self.redone(binding).cloned());
        let (undoes, given) = fired.undoes.then(|| self.next_undo()).flatten().unzip();
        let context = given.unwrap_or_else(|| self.context.clone());
        let has_effects = redone.as_ref().is_some_and(|earlier| self.saga.renumber(binding, earlier.firing, serial));
        let progress = self.progress(binding);
        progress.unfinished = None;
        let mut firing = Firing {
            serial,
            context,
            event: redone
                .as_ref()
                .map(|it| it.event.clone())
                .or_else(|| progress.events.pop_front())
                .unwrap_or_default(),
            plan: fired.plan.clone(),
            asked: 0,
            open: Default::default(),
            results: Default::default(),
            sizes: Default::default(),
            predecessors: Default::default(),
            conversations: Default::default(),
            attempts: 0,
            history: Default::default(),
            has_effects,
            undoes,
            failure: None,
        };
        for (index, result) in &fired.kept {
            firing.add_result(*index, result.clone());
        }
        ask(&mut firing);
        if let Some(earlier) = redone {
            firing.take_over(earlier);
        }
        progress.fired += 1;
        let event = firing.event.clone();
        (progress.seen, progress.redo, progress.last, progress.firing) = (changes, false, None, Some(Box::new(firing)));
        if !event.is_null() {
            let taken =
                self.deliveries.iter().position(|(_, it)| it["id"] == event["id"] && it["source"] == event["source"]);
            taken.and_then(|place| self.deliveries.remove(place));
        }
        self.set_diagnostics(binding, None);
    }

    fn exhaust(&mut self, Exhausted { binding, status, reason, tolerated, group }: &Exhausted) {
        self.diagnose(binding, status, Some(reason));
        if let Some(group) = group {
            self.set_diagnostics(group, self.context[DIAGNOSTICS][binding].as_object().cloned());
        }
        if *tolerated {
            self.saga.end_turn_of(binding);
        }
        let left = self.firing(binding).map(|firing| firing.unfinished(&self.id));
        self.close(binding, Last::Exhausted { reason: reason.clone(), handled: *tolerated });
        let progress = self.progress(binding);
        progress.unfinished = left.or(progress.unfinished.take());
    }

    fn close(&mut self, binding: &Name, last: Last) {
        self.queues.retain(|(queued, _)| queued != binding);
        let progress = self.progress(binding);
        (progress.firing, progress.last) = (None, Some(last));
    }

    fn settle(&mut self, part: &PartId, result: Json) {
        let Some(firing) = &mut self.progress(&part.binding).firing else { return };
        if part.call.is_some() {
            return firing.end_call(part.index(), Ok(result));
        }
        firing.open.remove(part.index());
        firing.predecessors.remove(&part.index());
        firing.conversations.end(part.index());
        firing.add_result(part.index(), result);
        ask(firing);
    }

    fn set_part(&mut self, id: &PartId, part: Part) {
        self.change_firing(&id.binding, |firing| firing.open.insert(id.index(), part));
    }

    fn change_firing(&mut self, binding: &Name, change: impl FnOnce(&mut Firing)) {
        if let Some(firing) = &mut self.progress(binding).firing {
            change(firing);
        }
    }

    fn change_task(&mut self, id: &PartId, change: impl FnOnce(&mut Task)) {
        self.change_firing(&id.binding, |firing| firing.change_task(id.index(), change));
    }

    fn change_council(&mut self, binding: &Name, change: impl FnOnce(&mut Council)) {
        if let Some(Firing { plan: Plan::Council(council), .. }) = self.progress(binding).firing.as_deref_mut() {
            change(council);
        }
    }

    fn change_seat(&mut self, id: &PartId, change: impl FnOnce(&mut Seat)) {
        self.change_council(&id.binding, |council| _ = council.seats.get_mut(id.index()).map(change));
    }

    fn progress(&mut self, binding: &Name) -> &mut Progress {
        self.bindings.entry(binding.clone()).or_default()
    }

    fn write(&mut self, writer: Option<&Name>, values: &Object) {
        for (key, value) in values.iter() {
            if self.context.get(key) != Some(value) {
                self.context.insert(key.clone(), value.clone());
                self.writers.insert(key.clone(), writer.cloned());
                self.changes += 1;
            }
        }
    }

    fn diagnose(&mut self, binding: &Name, status: &str, reason: Option<&str>) {
        let mut entry =
            self.context[DIAGNOSTICS][binding].as_object().cloned().unwrap_or_default().with("status", status);
        if let Some(firing) = self.firing(binding) {
            entry = entry.with("attempts", firing.attempts).with("history", List::from_iter(firing.history.clone()));
        }
        entry.extend(reason.map(|reason| ("reason", reason)));
        self.set_diagnostics(binding, Some(entry));
    }

    fn set_diagnostics(&mut self, name: &str, entry: Option<Object>) {
        if entry.is_none() && self.context[DIAGNOSTICS][name].is_null() {
            return;
        }
        let mut all = self.context[DIAGNOSTICS].as_object().cloned().unwrap_or_default();
        match entry {
            Some(entry) => all.insert(name, entry),
            None => drop(all.remove(name)),
        }
        self.context.insert(DIAGNOSTICS, all);
    }
}

/// Opens the parts that the plan asks for next.
fn ask(firing: &mut Firing) {
    if let Next::Ask(parts) = firing.next() {
        firing.asked = parts.end;
        for index in parts.filter(|index| !firing.results.contains_key(index)) {
            firing.open.insert(index, Part::New);
        }
    }
}

fn remember<T>(latest: &mut std::collections::VecDeque<T>, new: T, most: usize) {
    if latest.len() == most {
        latest.pop_front();
    }
    latest.push_back(new);
}
