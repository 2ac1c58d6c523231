//! What a task holds, and waits for, under its agent's quotas.

use casehive_spec::Name;
use serde::{Deserialize, Serialize};

use crate::routing::Decision;
use crate::semaphore::Limit;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tickets {
    /// The agent that the next attempt is for, once that is chosen, and why.
    pub route: Option<Box<(Name, Decision)>>,
    /// In the order of asking, each with its number. While the task is held, the last has yet to be granted.
    pub asked: Vec<(u64, Limit)>,
}

impl Tickets {
    pub fn is_empty(&self) -> bool {
        self.route.is_none() && self.asked.is_empty()
    }

    /// How many it keeps while it has no agent.
    pub fn lasting(&self) -> usize {
        self.asked.iter().take_while(|(_, limit)| limit.keeps_order()).count()
    }

    pub fn keep(&mut self, count: usize) {
        self.route = None;
        self.asked.truncate(count);
    }

    pub fn end_attempt(&mut self) {
        self.keep(self.lasting());
    }
}
