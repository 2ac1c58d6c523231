//! Turns a command into events. Each command does its own part and then lets the case `react`.

mod accept;
mod actions;
mod budget;
mod child;
mod cloud_events;
mod council;
mod deferral;
mod feedback;
mod firing;
mod human;
mod learning;
mod lifecycle;
mod merge;
mod offer;
mod quota;
mod react;
mod retry;
mod signal;
mod spans;
mod task;
mod tools;
mod trial;
mod undo;
mod unknown;
mod upgrade;

use casehive_expr::{Jq, JqError, Json, Object, Scope};
use casehive_spec::{Binding, Definition};

pub use task::Work;

use super::event::Event;
use super::firing::{Part, PartId};
use super::{Case, Command, Failure, Status, World};
use crate::routing::{Assignment, Hold, ReadyTask};
use crate::society::{self, Society};
use crate::{Refusal, Turn};

struct Decider<'a, 't> {
    case: &'a mut Turn<'t, Case>,
    world: &'a World,
    definition: &'a Definition,
    scope: Scope,
    /// What the parent, if it awaits this case, last heard.
    was_running: bool,
    /// If it listens for CloudEvents through the index: its count of changes and its context, before this decision.
    listened_with: Option<(u64, Object)>,
    /// The budget that keeps every task waiting, if one is spent.
    hold: Option<Hold>,
}

pub(super) fn decide(turn: &mut Turn<Case>, command: Command, world: &World) -> Result<(), Refusal> {
    let mut decider = Decider::new(turn, world);
    decider.quarantine_if_lethal();
    decider.replace_lost_members();
    // What came due before this command happens before it, even if no node was there to see it.
    if matches!(command, Command::Tick) || decider.case.next_deadline().is_some_and(|due| due <= decider.case.now) {
        decider.react();
    }
    let outcome = decider.carry_out(command);
    decider.finish();
    outcome
}

impl Case {
    /// Offers each ready task to `assign`, and records where it goes or whom it waits for.
    pub fn offer_tasks(
        turn: &mut Turn<Self>,
        world: &World,
        hold: Option<Hold>,
        mut assign: impl FnMut(&ReadyTask, bool) -> Assignment,
    ) {
        // Most turns end with every task in flight or done.
        if turn.queues.is_empty() && !turn.firings().any(|(_, firing)| firing.open.has_ready()) {
            return;
        }
        let mut decider = Decider { hold, ..Decider::new(turn, world) };
        decider.replace_lost_members();
        while decider.case.is_active() && decider.offer(&mut assign).is_break() {
            decider.react();
            if decider.must_defer() {
                break;
            }
        }
        decider.finish();
    }

    /// The scope of an expression that belongs to a binding's current firing.
    fn firing_scope(&self, binding: &str, scope: &Scope) -> Scope {
        let Some(progress) = self.bindings.get(binding) else { return scope.clone() };
        let event = progress.firing.as_ref().map(|firing| firing.event.clone());
        scope.clone().with("$firing", progress.fired).with("$event", event)
    }

    /// What a part's expressions run on: the context that its firing saw. A person is shown the present one.
    fn context_of(&self, part: &PartId, definition: &Definition) -> Json {
        let is_human = definition.binding(&part.binding).is_some_and(|binding| binding.human_task.is_some());
        let seen = self.firing(&part.binding).filter(|_| !is_human).map(|firing| &firing.context);
        seen.unwrap_or(&self.context).clone().into()
    }

    fn evaluate(&self, jq: &Jq, part: &PartId, definition: &Definition, scope: &Scope) -> Result<Json, JqError> {
        let Some(firing) = self.firing(&part.binding) else { return Ok(Json::Null) };
        let context = self.context_of(part, definition);
        if let Some(value) = jq.run_simply(&context, scope) {
            return Ok(value);
        }
        let scope = self.firing_scope(&part.binding, scope).with("$item", firing.plan.item(part.index()).cloned());
        jq.run(&context, &scope)
    }

    /// What a part's agent, person or child gets. It is worked out afresh each time, rather than stored in the log.
    pub(super) fn input(&self, part: &PartId, definition: &Definition, scope: &Scope) -> Result<Json, Failure> {
        let sent = self.part(part).and_then(Part::task).and_then(|task| task.input.as_ref());
        let arguments = self.tool_call(part).map(|call| &call.asked.input);
        if let Some(given) = arguments.or(sent).or_else(|| self.seat(part)?.ask.input.first()) {
            return Ok(given.clone());
        }
        match definition.binding(&part.binding).and_then(|binding| definition.input_projection(binding)) {
            Some(jq) => self.evaluate(jq, part, definition, scope).map_err(Failure::of("the input projection")),
            None => Ok(self.context_of(part, definition)),
        }
    }
}

impl<'a, 't> Decider<'a, 't> {
    fn new(case: &'a mut Turn<'t, Case>, world: &'a World) -> Self {
        let was_running = !case.exists() || (case.lineage.is_some() && case.status() == Status::Running);
        let listened_with = case.indexed.then(|| (case.changes, case.context.clone()));
        Self {
            case,
            world,
            definition: &world.definition,
            scope: world.scope(),
            was_running,
            listened_with,
            hold: None,
        }
    }

    /// Tells other streams what the decision has changed for them.
    fn finish(mut self) {
        if self.case.suspended {
            self.leave_quotas();
        }
        self.write_to_family();
        self.ask_for_early_events();
    }

    fn carry_out(&mut self, command: Command) -> Result<(), Refusal> {
        match command {
            Command::Start(start) => self.start(*start)?,
            Command::HandOver(start) => {
                self.hand_over(start);
                return Ok(());
            }
            _ if !self.case.exists() => return Err(Refusal::NotFound("there is no such case".into())),
            // The last two have been opened before they come here.
            Command::Tick | Command::Audited { .. } | Command::InBulk { .. } => return Ok(()),
            Command::Signal { path, value, append, by } => self.signal(&path, value, append, &by)?,
            Command::Notify { except, .. } if except.contains(&self.case.definition.name) => {}
            Command::Notify { event, .. } => self.notify(event)?,
            Command::Deliver { trigger, event } => self.deliver(trigger, event),
            Command::Answer { question, version, outcome, data, by } => {
                self.answer(question, version, outcome, data, &by)?
            }
            Command::Interrupted { dispatch } => self.interrupt(dispatch),
            Command::Reply { dispatch, reply } => self.reply(dispatch, reply)?,
            Command::ReplyFrom { node, dispatch, reply }
                if self.case.attempts_owed().any(|it| (it.dispatch, it.node) == (dispatch, node)) =>
            {
                self.reply(dispatch, reply)?
            }
            Command::TakeOver { dispatch } => self.take_over(dispatch),
            Command::Withdraw { node, dispatch } => self.withdraw(node, dispatch),
            Command::Admit { binding, item, ticket, from } => {
                self.admit(PartId { binding, item, call: None }, ticket, from)
            }
            Command::Suspend => self.suspend()?,
            Command::Resume => self.resume()?,
            Command::Cancel { reason } => self.cancel(reason)?,
            Command::Retry(renames) => self.retry(&renames)?,
            Command::Rerun(start) => self.rerun(*start)?,
            Command::Upgrade(renames) => return self.upgrade(&renames),
            Command::Feedback { feedback, by } => self.take_feedback(feedback, by)?,
            Command::Judge { feedback, by } => self.take_judgement(feedback, by),
            Command::Recalled { experiences } => self.recalled(experiences),
            Command::Hear { message, audience } if self.case.ended.is_none() => {
                self.record(Event::MessageHeard { message, audience })
            }
            Command::ChildStatus { child, part, running } => self.child_status(&child, part, running),
            Command::ChildEnded { child, part, result, agents } => self.child_ended(child, part, result, agents),
            Command::Undo { parent, reason, .. } => self.undo_for(parent, reason),
            Command::ChildUndone { child } => self.child_undone(&child),
            Command::Draw { child, tasks, cost, attached } => self.cover(child, tasks, cost, attached),
            Command::Grant { tasks } if self.case.ended.is_none() => self.record(Event::BudgetGranted { tasks }),
            Command::Deny { reason } if self.case.ended.is_none() => self.fault(reason),
            Command::Grant { .. } | Command::Deny { .. } | Command::Hear { .. } | Command::ReplyFrom { .. } => {}
        }
        self.react();
        Ok(())
    }

    /// A dissolving group waits to hear that the last of its tasks has ended.
    fn record(&mut self, event: Event) {
        if self.ends_work_of_dissolving_group(&event) {
            self.case.send::<Society>(Society::ID, &society::Command::Review);
        }
        if self.world.is_traced {
            self.end_spans(&event);
        }
        self.note_effects(&event);
        let tickets = self.tickets_at_stake(&event);
        if self.world.experiments.trials.is_empty() {
            self.case.record(event);
        } else {
            self.record_under_trial(event);
        }
        self.return_tickets(tickets);
    }

    fn bindings(&self) -> std::slice::Iter<'a, Binding> {
        self.definition.spec.bindings.iter()
    }

    fn must_be_open(&self) -> Result<(), Refusal> {
        match &self.case.ended {
            Some((status, ..)) => Err(Refusal::Conflict(format!("the case has ended: it is {}", status.as_str()))),
            None => Ok(()),
        }
    }

    /// Only `true` holds. An error counts as false, and is recorded the first time.
    fn holds(&mut self, jq: &Jq, input: &Json, scope: &Scope, subject: (&str, &str)) -> bool {
        let error = match jq.run(input, scope) {
            Ok(value) => return matches!(value, Json::Bool(true)),
            Err(error) => error.to_string(),
        };
        let subject = format!("{} {}", subject.0, subject.1);
        if !self.case.errors.contains_key(&subject) {
            self.record(Event::ConditionFailed { subject, error });
        }
        false
    }

    fn holds_now(&mut self, jq: &Jq, subject: (&str, &str)) -> bool {
        let scope = std::mem::take(&mut self.scope);
        let holds = self.holds(jq, &self.case.context.clone().into(), &scope, subject);
        self.scope = scope;
        holds
    }
}
