//! Bringing up members when a group needs them, and retiring them when it does not.

use std::collections::BTreeSet;

use casehive_expr::{Json, Object};
use casehive_spec::{Body, DefinitionId, Interval, Name, Provision};
use serde_json::json;

use super::Decider;
use crate::society::trail::NEED_CAPACITY;
use crate::society::{Event, Group, Trail, TrailCommand};
use crate::system_case::Principal;
use crate::system_case::SystemCase;
use crate::{CaseId, CaseResult};

impl<'a> Decider<'a, '_> {
    fn terms(&self, group: &str) -> Option<&'a Provision> {
        self.world.current.project.group(group)?.provision.as_ref()
    }

    /// What a new member is to offer: all that the present ones do.
    fn capabilities(&self, group: &Group) -> Vec<Name> {
        let agents = group.members.iter().filter_map(|member| self.world.current.project.agent(&member.name));
        let offered = agents.flat_map(|agent| &agent.capabilities).map(|offered| offered.name().clone());
        let own = self.terms(&group.name).into_iter().flat_map(|it| [Some(&it.capability), it.retire.as_ref()]);
        let own: Vec<_> = own.flatten().collect();
        offered.filter(|name| !own.contains(&name)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn run(&mut self, capability: &Name, group: &Group, member: &Name) -> CaseId {
        let input = json!({"group": group.name, "member": member, "capabilities": self.capabilities(group), "url": self.world.url});
        let system_case = SystemCase {
            principal: Principal::Society,
            definition: DefinitionId::one_task(capability),
            revision: self.world.current_number,
            context: Object::default().with("input", Json::from(input)),
        };
        let version = self.society.version.to_string();
        system_case.start(self.society, &[&group.name, &version])
    }

    /// A request counts against `max` from the moment that it is made.
    pub(super) fn provision(&mut self, name: &Name) {
        let Some((group, terms)) = self.group(name).filter(Group::is_open).zip(self.terms(name)) else { return };
        let held =
            group.provisioning.len() + group.members.iter().filter(|member| member.provisioned.is_some()).count();
        let cooldown = terms.cooldown.unwrap_or(Interval::seconds(60)).0;
        if held >= terms.max.unwrap_or(3) || group.last_request.is_some_and(|at| self.society.now.since(at) < cooldown)
        {
            return;
        }
        // A name is never used twice, so a retired member that lingers cannot pass for a new one.
        let mut names = (self.society.version..).map(|number| Name::from(&*format!("{name}-{number}")));
        let agent = names.find(|name| self.world.current.agents().all(|it| it.name != *name)).unwrap_or_default();
        let case_id = self.run(&terms.capability, &group, &agent);
        self.record(Event::ProvisionRequested { group: name.clone(), agent, case_id });
        self.society.send::<Trail>(name, &TrailCommand::UseUp { group: name.clone(), name: NEED_CAPACITY.into() });
    }

    pub(super) fn provisioned(&mut self, case_id: CaseId, result: CaseResult) {
        let asked = self.society.groups.values().find_map(|group| {
            let (_, agent) = group.provisioning.iter().find(|(case, _)| *case == case_id)?;
            Some((group.clone(), agent.clone()))
        });
        let Some((group, suggested)) = asked else { return };
        let name = group.name.clone();
        let newcomer = result.and_then(|context| {
            let unfit =
                || format!("its `member` must be `{suggested}`, or a declared remote agent that is no member yet");
            self.newcomer(&group, &context["output"], &suggested).ok_or_else(unfit)
        });
        match newcomer {
            Err(reason) => self.record(Event::ProvisionFailed { group: name, case_id, reason }),
            Ok(agent) => {
                let provisioned = Some(self.capabilities(&group));
                self.record(Event::ProvisionCompleted { group: name.clone(), case_id });
                self.record(Event::MemberJoined { group: name.clone(), agent: agent.clone(), provisioned });
                if !group.is_open() {
                    self.retire(&name, &agent);
                }
            }
        }
    }

    /// The output may name a remote agent that the project declares, in place of the suggested name.
    fn newcomer(&self, group: &Group, output: &Json, suggested: &Name) -> Option<Name> {
        let Some(named) = output["member"].as_str().filter(|named| **named != **suggested) else {
            return Some(suggested.clone());
        };
        let agent = self.world.current.project.agent(named)?;
        (matches!(agent.body(), Body::Remote) && group.member(named).is_none()).then(|| agent.name.clone())
    }

    /// Does nothing to a member that was not provisioned.
    pub(super) fn retire(&mut self, name: &Name, agent: &Name) {
        let is_provisioned = |group: &Group| group.member(agent).is_some_and(|member| member.provisioned.is_some());
        let Some(group) = self.group(name).filter(is_provisioned) else { return };
        self.record(Event::MemberLeft { group: name.clone(), agent: agent.clone() });
        if let Some(capability) = self.terms(name).and_then(|terms| terms.retire.as_ref()) {
            self.run(capability, &group, agent);
        }
    }
}
