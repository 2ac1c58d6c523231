//! How many attempts each agent got as a batch went on, so that traffic can be seen to move.

use std::collections::BTreeMap;

use casehive_api::AgentView;
use casehive_core::counter::Record;
use casehive_spec::Name;

use super::{agents, ragged_table};

const COLUMNS_MAX: usize = 8;
const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The batch's length is not known ahead, so columns are merged in pairs whenever there are too many.
pub struct Traffic {
    lines_a_column: usize,
    last_line: usize,
    attempts: BTreeMap<Name, [u64; COLUMNS_MAX]>,
}

impl Default for Traffic {
    fn default() -> Self {
        Self { lines_a_column: 25, last_line: 0, attempts: BTreeMap::new() }
    }
}

impl Traffic {
    pub fn add(&mut self, line: usize, records: &[Record]) {
        while line > self.lines_a_column * COLUMNS_MAX {
            self.lines_a_column *= 2;
            for counts in self.attempts.values_mut() {
                *counts = std::array::from_fn(|column| counts.iter().skip(2 * column).take(2).sum());
            }
        }
        self.last_line = line;
        for it in records {
            self.attempts.entry(it.name.clone()).or_default()[(line - 1) / self.lines_a_column] +=
                it.completed + it.declined + it.failed + it.expired;
        }
    }

    /// Shows the agents that have a rival, with their health as it now is. None if there are no such agents.
    pub fn table(&self, all: &[AgentView]) -> Option<String> {
        let offers = |agent: &AgentView, capability: &Name| agent.capabilities.iter().any(|it| it.name == *capability);
        let has_rival = |agent: &&AgentView| {
            agent.capabilities.iter().any(|it| all.iter().filter(|other| offers(other, &it.name)).count() > 1)
        };
        let rivals: Vec<_> = all
            .iter()
            .filter(has_rival)
            .filter_map(|agent| Some((agent, self.attempts.get(&agent.record.name)?)))
            .collect();
        let (most, columns) =
            (*rivals.iter().flat_map(|(_, counts)| *counts).max()?, self.last_line.div_ceil(self.lines_a_column));
        let spans = (0..columns).map(|column| {
            format!("{}-{}", column * self.lines_a_column + 1, ((column + 1) * self.lines_a_column).min(self.last_line))
        });
        let header = ["ATTEMPTS BY LINE".into()].into_iter().chain(spans).chain(["HEALTH NOW".into()]);
        let rows = rivals.iter().map(|(agent, counts)| {
            let cells = counts[..columns]
                .iter()
                .map(|count| format!("{} {count}", BARS[(count * 8).div_ceil(most.max(1)) as usize]));
            [agent.record.name.to_string()].into_iter().chain(cells).chain([agents::healths(agent)]).collect()
        });
        Some(ragged_table(header.collect(), rows))
    }
}
