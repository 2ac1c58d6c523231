//! The groups, each as a picture of its topology, and the teams that may become groups.

use std::f64::consts::TAU;

use casehive_api::{ChannelView, GroupView, ListGroups, ListMessages, ListTeams, Result, SetTopology, TeamView};
use casehive_core::society::GroupState;
use casehive_spec::{Name, Topology};
use maud::{Markup, html};

use super::Page;
use super::kit::*;

/// More members than this are counted, and not drawn.
const DRAWN_MAX: usize = 60;
/// With more, their names would print over each other, and they are numbered.
const NAMED_MAX: usize = 6;
const NAME_CHARS: usize = 18;
const CENTRE: (f64, f64) = (200.0, 120.0);

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let (groups, teams) = (visit.call(ListGroups {}).await?.items, visit.call(ListTeams {}).await?.items);
    let no_teams = empty(
        "No team is forming",
        html! { "Agents that are in no group, and keep working on the same cases, show here." },
    );
    let content = html! {
        (heading("Society", "Agents that work as one", html! {}))
        @if groups.is_empty() {
            (card("Groups", empty("There are no groups", html! { "Declare one under " code { "groups" } " in " code { "casehive.yaml" } ", or set " code { "society.promotion" } " to let teams become groups." })))
        }
        div.halves { @for it in &groups { (group(visit, it)) } }
        (card("Detected teams", table(&["Members", "Affinity", "Relations", "Rounds seen", "Status"], teams.iter().map(team), no_teams)))
    };
    Ok(Page("Society".into(), content))
}

fn names(members: &[Name]) -> Markup {
    html! { @for (n, member) in members.iter().enumerate() { @if n > 0 { ", " } (link("/agents", member)) } }
}

fn team(TeamView { team, rounds, status }: &TeamView) -> Markup {
    html! {
        tr {
            td.prose { (names(&team.members)) } td.number { (score(Some(team.affinity))) }
            td { (Vec::from_iter(team.relations.clone()).join(", ")) } td.number { (rounds) } td { (badge(status)) }
        }
    }
}

fn group(visit: &Visit, it: &GroupView) -> Markup {
    let channels = |name: &str, all: &[ChannelView]| {
        let may_read = visit.may::<ListMessages>();
        html! { @if !all.is_empty() { dt { (name) } dd { @for it in all { @if may_read { (link("/channels", &it.id)) } @else { (it.id) } " " } } } }
    };
    let change = |to: Topology| {
        let risk = it
            .needs_hive
            .as_ref()
            .filter(|_| to != Topology::Hive)
            .map(|why| format!(" Its cases may then fault: {}.", why.replace('`', "")));
        let question = format!("Make {} a {to}?{}", it.name, risk.unwrap_or_default());
        html! { button name="topology" value=(to) data-confirm=(question) disabled[to == it.topology] { (plain(&to.to_string())) } }
    };
    html! {
        section.card data-key=(it.name) {
            h2 { (it.name) " " (badge(&it.state)) }
            p.soft { (plain(&it.topology.to_string())) " · " (word(&it.origin)) " · self-determination " (it.self_determination) @if let Some(parent) = &it.parent { " · within " (parent) } }
            (picture(it))
            dl {
                @if let Some(coordinator) = &it.coordinator { dt { "Coordinator" } dd { (link("/agents", coordinator)) } }
                dt { "Members" }
                dd { @for (n, member) in ring(it).iter().enumerate() { span.pair { @if is_numbered(it) { span.soft { (n + 1) " " } } (link("/agents", member)) } " " } }
                (channels("Channels", &it.channels))
                (channels("Closed channels", &it.closed_channels))
                @if !it.pheromones.is_empty() {
                    dt { "Pheromones" } dd { @for pheromone in it.pheromones.iter().take(8) { (pheromone.name) " " span.soft { (score(Some(pheromone.strength))) } " " } }
                }
            }
            @if matches!(it.state, GroupState::Forming | GroupState::Active) {
                (visit.form::<SetTopology>(&it.name, "", Then::Say("Its topology is changed"), html! {
                    span.soft.middle { "Make it a" } @for to in [Topology::Hive, Topology::Swarm, Topology::Mesh, Topology::Many] { (change(to)) }
                }))
            }
            @if let Some(change) = &it.reshaped { p.soft { "It was a " (change.from) " until " (time(change.at)) ", and changed because " (prose(&change.reason)) "." } }
            @if let Some(why) = it.needs_hive.as_ref().filter(|_| it.topology != Topology::Hive) { (callout("warn", html! { "Its cases may fault: " (prose(why)) "." })) }
        }
    }
}

/// All but the coordinator.
fn ring(group: &GroupView) -> Vec<&Name> {
    group.members.iter().filter(|it| Some(*it) != group.coordinator.as_ref()).collect()
}

fn is_numbered(group: &GroupView) -> bool {
    ring(group).len() > NAMED_MAX || group.members.iter().any(|it| it.chars().count() > NAME_CHARS)
}

/// A hive has its coordinator in the middle, a swarm its trail; a mesh joins everybody, and many joins nobody.
fn picture(group: &GroupView) -> Markup {
    let ring: Vec<_> = ring(group).into_iter().take(DRAWN_MAX).collect();
    let size = (18.0 / ring.len() as f64).min(1.0);
    let angle = |n: usize| TAU * (n as f64 / ring.len() as f64 - if ring.len() == 2 { 0.5 } else { 0.25 });
    let place = |n: usize| ((CENTRE.0 + 125.0 * angle(n).cos()).round(), (CENTRE.1 + 78.0 * angle(n).sin()).round());
    let ends = |n: usize| match group.topology {
        Topology::Hive | Topology::Swarm => vec![CENTRE],
        Topology::Mesh => (0..n).map(place).collect(),
        Topology::Many => Vec::new(),
    };
    let cell = |name: &str, number: Option<usize>, (x, y): (f64, f64)| {
        html! {
            g.lead[number.is_none()] transform={ "translate(" (x) " " (y) ") scale(" (number.map_or(1.0, |_| size)) ")" } {
                title { (name) }
                path.cell d="M0 -16l14 8v16l-14 8l-14 -8v-16z" {}
                @if !is_numbered(group) { text.halo y=(if y < CENTRE.1 { -22 } else { 31 }) { (name) } }
                @else if let Some(number) = number { text y="5" { (number) } }
            }
        }
    };
    html! {
        svg.graph.group viewBox="0 0 400 240" role="img" aria-label={ "A " (group.topology) " of " (group.members.len()) } {
            @for n in 0..ring.len() { @for (x, y) in ends(n) { line.edge.faint[ring.len() > NAMED_MAX].dashed[group.topology == Topology::Swarm] x1=(place(n).0) y1=(place(n).1) x2=(x) y2=(y) {} } }
            @if group.topology == Topology::Swarm { circle.trail cx=(CENTRE.0) cy=(CENTRE.1) r="30" {} text.soft x=(CENTRE.0) y=(CENTRE.1 + 4.0) { "trail" } }
            @for (n, name) in ring.iter().enumerate() { (cell(name, Some(n + 1), place(n))) }
            @if let Some(coordinator) = &group.coordinator { (cell(coordinator, None, CENTRE)) }
            @if group.members.len() > ring.len() + usize::from(group.coordinator.is_some()) { text.soft x="350" y="234" { (group.members.len()) " in all" } }
        }
    }
}
