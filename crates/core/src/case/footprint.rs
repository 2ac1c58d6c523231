//! What a case says of who works with whom.

use super::{Case, World};
use crate::society::Footprint;

impl Case {
    pub fn footprint(&self, world: &World) -> Footprint {
        let mut footprint = Footprint { started_at: self.started_at, ..Footprint::default() };
        for done in self.contributions.iter().filter(|it| it.completed > 0 && self.system.is_none()) {
            let Some(binding) = world.definition.binding(&done.binding) else { continue };
            let marks = footprint.agents.entry(done.agent.clone()).or_default();
            let wrote =
                self.writers.iter().filter(|(_, writer)| writer.as_ref() == Some(&binding.name)).map(|it| &**it.0);
            marks.writes.extend(wrote.chain(world.definition.keys_written(binding)).map(str::to_owned));
            let read = binding.conditions().chain(world.definition.input_projection(binding)).chain(&binding.for_each);
            let read = read.flat_map(|jq| jq.reads()).filter_map(|path| path.root());
            marks.reads.extend(read.filter(|key| !marks.writes.contains(*key)).map(str::to_owned));
            marks.signals.extend(self.signals.iter().filter(|(agent, _)| *agent == done.agent).map(|it| it.1.clone()));
            marks.tasks.insert((self.definition.name.clone(), binding.name.clone()));
        }
        footprint
    }
}
