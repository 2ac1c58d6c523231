//! What an agent is told of its task, and what follows its reply.

use std::time::Duration;

use casehive_expr::Json;
use casehive_spec::{
    Agent, Binding, Briefing, Delegation, Interval, Name, Outcome, Reaction, Recording, Reply, Rounds,
};

use super::Decider;
use super::firing::EXHAUSTED;
use crate::case::event::{Class, Event, Retry, Setback, Tried};
use crate::case::firing::{Attempt, Part, PartId};
use crate::case::task::Task;
use crate::case::{Case, Failure, World};
use crate::health::Cause;
use crate::semaphore::Limit;
use crate::{CaseId, Refusal, Time};

const DOMAIN_BYTES_MAX: usize = 200;

/// All that an agent is told of an attempt.
pub struct Work {
    pub dispatch: u64,
    /// The case at the head of its family, unless that is its own.
    pub root: Option<CaseId>,
    pub key: String,
    pub capability: Name,
    pub attempt: u32,
    /// False if a person must be asked before it is made a second time.
    pub may_repeat: bool,
    pub last_failure: Option<String>,
    pub input: Json,
    /// That of the attempt's span, if there are traces.
    pub traceparent: Option<String>,
    /// Its tickets under rates, each with its limit.
    pub rates: Vec<(u64, Limit)>,
    /// None for an agent that would not read it.
    pub society: Option<Briefing>,
    /// For a model that has tools, or takes over from one.
    pub rounds: Option<Rounds>,
}

impl Case {
    /// The same before and after a restart.
    pub fn work(&self, attempt: &Attempt, world: &World, now: Time) -> Result<Work, Failure> {
        let (part, capability) = (&attempt.part, &attempt.capability);
        let (Some(firing), Some(task)) = (self.firing(&part.binding), self.part(part).and_then(Part::task)) else {
            return Err(Failure::AttemptIsOver);
        };
        let agent = world.agent(&attempt.agent);
        let converses = |agent: &&Agent| !agent.tools().is_empty() || self.conversation(part).is_some();
        Ok(Work {
            dispatch: attempt.dispatch,
            root: self.lineage.as_ref().map(|lineage| lineage.root.clone()),
            key: firing.key_of(&self.id, part.index(), task),
            may_repeat: !world.definition.binding(&part.binding).is_some_and(Binding::asks_when_unknown),
            capability: capability.clone(),
            attempt: task.attempts + 1,
            last_failure: task.last_failure.clone(),
            traceparent: world.is_traced.then(|| self.attempt_span(attempt, 0).traceparent()),
            rates: task.tickets.asked.iter().filter(|(_, limit)| limit.is_rate).cloned().collect(),
            input: self.input(part, &world.definition, &world.scope())?,
            society: agent.filter(|agent| agent.reads_briefing()).map(|_| self.briefing(attempt, world, now)),
            rounds: agent.filter(converses).map(|it| firing.conversations.rounds(part.index(), &it.name, it.rounds())),
        })
    }
}

impl<'a> Decider<'a, '_> {
    pub(super) fn domain(&self, binding: &Binding, part: &PartId) -> Result<Option<String>, Failure> {
        let domain = binding.domain.as_ref().filter(|_| part.call.is_none());
        match domain.map(|jq| self.case.evaluate(jq, part, self.definition, &self.scope)) {
            None | Some(Ok(Json::Null)) => Ok(None),
            Some(Ok(Json::Text(domain))) if domain.len() <= DOMAIN_BYTES_MAX => Ok(Some(domain.to_string())),
            Some(Ok(got)) => Err(Failure::WrongType { what: "`domain`", wanted: "a short text or null", got }),
            Some(Err(cause)) => Err(Failure::Expression { what: "`domain`", cause }),
        }
    }

    pub(super) fn candidates(&self, binding: &Binding, part: &PartId) -> Vec<&'a Agent> {
        match self.case.seat(part) {
            Some(seat) => {
                let agents = seat.ask.agents.iter().chain(self.stand_ins(part));
                agents
                    .filter_map(|name| self.world.current.project.agent(name))
                    .filter(|it| seat.ask.agents.contains(&it.name) || it.offers(&seat.ask.capability))
                    .collect()
            }
            None => self.callees(part).unwrap_or_else(|| self.world.current.candidates(self.definition, binding)),
        }
    }

    pub(super) fn take_over(&mut self, dispatch: u64) {
        let node = self.world.node;
        let part =
            self.case.attempts_owed().find(|it| it.dispatch == dispatch && it.node != node).map(|it| it.part.clone());
        part.into_iter().for_each(|part| self.record(Event::TaskTakenOver { part, node }));
    }

    pub(super) fn withdraw(&mut self, node: i64, dispatch: u64) {
        let part =
            self.case.attempts_owed().find(|it| (it.dispatch, it.node) == (dispatch, node)).map(|it| it.part.clone());
        if let Some(part) = part {
            self.record(Event::TaskWithdrawn { part });
        }
    }

    pub(super) fn reply(&mut self, dispatch: u64, reply: Reply) -> Result<(), Refusal> {
        let Reply { outcome, mut usage, actions, is_unknown, recording, is_free, took_ms } = reply;
        let late = || Refusal::Conflict("the attempt is over: it was answered, replaced or cancelled".into());
        let attempt = self.case.attempts_owed().find(|it| it.dispatch == dispatch).ok_or_else(late)?.clone();
        if let Some(recording) = recording.as_ref().filter(|_| self.world.is_traced) {
            self.trace_exchanges(&attempt, &recording.exchanges);
        }
        let Attempt { part, capability, agent, domain, since, .. } = attempt;
        let binding = self.definition.binding(&part.binding).ok_or_else(late)?;
        let task = self.case.part(&part).and_then(Part::task).ok_or_else(late)?;
        let now = self.case.now;
        let routing = &self.world.current.project.routing;
        let busy_for = task.busy_since.map(|since| now.since(since));
        let is_in_doubt = match outcome {
            Outcome::Expired(_) => true,
            Outcome::Output(_) | Outcome::Unfit(_) | Outcome::Unreadable(_) => {
                is_unknown || binding.guards_effects() || part.call.is_some()
            }
            _ => is_unknown,
        };
        let same_key = is_in_doubt && self.may_have_effects(&agent);
        let has_tools = self.world.agent(&agent).is_some_and(|agent| !agent.tools().is_empty());
        let class = match outcome {
            Outcome::Lasting(_) | Outcome::Declined(_) => Class::Lasting,
            Outcome::Delegate(_) if has_tools => Class::Lasting,
            Outcome::Busy(ref busy) if busy.is_outage => Class::Lasting,
            _ if same_key => Class::Unknown,
            Outcome::Unreadable(_) => Class::Lasting,
            _ => Class::Passing,
        };
        let duration_ms = took_ms.unwrap_or(now.since(since).as_millis() as u64);
        let is_answer = matches!(outcome, Outcome::Output(_) | Outcome::Unfit(_) | Outcome::Delegate(_));
        if is_answer && usage.cost == 0.0 && !is_free {
            usage.cost = self.world.agent(&agent).and_then(Agent::fixed_cost).unwrap_or_default();
        }
        let tried = Tried { part, capability, agent, domain, attempt: task.attempts + 1, duration_ms, usage, is_free };
        if !matches!(outcome, Outcome::Busy(_)) {
            self.take_actions(&tried, &actions);
        }
        let mut recording = recording.map_or_else(Recording::default, |it| *it);
        if !matches!(outcome, Outcome::Output(_)) {
            self.keep_recording(&tried, std::mem::take(&mut recording));
        }
        let (cause, reason) = match outcome {
            Outcome::Output(output) => match self.take_output(binding, &tried, output, recording) {
                Ok(output) => {
                    self.complete_task(tried, output, Vec::new(), actions.state);
                    return Ok(());
                }
                Err(failure) => (Cause::Unaccepted, failure.to_string()),
            },
            Outcome::Delegate(calls) if has_tools => match self.call_tools(binding, &tried, calls, actions.state) {
                Ok(()) => return Ok(()),
                Err(failure) => (Cause::Error, failure.to_string()),
            },
            Outcome::Delegate(parts) => match self.allow_delegation(&tried, &parts) {
                Ok(()) => {
                    self.complete_task(tried, Json::Null, parts, actions.state);
                    return Ok(());
                }
                Err(failure) => (Cause::Error, failure.to_string()),
            },
            Outcome::Unfit(reason) => (Cause::Unaccepted, reason),
            Outcome::Declined(reason) => (Cause::Declined, reason),
            Outcome::Failed(reason) | Outcome::Lasting(reason) | Outcome::Unreadable(reason) => (Cause::Error, reason),
            Outcome::Expired(reason) => (Cause::Expired, reason),
            Outcome::Busy(busy) if busy.is_outage && busy_for >= Some(routing.outage_limit.0) => (
                Cause::Error,
                format!("still failing after {} (routing.outageLimit): {}", routing.outage_limit, busy.reason),
            ),
            Outcome::Busy(busy) if busy_for >= Some(routing.busy_limit.0) => {
                (Cause::Error, format!("still busy after {} (routing.busyLimit): {}", routing.busy_limit, busy.reason))
            }
            Outcome::Busy(busy) => {
                self.record(Event::TaskBusy { tried, reason: busy.reason, same_key, unknown: same_key });
                return Ok(());
            }
        };
        self.set_back(binding, Setback { tried, reason, cause, retry: None, class: Some(class), same_key });
        Ok(())
    }

    /// Keeps the output as it was given, unless it is accepted unchanged.
    fn take_output(
        &mut self,
        binding: &Binding,
        tried: &Tried,
        given: Json,
        mut recording: Recording,
    ) -> Result<Json, Failure> {
        let accepted = self.accept(binding, &tried.part, &tried.agent, &tried.capability, given.clone());
        if recording.output.is_null() && accepted.as_ref().ok() != Some(&given) {
            recording.output = given;
        }
        self.keep_recording(tried, recording);
        accepted
    }

    fn keep_recording(&mut self, tried: &Tried, recording: Recording) {
        let has_any = !recording.output.is_null() || !recording.exchanges.is_empty();
        if has_any && self.world.agent(&tried.agent).is_some_and(|agent| agent.record != Some(false)) {
            self.record(Event::AttemptRecorded { part: tried.part.clone(), recording: Box::new(recording) });
        }
    }

    fn complete_task(&mut self, tried: Tried, output: Json, delegated: Vec<Delegation>, state: Json) {
        let state = if self.case.seat(&tried.part).is_some() { state } else { Json::Null };
        self.record(Event::TaskCompleted { tried, output, delegated, state });
    }

    fn set_back(&mut self, binding: &Binding, mut setback: Setback) {
        let (part, policy) = (setback.tried.part.clone(), &binding.outcome_policy);
        let (reaction, event): (_, fn(Setback) -> Event) = match setback.cause {
            Cause::Declined => (policy.on_decline, Event::TaskDeclined),
            Cause::Expired => (policy.on_expired.unwrap_or(Reaction::Reroute), Event::TaskExpired),
            _ => (policy.on_failure, Event::TaskFailed),
        };
        // What becomes of a call is for its model to deal with.
        let reaction = if part.call.is_some() { Reaction::Reroute } else { reaction };
        let retry = self.retry_after(binding, &setback, reaction);
        let affordable = if retry.is_some() { self.afford(1, &binding.name) } else { Ok(()) };
        setback.retry = retry.filter(|_| affordable.is_ok());
        self.record(event(setback));
        if retry.is_some() && affordable.is_ok() {
            return;
        }
        let mut setbacks =
            self.case.part(&part).and_then(Part::task).map(|task| task.setbacks.clone()).unwrap_or_default();
        setbacks.dedup();
        let doubt = self.case.part(&part).and_then(Part::task).and_then(|task| task.doubt.as_ref());
        let warning = if part.call.is_some() { "do not call it again" } else { "a retry keeps its key" };
        setbacks.extend(doubt.map(|doubt| format!("{} may have done the work, so {warning}", doubt.agent)));
        setbacks.extend(self.calls_made(&part));
        match (affordable, reaction) {
            (Err(reason), _) => self.run_out(format!("{reason} ({})", setbacks.join("; "))),
            (Ok(()), Reaction::Fault) if !binding.compensation => {
                self.fault(format!("binding `{}` is set to fault: {}", binding.name, setbacks.join("; ")))
            }
            (Ok(()), _) => self.fail_part(&part, EXHAUSTED, setbacks.join("; ")),
        }
    }

    /// The agent's own retries come first, then an agent not yet tried, then one that was, after a back-off.
    fn retry_after(&self, binding: &Binding, setback: &Setback, reaction: Reaction) -> Option<Retry> {
        let (tried, task) = (&setback.tried, self.case.part(&setback.tried.part)?.task()?);
        if setback.same_key && binding.asks_when_unknown() {
            return Some(Retry { same_agent: false, not_before: None });
        }
        let mut afterwards = Task::clone(task);
        afterwards.set_back(setback);
        let declined = setback.class == Some(Class::Lasting);
        let after = |delay: Duration| (!delay.is_zero()).then(|| self.case.now + delay);
        let retries = self.world.agent(&tried.agent).map(Agent::retries).unwrap_or_default();
        if !declined && task.staying.as_ref().map_or(0, |(_, tries)| *tries) + 1 < retries.max_attempts {
            return Some(Retry { same_agent: true, not_before: after(Interval::millis(retries.delay_ms).0) });
        }
        if reaction == Reaction::Fault || task.left.len() + 1 >= binding.outcome_policy.max_reroute_attempts as usize {
            return None;
        }
        if self.has_deputy(binding, &tried.part) {
            return None;
        }
        let mut others = self.pinned(binding, &tried.part, afterwards.doubt.as_ref());
        others.retain(|agent| !afterwards.declined.contains(&agent.name));
        others.retain(|agent| {
            !agent.offer(&tried.capability).is_some_and(|offer| offer.excludes(tried.domain.as_deref()))
        });
        if others.iter().any(|agent| agent.name != tried.agent && !task.left.contains(&agent.name)) {
            return Some(Retry { same_agent: false, not_before: None });
        }
        let routing = &self.world.current.project.routing;
        let doublings = (task.left.len() + 1).saturating_sub(others.len()).min(30);
        let delay = routing.backoff.0.saturating_mul(1 << doublings).min(routing.max_backoff.0);
        (!others.is_empty()).then(|| Retry { same_agent: false, not_before: after(delay) })
    }
}
