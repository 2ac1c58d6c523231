//! What holds tasks to a quota: one stream for each of its limits, and for each value of its `per`.
//!
//! A task asks by message, and waits in its case until it is granted a place. Under `maxConcurrent` the place is free
//! again when the task gives it back. Under `rate` it then cools for one span, counted from a moment by which the call
//! has surely arrived. So however late a call begins, no span has more calls than there are places.

mod grant;
mod queue;

use std::collections::VecDeque;
use std::sync::Arc;

use casehive_expr::to_json;
use casehive_spec::{Name, Rate, Revision};
use serde::{Deserialize, Serialize};

use crate::{CaseId, Refusal, Row, Stream, Time, Turn, digest, lists};
use queue::Queue;

/// One limit of a quota. A task asks for its limits in this order, so no two tasks can each hold what the other needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limit {
    /// False if it is that of one value.
    pub is_overall: bool,
    pub is_rate: bool,
    pub quota: Name,
    pub value: String,
}

impl Limit {
    /// That of its semaphore.
    pub fn id(&self) -> String {
        digest(&[&to_json(self)])
    }

    /// Whether a task stays in its place between attempts, so that the next of its value cannot overtake it.
    pub(crate) fn keeps_order(&self) -> bool {
        !self.is_overall && !self.is_rate
    }
}

/// A case, and a number of its own.
pub type TicketId = (CaseId, u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub id: TicketId,
    /// Which of the case's tasks it is for.
    pub binding: Name,
    pub item: Option<usize>,
    /// The agent's id, unless none has been chosen.
    pub agent: Name,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Semaphore {
    pub limit: Limit,
    waiting: Queue,
    /// Each with the time from which it has its place.
    holders: Vec<(Ticket, Time)>,
    /// When each place that is cooling comes free, in order.
    cooling: VecDeque<Time>,
    /// That of the last ticket to be granted.
    round: u64,
    arrivals: u64,
    due: Option<Time>,
    changed_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    /// `behind` is how many other tasks of its firing are waiting.
    Ask { limit: Limit, ticket: Ticket, behind: u64 },
    /// The ticket is not needed any more. If a call was made with it, that has arrived by `used`.
    Return { ticket: TicketId, used: Option<Time> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum Event {
    SemaphoreOpened(Limit),
    TicketQueued {
        ticket: Ticket,
        round: u64,
    },
    /// If `from` is later than now, it has the place that comes free then.
    TicketGranted {
        ticket: TicketId,
        from: Time,
    },
    TicketReturned {
        ticket: TicketId,
        free_at: Time,
    },
    DueSet {
        due: Option<Time>,
    },
}

/// The body of a row in [`lists::QUOTAS`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Load {
    pub waiting: usize,
    pub holding: usize,
}

impl Semaphore {
    /// The status of its row while tasks wait.
    pub const WAITING: &str = "WAITING";

    pub fn has_waiters(&self) -> bool {
        self.waiting.len() > 0
    }

    pub fn holders(&self) -> impl Iterator<Item = &CaseId> {
        self.holders.iter().map(|(ticket, _)| &ticket.id.0)
    }

    pub fn is_declared(&self, revision: &Revision) -> bool {
        self.places(revision).is_some()
    }

    fn places(&self, revision: &Revision) -> Option<usize> {
        let quota = revision.project.quota(&self.limit.quota)?;
        if self.limit.is_rate { quota.rate.map(|rate| rate.calls) } else { quota.max_concurrent }
    }

    fn rate(&self, revision: &Revision) -> Option<Rate> {
        revision.project.quota(&self.limit.quota)?.rate.filter(|_| self.limit.is_rate)
    }
}

impl Stream for Semaphore {
    const KIND: &'static str = "semaphore";
    const LISTS: &'static [&'static str] = &[lists::QUOTAS, lists::IDLE];
    const IS_IN_FEED: bool = false;
    type Command = Command;
    type Event = Event;
    type World = Arc<Revision>;

    fn decide(turn: &mut Turn<Self>, command: Command, revision: &Arc<Revision>) -> Result<(), Refusal> {
        match command {
            Command::Ask { limit, ticket, behind } => {
                // The tasks of one value go in the order that they came. Otherwise cases take turns.
                let round = if limit.is_overall { turn.round + 1 + behind } else { 0 };
                if turn.limit != limit {
                    turn.record(Event::SemaphoreOpened(limit));
                }
                turn.record(Event::TicketQueued { ticket, round });
            }
            Command::Return { ticket, used } => {
                let from = turn.holders.iter().find(|(held, _)| held.id == ticket).map(|(_, from)| *from);
                let cooled = used.zip(turn.rate(revision)).map(|(used, rate)| used + rate.span.0);
                if from.is_some() || turn.waiting.contains(&ticket) {
                    turn.record(Event::TicketReturned { ticket, free_at: cooled.max(from).unwrap_or_default() });
                }
            }
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event, at: Time) {
        self.changed_at = at;
        self.cooling.drain(..self.cooling.partition_point(|free_at| *free_at <= at));
        match event {
            Event::SemaphoreOpened(limit) => self.limit = limit.clone(),
            Event::TicketQueued { ticket, round } => {
                self.arrivals += 1;
                self.waiting.insert((*round, self.arrivals), ticket.clone());
            }
            Event::TicketGranted { ticket, from } => {
                let Some(((round, _), ticket)) = self.waiting.remove(ticket) else { return };
                self.round = self.round.max(round);
                self.holders.push((ticket, *from));
                self.cooling.pop_front_if(|_| *from > at);
            }
            Event::TicketReturned { ticket, free_at } => {
                self.waiting.remove(ticket);
                self.holders.retain(|(held, _)| held.id != *ticket);
                if *free_at > at && self.limit.is_rate {
                    self.cooling.insert(self.cooling.partition_point(|other| other <= free_at), *free_at);
                }
            }
            Event::DueSet { due } => self.due = *due,
        }
    }

    fn wake_at(&self) -> Option<Time> {
        self.due
    }

    fn rows(&self, _: &Arc<Revision>) -> Vec<Row> {
        let load = Load { waiting: self.waiting.len(), holding: self.holders.len() };
        if load.waiting + load.holding == 0 {
            let idle = lists::idle_from(self.cooling.back().copied().unwrap_or(self.changed_at));
            return Vec::from_iter((self.arrivals > 0).then_some(idle));
        }
        let status = if self.has_waiters() { Self::WAITING } else { "" }.into();
        vec![Row {
            list: lists::QUOTAS,
            status,
            name: self.limit.quota.to_string(),
            body: to_json(&load),
            ..Row::default()
        }]
    }

    fn weight(&self) -> usize {
        128 * (self.waiting.len() + self.holders.len())
    }
}
