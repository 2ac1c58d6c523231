//! Following the files. Only what has changed in them is applied, so they do not undo what a group has decided.

use casehive_spec::{Charter, GroupSettings, Name, Project};

use super::Decider;
use crate::society::{Event, Group, Origin, Society};

impl Society {
    /// Whether it has taken in all that these files say of groups.
    pub fn follows(&self, project: &Project) -> bool {
        let has_charter = |settings: &GroupSettings| {
            self.groups.get(&settings.name).is_some_and(|group| group.charter == Some(charter(settings, project)))
        };
        let is_outdated =
            |group: &Group| is_undeclared(group, project) || lost_members(group, project).next().is_some();
        project.groups.iter().all(has_charter) && !self.groups.values().any(is_outdated)
    }
}

fn charter(settings: &GroupSettings, project: &Project) -> Charter {
    let self_determination = settings.charter.self_determination.or(Some(project.society.self_determination()));
    Charter { self_determination, ..settings.charter.clone() }
}

fn is_undeclared(group: &Group, project: &Project) -> bool {
    group.charter.is_some() && project.group(&group.name).is_none()
}

fn lost_members<'a>(group: &'a Group, project: &'a Project) -> impl Iterator<Item = &'a Name> {
    let declared = group.members.iter().filter(|member| group.is_open() && member.provisioned.is_none());
    declared.map(|member| &member.name).filter(|name| project.agent(name).is_none())
}

impl Decider<'_, '_> {
    pub(super) fn follow_files(&mut self) {
        let project = &self.world.current.project;
        for settings in &project.groups {
            let name = &settings.name;
            let charter = charter(settings, project);
            match self.group(name) {
                Some(group) if group.charter.as_ref() == Some(&charter) => continue,
                Some(group) if group.is_open() => self.amend(&group, &charter),
                _ => self.form(name, &charter, Origin::Declared),
            }
            self.record(Event::GroupDeclared { group: name.clone(), charter: Some(charter) });
        }
        for group in self.society.groups.values().cloned().collect::<Vec<_>>() {
            if is_undeclared(&group, project) {
                self.record(Event::GroupDeclared { group: group.name.clone(), charter: None });
                self.dissolve(&group.name);
            }
            for member in lost_members(&group, project) {
                self.leave(&group.name, member);
            }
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
            self.reshape(name, new.topology, None);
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
