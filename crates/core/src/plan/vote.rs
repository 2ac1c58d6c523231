//! Swarm, mesh and many: one plan, which differs in how many members are asked at a time, and for how many rounds.

use casehive_expr::Json;
use casehive_spec::{Name, Topology};

use super::Council;

/// A member's latest answer.
pub struct Ballot<'a> {
    pub agent: &'a Name,
    /// What `agreeOn` gave.
    pub key: Json,
    pub output: &'a Json,
    pub part: usize,
}

pub struct Vote<'a> {
    pub council: &'a Council,
    pub ballots: &'a [Ballot<'a>],
    /// Those that can still be asked, the most suitable first.
    pub voters: Vec<Name>,
    pub quorum: usize,
}

pub enum Step {
    Ask { round: u32, agents: Vec<Name> },
    Agreed,
    Split,
}

impl<'a> Ballot<'a> {
    /// The ballots that agree with one another, the most first.
    pub fn camps(ballots: &'a [Self]) -> Vec<Vec<&'a Self>> {
        let mut camps: Vec<Vec<&Self>> = Vec::new();
        for ballot in ballots {
            match camps.iter_mut().find(|camp| camp[0].key == ballot.key) {
                Some(camp) => camp.push(ballot),
                None => camps.push(vec![ballot]),
            }
        }
        camps.sort_by_key(|camp| std::cmp::Reverse(camp.len()));
        camps
    }
}

impl Vote<'_> {
    /// What follows once all that were asked have answered.
    pub fn next(mut self) -> Step {
        let (council, camps) = (self.council, Ballot::camps(self.ballots));
        let (leading, mut round) = (camps.first().map_or(&[][..], Vec::as_slice), council.round());
        // A quorum of half or less can be met twice over, and that is no agreement.
        if leading.len() >= self.quorum && camps.get(1).is_none_or(|second| second.len() < leading.len()) {
            return Step::Agreed;
        }
        let was_asked = |agent: &Name| {
            council.seats.iter().any(|seat| seat.round == council.round() && seat.ask.agents.contains(agent))
        };
        let is_swarm = council.circle.topology == Topology::Swarm;
        if round > 0 && is_swarm && !self.voters.iter().all(was_asked) {
            self.voters.retain(|agent| !was_asked(agent));
        } else if self.voters.is_empty()
            || (round > 0 && (round >= council.rounds() || self.voters.len() < self.quorum))
        {
            return Step::Split;
        } else {
            round += 1;
        }
        if is_swarm {
            // No more than could make a quorum, and those that already agree with the leader last.
            self.voters.sort_by_key(|agent| leading.iter().any(|ballot| ballot.agent == agent));
            self.voters.truncate(self.quorum.saturating_sub(leading.len()).max(1));
        }
        Step::Ask { round, agents: self.voters }
    }
}
