//! Following the files. Only what has changed in them is applied, so they do not undo what a group has decided.

use casehive_spec::{Charter, Name};

use super::Decider;
use crate::society::{Event, Group, Origin};

impl Decider<'_, '_> {
    pub(super) fn follow_files(&mut self) {
        let project = &self.world.current.project;
        for settings in &project.groups {
            let self_determination = settings.charter.self_determination.or(Some(project.society.self_determination()));
            let (name, charter) = (&settings.name, Charter { self_determination, ..settings.charter.clone() });
            match self.group(name) {
                Some(group) if group.charter.as_ref() == Some(&charter) => continue,
                Some(group) if group.is_open() => self.amend(&group, &charter),
                _ => self.form(name, &charter, Origin::Declared),
            }
            self.record(Event::GroupDeclared { group: name.clone(), charter: Some(charter) });
        }
        for group in self.society.groups.values().cloned().collect::<Vec<_>>() {
            if group.charter.is_some() && project.group(&group.name).is_none() {
                self.record(Event::GroupDeclared { group: group.name.clone(), charter: None });
                self.dissolve(&group.name);
            }
            let gone = group.members.iter().filter(|it| it.provisioned.is_none() && project.agent(&it.name).is_none());
            gone.filter(|_| group.is_open()).for_each(|member| self.leave(&group.name, &member.name));
        }
    }

    pub(super) fn form(&mut self, name: &Name, charter: &Charter, origin: Origin) {
        let Charter { topology, parent, self_determination, members, .. } = charter.clone();
        let self_determination = self_determination.unwrap_or(self.world.current.project.society.self_determination());
        self.record(Event::GroupFormed { group: name.clone(), topology, parent, self_determination, origin });
        members.iter().for_each(|member| self.join(name, member));
    }

    fn amend(&mut self, group: &Group, new: &Charter) {
        let (name, members) = (&group.name, group.names());
        let (topology, parent, self_determination) =
            (group.topology, group.parent.clone(), Some(group.self_determination));
        let old = group.charter.clone().unwrap_or(Charter {
            topology,
            members,
            coordinator: None,
            parent,
            self_determination,
        });
        if new.topology != old.topology {
            self.reshape(name, new.topology);
        }
        old.members.iter().filter(|member| !new.members.contains(member)).for_each(|member| self.leave(name, member));
        new.members.iter().filter(|member| !old.members.contains(member)).for_each(|member| self.join(name, member));
        if (&new.parent, new.self_determination) != (&old.parent, old.self_determination) {
            let changed = new.self_determination.filter(|_| new.self_determination != old.self_determination);
            let self_determination = changed.unwrap_or(group.self_determination);
            self.record(Event::GroupAmended { group: name.clone(), parent: new.parent.clone(), self_determination });
        }
    }
}
