//! How each agent is doing, and where the work goes.

use std::collections::BTreeMap;

use casehive_api::{
    AgentView, CapabilityView, GetAgent, GetTraffic, ListAgents, PauseAgent, Result, ResumeAgent, Traffic, TrafficStep,
};
use maud::{Markup, html};

use super::chart::{self, Axes, Series};
use super::parts::{badge, card, empty, figure, heading, link, score, span, table, time, tone};
use super::{Page, Visit};

const WINDOWS: [&str; 5] = ["2m", "10m", "1h", "1d", "7d"];

pub(super) async fn all(visit: &Visit) -> Result<Page> {
    let (agents, traffic) =
        (visit.call(ListAgents {}).await?.items, visit.call(GetTraffic { window: visit.value("window")? }).await?);
    let row = |(agent, it): (&AgentView, &CapabilityView)| {
        html! {
            tr {
                th scope="row" { (link("/agents", &agent.id)) }
                td { (it.name) }
                td { (health(agent, it)) }
                td.number { (score(Some(it.standing.trust))) }
                td.wide { (chart::meter(it.standing.trust, None, tone(&it.standing.health))) }
                td.number { (agent.record.completed) }
                td.number { (agent.record.failed + agent.record.expired + agent.record.declined) }
                td.number { (agent.in_flight) " of " (agent.max_concurrent) }
            }
        }
    };
    let rows = agents.iter().flat_map(|agent| agent.capabilities.iter().map(move |it| (agent, it))).map(row);
    let none = empty(
        "There are no agents",
        html! { "Add one under " code { "agents" } " in " code { "casehive.yaml" } ", and run " code { "casehive apply" } "." },
    );
    let content = html! {
        (heading("Agents", "Who does the work, and how well", visit.windows(&WINDOWS, &traffic.window.to_string())))
        div.halves { @for (capability, names) in rivals(&agents) { (shares(capability, &names, &traffic)) } }
        (card("All agents", table(&["Agent", "Capability", "Health", "Trust", "From 0 to 1", "Completed", "Setbacks", "In flight"], rows, none)))
    };
    Ok(Page("Agents".into(), content))
}

pub(super) async fn one(visit: &Visit) -> Result<Page> {
    let (agent, agents) =
        (visit.call(GetAgent { name: visit.id.clone() }).await?, visit.call(ListAgents {}).await?.items);
    let (traffic, record) = (visit.call(GetTraffic { window: visit.value("window")? }).await?, &agent.record);
    let about = html! { (agent.description.as_deref().unwrap_or("An agent")) " · " code { (agent.kind) } @for group in &agent.groups { " · in " a href="/society" { (group) } } };
    let actions = html! {
        (visit.windows(&WINDOWS, &traffic.window.to_string()))
        @if agent.paused { (visit.button::<ResumeAgent>(&agent.id, "Resume", None)) } @else { (visit.button::<PauseAgent>(&agent.id, "Pause", None)) }
    };
    let row = |it: &CapabilityView| {
        html! {
            tr {
                th scope="row" { (it.name) }
                td { (health(&agent, it)) }
                td.number { (score(Some(it.standing.trust))) }
                td.number { (it.standing.violations.latency) " of " (it.standing.observations.latency) }
                td.number { (it.standing.violations.attestation_rate) " of " (it.standing.observations.attestation_rate) }
                td { (it.standing.declined_domains.join(", ")) }
            }
        }
    };
    let content = html! {
        (heading(&*record.name, about, actions))
        div.figures {
            (figure("Completed", record.completed, "In 30 days"))
            (figure("Setbacks", record.failed + record.expired + record.declined, format!("{} failed, {} expired, {} declined", record.failed, record.expired, record.declined)))
            (figure("In flight", agent.in_flight, format!("Of at most {}", agent.max_concurrent)))
            (figure("Cost", record.usage.cost, format!("{} tokens", record.usage.tokens.input + record.usage.tokens.output)))
        }
        div.halves {
            (card("Latency", latency(&agent, &traffic)))
            @for (capability, names) in rivals(&agents) { @if names.contains(&&*record.name) { (shares(capability, &names, &traffic)) } }
        }
        (card("Contracts", table(&["Capability", "Health", "Trust", "Slow, lately", "Not completed, lately", "Keeps declining"], agent.capabilities.iter().map(row), html! {})))
    };
    Ok(Page(record.name.to_string(), content))
}

fn health(agent: &AgentView, capability: &CapabilityView) -> Markup {
    badge(&if agent.paused { "PAUSED" } else { &capability.standing.health })
}

/// The capabilities that several agents offer, and who those are.
fn rivals(agents: &[AgentView]) -> BTreeMap<&str, Vec<&str>> {
    let mut rivals = BTreeMap::<_, Vec<_>>::new();
    for agent in agents {
        agent.capabilities.iter().for_each(|it| rivals.entry(&*it.name).or_default().push(&*agent.record.name));
    }
    rivals.retain(|_, names| names.len() > 1);
    rivals
}

/// From the first step that has any traffic.
fn steps(traffic: &Traffic) -> &[TrafficStep] {
    &traffic.steps[traffic
        .steps
        .iter()
        .position(|it| !it.agents.is_empty())
        .unwrap_or(0)
        .min(traffic.steps.len().saturating_sub(12))..]
}

fn ends(traffic: &Traffic) -> [Markup; 2] {
    [html! { @if let Some(first) = steps(traffic).first() { (time(first.at)) } }, html! { "now" }]
}

fn no_attempts() -> Markup {
    empty("No attempts in this window", html! { a href="/cases" { "Start a case" } ", or choose a longer window." })
}

fn shares(capability: &str, names: &[&str], traffic: &Traffic) -> Markup {
    let amounts =
        |step: &TrafficStep| names.iter().map(|name| step.agents.get(*name).map_or(0, |it| it.attempts)).collect();
    let steps: Vec<Vec<u64>> = steps(traffic).iter().map(amounts).collect();
    let axes = Axes {
        about: "Each agent's share of the attempts over time",
        heights: ["100%", "50%", "0"].map(Into::into),
        ends: ends(traffic),
    };
    let has_any = steps.iter().flatten().any(|amount| *amount > 0);
    card(
        html! { "Share of " code { (capability) } },
        if has_any { chart::shares(&axes, names, &steps) } else { no_attempts() },
    )
}

fn latency(agent: &AgentView, traffic: &Traffic) -> Markup {
    let steps = steps(traffic);
    let mean = |(n, step): (usize, &TrafficStep)| {
        Some((n as f64 / (steps.len() - 1) as f64, step.agents.get(&agent.record.name)?.mean_ms))
    };
    let means: Vec<_> = steps.iter().enumerate().filter_map(mean).collect();
    let hints = agent
        .capabilities
        .iter()
        .filter_map(|it| Some((format!("Its hint for {}", it.name), it.latency_hint_ms? as f64)));
    let most = means.iter().map(|it| it.1).chain(hints.clone().map(|it| it.1)).fold(1.0, f64::max) * 1.1;
    let unit = 10f64.powf(most.log10().floor());
    let top = (most / unit).ceil() * unit;
    let mut series = vec![Series {
        name: "Mean of its attempts".into(),
        points: means.iter().map(|(x, millis)| (*x, millis / top)).collect(),
    }];
    series.extend(hints.map(|(name, hint)| Series { name, points: vec![(0.0, hint / top), (1.0, hint / top)] }));
    let axes = Axes {
        about: "Its latency over time, against its hint",
        heights: [span(top), span(top / 2.0), "0".into()],
        ends: ends(traffic),
    };
    if means.is_empty() { no_attempts() } else { chart::lines(&axes, &series) }
}
