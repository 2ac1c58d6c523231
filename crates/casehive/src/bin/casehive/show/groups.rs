//! Groups, teams and messages, for a person to read.

use casehive_api::{ChannelMessage, GroupView, Page, TeamView};

use super::{BOLD, brief, facts, list as show_list, plain, styled_line, table, time, word};

/// The coordinator has a star.
fn members(group: &GroupView) -> String {
    let member = |name| format!("{name}{}", if group.coordinator.as_ref() == Some(name) { "*" } else { "" });
    group.members.iter().map(member).collect::<Vec<_>>().join(", ")
}

pub fn list(groups: &Page<GroupView>) {
    let rows = groups.items.iter().map(|it| {
        [
            it.name.to_string(),
            it.topology.to_string(),
            word(&it.state),
            it.self_determination.to_string(),
            brief(&members(it), 80),
        ]
    });
    show_list(
        ["NAME", "TOPOLOGY", "STATE", "FREEDOM", "MEMBERS"],
        rows,
        "there are no groups; declare one under `groups` in casehive.yaml",
    );
}

pub fn one(group: &GroupView) {
    styled_line(format_args!("{BOLD}{}{BOLD:#}  {}, {}\n", plain(&group.name), group.topology, word(&group.state)));
    let pheromones = group.pheromones.iter().map(|it| format!("{} {:.2} from {}", it.name, it.strength, it.depositors));
    facts(&[
        ("members", group.members.join(", ")),
        ("coordinator", group.coordinator.as_deref().unwrap_or_default().into()),
        ("provisioned", group.provisioned.join(", ")),
        ("parent", group.parent.as_deref().unwrap_or_default().into()),
        ("authority", word(&group.authority)),
        ("selfDetermination", group.self_determination.to_string()),
        ("communication", group.communication.iter().map(word).collect::<Vec<_>>().join(", ")),
        ("pheromones", brief(&pheromones.collect::<Vec<_>>().join(", "), 300)),
        (&word(&group.origin), time(group.formed_at)),
    ]);
    if !group.channels.is_empty() {
        let rows =
            group.channels.iter().map(|it| [it.id.to_string(), word(&it.kind), brief(&it.members.join(", "), 80)]);
        styled_line(format_args!("\n{}", table(["CHANNEL", "KIND", "MEMBERS"], rows)));
    }
}

pub fn teams(teams: &Page<TeamView>) {
    let rows = teams.items.iter().map(|TeamView { team, rounds, status }| {
        let relations = Vec::from_iter(team.relations.clone()).join(", ");
        [team.members.join(", "), format!("{:.2}", team.affinity), relations, rounds.to_string(), word(status)]
    });
    show_list(
        ["MEMBERS", "AFFINITY", "RELATIONS", "ROUNDS", "STATUS"],
        rows,
        "no agents outside a group work together often enough",
    );
}

pub fn messages(messages: &Page<ChannelMessage>) {
    let rows = messages.items.iter().map(|ChannelMessage { at, message: it, .. }| {
        let case =
            it.case_id.as_deref().map(|id| casehive_core::CaseId::from(id).short().to_owned()).unwrap_or_default();
        let to = it.to.as_deref().unwrap_or_default().into();
        [time(*at), it.channel.to_string(), case, it.from.to_string(), to, brief(&it.body.to_text(), 100)]
    });
    show_list(["AT", "CHANNEL", "CASE", "FROM", "TO", "BODY"], rows, "there are no messages");
}
