//! The groups, each as a picture of its topology, and the teams that may become groups.

use std::f64::consts::TAU;

use casehive_api::{GroupView, ListGroups, ListMessages, ListTeams, Result, SetTopology, TeamView};
use casehive_core::society::GroupState;
use casehive_spec::{Name, Topology};
use maud::{Markup, html};

use super::graph::fitted;
use super::parts::{badge, card, case_link, choices, empty, heading, link, plain, score, table, time, word};
use super::{Page, Visit};

/// More members than this are counted, and not drawn.
const DRAWN_MAX: usize = 12;
const CENTRE: (f64, f64) = (200.0, 120.0);

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let (groups, teams) = (visit.call(ListGroups {}).await?.items, visit.call(ListTeams {}).await?.items);
    let messages = match visit.text("channel") {
        Some(id) => {
            Some((id.clone(), visit.call(ListMessages { id, limit: Some(50), after: visit.text("after") }).await?))
        }
        None => None,
    };
    let no_teams = empty(
        "No team is forming",
        html! { "Agents that are in no group, and keep working on the same cases, show here." },
    );
    let content = html! {
        (heading("Society", "Agents that work as one", html! {}))
        @if let Some((channel, messages)) = messages {
            (card(html! { "Messages in " code { (channel) } }, html! {
                (table(&["At", "Case", "From", "To", "Body"], messages.items.iter().map(|it| html! {
                    tr { td { (time(it.at)) } td { @if let Some(case) = &it.message.case_id { (case_link(case)) } } td { (it.message.from) }
                        td { (it.message.to.as_deref().unwrap_or("everybody")) } td.mono.clip { (format!("{:.300}", it.message.body.to_text())) } }
                }), empty("Nothing has been said", html! {})))
                (visit.pager(messages.next.as_deref()))
            }))
        }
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
    let topology = it.topology.to_string();
    let body = html! {
        p.soft { (plain(&topology)) " · " (word(&it.origin)) " · self-determination " (it.self_determination) @if let Some(parent) = &it.parent { " · within " (parent) } }
        (picture(it))
        dl {
            dt { "Members" } dd { (names(&it.members)) }
            @if !it.channels.is_empty() {
                dt { "Channels" }
                dd { @for channel in &it.channels { @if visit.may::<ListMessages>() { a.mono href={ "?channel=" (&super::parts::url("", &channel.id)[1..]) } { (channel.id) } } @else { code { (channel.id) } } " " } }
            }
            @if !it.pheromones.is_empty() {
                dt { "Pheromones" } dd { @for pheromone in it.pheromones.iter().take(8) { (pheromone.name) " " span.soft { (score(Some(pheromone.strength))) } " " } }
            }
        }
        @if matches!(it.state, GroupState::Forming | GroupState::Active) {
            (visit.form::<SetTopology>(&it.name, None, html! {
                label { "Topology" select name="topology" { (choices(["hive", "swarm", "mesh", "many"], Some(&topology), plain)) } }
                button { "Change" }
            }))
        }
    };
    card(html! { (it.name) " " (badge(&it.state)) }, body)
}

/// A hive has its coordinator in the middle, a swarm its trail; a mesh joins everybody, and many joins nobody.
fn picture(group: &GroupView) -> Markup {
    let ring: Vec<_> =
        group.members.iter().filter(|it| Some(*it) != group.coordinator.as_ref()).take(DRAWN_MAX).collect();
    let angle = |n: usize| TAU * (n as f64 / ring.len() as f64 - if ring.len() == 2 { 0.5 } else { 0.25 });
    let place = |n: usize| ((CENTRE.0 + 125.0 * angle(n).cos()).round(), (CENTRE.1 + 78.0 * angle(n).sin()).round());
    let ends = |n: usize| match group.topology {
        Topology::Hive | Topology::Swarm => vec![CENTRE],
        Topology::Mesh => (0..n).map(place).collect(),
        Topology::Many => Vec::new(),
    };
    let cell = |name: &str, (x, y): (f64, f64), class: &str| {
        html! {
            g.(class) transform={ "translate(" (x) " " (y) ")" } {
                path.cell d="M0 -16l14 8v16l-14 8l-14 -8v-16z" {}
                text y=(if y < CENTRE.1 { -22 } else { 31 }) { (fitted(name)) }
            }
        }
    };
    html! {
        svg.graph.group viewBox="0 0 400 240" role="img" aria-label={ "A " (group.topology) " of " (group.members.len()) } {
            @for n in 0..ring.len() { @for (x, y) in ends(n) { line.edge.dashed[group.topology == Topology::Swarm] x1=(place(n).0) y1=(place(n).1) x2=(x) y2=(y) {} } }
            @if group.topology == Topology::Swarm { circle.trail cx=(CENTRE.0) cy=(CENTRE.1) r="30" {} text.soft x=(CENTRE.0) y=(CENTRE.1 + 4.0) { "trail" } }
            @for (n, name) in ring.iter().enumerate() { (cell(name, place(n), "member")) }
            @if let Some(coordinator) = &group.coordinator { (cell(coordinator, CENTRE, "lead")) }
            @if group.members.len() > DRAWN_MAX + 1 { text.soft x="350" y="234" { (group.members.len()) " in all" } }
        }
    }
}
