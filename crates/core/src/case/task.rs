//! One piece of work for one agent. Only a task knows of retries.

use casehive_expr::Json;
use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use super::event::{Class, Setback};
use super::firing::Attempt;
use super::tickets::Tickets;
use crate::Time;
use crate::health::Cause;
use crate::inbox::Question;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Task {
    pub stage: Stage,
    /// Attempts that have ended, busy ones aside.
    pub attempts: u32,
    /// The agents that it has moved on from, once for each time.
    pub left: Vec<Name>,
    /// Those that declined it, or would surely fail it again.
    pub declined: Vec<Name>,
    /// The agent that is to try again, and how often it has tried.
    pub staying: Option<(Name, u32)>,
    /// Raised whenever an outcome is known, so that a service which honours keys does not replay that outcome.
    pub key: u32,
    /// In place of its own: the key that it had in the case that this one retries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub carried_key: Option<String>,
    /// Once some outcome has been unknown the key stays, since no later failure shows that nothing was done under it.
    pub outcome_unknown: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    #[serde(default, skip_serializing_if = "Tickets::is_empty")]
    pub tickets: Tickets,
    /// What it was sent under its key, if the definition would now give another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
    pub busy_since: Option<Time>,
    /// Each setback in words.
    pub setbacks: Vec<String>,
    pub last_failure: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) enum Stage {
    #[default]
    Ready,
    InFlight(Attempt),
    /// It waits for a place under a quota.
    Held,
    BackingOff(Time),
    /// It waits for the tools that its model has called.
    Calling,
    /// A person is asked whether the last attempt had its effect.
    Asking(Box<Question>),
}

/// An agent may have done the task, and no person has said that it has not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub agent: Name,
    /// Whether it only stayed silent, for a whole timeout or lease.
    pub expired: bool,
}

impl Task {
    pub fn note_doubt(&mut self, agent: &Name, expired: bool) {
        let expired = expired && self.doubt.as_ref().is_none_or(|earlier| earlier.expired);
        self.doubt = Some(Doubt { agent: agent.clone(), expired });
        self.outcome_unknown = true;
    }

    /// The doubt that there would be, were the task given up now.
    pub fn doubt_if_dropped(&self) -> Option<Doubt> {
        match &self.stage {
            Stage::InFlight(attempt) => Some(Doubt { agent: attempt.agent.clone(), expired: false }),
            _ => self.doubt.clone(),
        }
    }

    /// Its attempt is to be made again, at no cost and with the same key.
    pub fn take_back(&mut self) {
        (self.doubt, self.outcome_unknown) = (self.doubt_if_dropped(), true);
        self.stage = Stage::Ready;
        self.tickets.end_attempt();
    }

    /// It is tried as if it were new, but under a key that has not failed.
    pub fn start_over(&mut self) {
        let Self { attempts, key, outcome_unknown, doubt, tickets, .. } = std::mem::take(self);
        *self = Self { attempts, key, outcome_unknown, doubt, tickets, ..Self::default() };
    }

    /// Its model has called tools. It has got somewhere, so it has all its tries again, and the next is that model's.
    /// It gives up every ticket, since a tool may need the same.
    pub fn end_turn(&mut self, agent: &Name) {
        let Self { attempts, key, declined, input, .. } = std::mem::take(self);
        let (stage, staying) = (Stage::Calling, Some((agent.clone(), 0)));
        *self = Self { stage, staying, attempts: attempts + 1, key: key + 1, declined, input, ..Self::default() };
    }

    pub fn note_busy(&mut self, at: Time) {
        self.tickets.end_attempt();
        self.stage = Stage::Ready;
        self.busy_since.get_or_insert(at);
        self.renew_key();
    }

    fn renew_key(&mut self) {
        if !self.outcome_unknown {
            (self.key, self.input) = (self.key + 1, None);
        }
    }

    pub fn set_back(&mut self, setback: &Setback) {
        let Setback { tried, reason, cause, retry, class, same_key } = setback;
        let agent = &tried.agent;
        self.stage = retry.and_then(|retry| retry.not_before).map_or(Stage::Ready, Stage::BackingOff);
        self.attempts += 1;
        self.tickets.end_attempt();
        // An event of format 1 has no class, and the attempts that followed it must keep the keys that they had.
        if class.is_none() {
            self.outcome_unknown = *cause == Cause::Expired;
        } else if *same_key {
            self.note_doubt(agent, *cause == Cause::Expired);
        }
        self.renew_key();
        self.last_failure = Some(reason.clone());
        self.setbacks.push(format!("{agent} {}: {reason}", setback.outcome()));
        if *cause == Cause::Declined || *class == Some(Class::Lasting) {
            self.declined.push(agent.clone());
        }

        let tries = self.staying.take().filter(|(stayer, _)| stayer == agent).map_or(0, |(_, tries)| tries) + 1;
        match retry {
            Some(retry) if retry.same_agent => self.staying = Some((agent.clone(), tries)),
            _ => self.left.push(agent.clone()),
        }
    }
}
