//! How each agent is doing, and where the work goes.

use std::collections::BTreeMap;

use casehive_api::{
    AgentView, Attempts, CapabilityView, GetAgent, GetTraffic, ListAgents, PauseAgent, Result, ResumeAgent, Traffic,
    TrafficStep,
};
use casehive_core::routing::Value;
use maud::{Markup, html};

use super::Page;
use super::kit::chart::{Axes, Series};
use super::kit::*;

const WINDOWS: [&str; 5] = ["2m", "10m", "1h", "1d", "7d"];
const WORST_FIRST: [&str; 5] = ["DEGRADED", "BEHAVIORAL_VIOLATION", "UNAVAILABLE", "PAUSED", "READY"];
const CHARTS_MAX: usize = 6;

fn health<'a>(agent: &AgentView, capability: &'a CapabilityView) -> &'a str {
    if agent.paused { "PAUSED" } else { &capability.standing.health }
}

/// Each with its worst health.
pub(super) fn unwell_first(agents: &[AgentView]) -> Vec<(&AgentView, &str)> {
    let rank = |health: &&str| WORST_FIRST.iter().position(|it| it == health);
    let mut all: Vec<_> = agents
        .iter()
        .map(|agent| (agent, agent.capabilities.iter().map(|it| health(agent, it)).min_by_key(rank).unwrap_or("READY")))
        .collect();
    all.sort_by_key(|(_, health)| rank(health));
    all
}

pub(super) async fn all(visit: &Visit) -> Result<Page> {
    let mut agents = visit.call(ListAgents {}).await?.items;
    let traffic = visit.call(GetTraffic { window: visit.value("window")? }).await?;
    let wanted = visit.text("q").map(|it| it.to_lowercase());
    let is_wanted = |name: &str| wanted.as_ref().is_none_or(|wanted| name.to_lowercase().contains(wanted));
    let charts: Vec<_> = rivals(&agents)
        .into_iter()
        .filter(|(name, all)| is_wanted(name) || all.iter().any(|it| is_wanted(&it.id)))
        .filter_map(|(name, all)| shares(name, &all, &traffic, None))
        .take(CHARTS_MAX)
        .collect();
    agents.retain(|agent| is_wanted(&agent.id) || agent.capabilities.iter().any(|it| is_wanted(&it.name)));
    let row = |(agent, it): (&AgentView, &CapabilityView)| {
        html! {
            tr data-key={ (agent.id) " " (it.name) } {
                th scope="row" { (link("/agents", &agent.id)) }
                td { (it.name) }
                td { (badge(&health(agent, it))) }
                td.number { (score(Some(it.standing.trust))) }
                (counts(agent, it))
                td.number { (agent.in_flight) " of " (agent.max_concurrent) }
            }
        }
    };
    let rows =
        unwell_first(&agents).into_iter().flat_map(|(agent, _)| agent.capabilities.iter().map(move |it| (agent, it)));
    let none = match wanted {
        Some(_) => empty("No agent matches", html! { a href="/agents" { "Clear the filter" } }),
        None => {
            empty("There are no agents", prose("Add one under `agents` in `casehive.yaml`, and run `casehive apply`."))
        }
    };
    let content = html! {
        (heading("Agents", "Who does the work, and how well. The unwell come first", visit.tabs("window", &WINDOWS, &traffic.window.to_string())))
        (card("All agents", html! {
            form.row role="search" { label.grow { "Name or capability" input type="search" name="q" value=[visit.text("q")]; } button { "Filter" } }
            (table(&["Agent", "Capability", "Health", "Trust", "Completed", "Setbacks", "In flight"], rows.map(row), none))
        }))
        div.halves { @for chart in charts { (chart) } }
    };
    Ok(Page("Agents".into(), content))
}

fn counts(agent: &AgentView, it: &CapabilityView) -> Markup {
    html! {
        td.number { @if it.completed > 0 { (cases_link(&[("worker", &agent.record.name)], it.completed)) } @else { "0" } }
        td.number { @if it.setbacks > 0 { (cases_link(&[("agent", &agent.id)], it.setbacks)) } @else { "0" } }
    }
}

pub(super) async fn one(visit: &Visit) -> Result<Page> {
    let (agent, agents) = (visit.call(GetAgent { name: visit.id() }).await?, visit.call(ListAgents {}).await?.items);
    let (traffic, record) = (visit.call(GetTraffic { window: visit.value("window")? }).await?, &agent.record);
    let about = html! { (agent.description.as_deref().unwrap_or("An agent")) " · " code { (agent.kind) } @for group in &agent.groups { " · in " a href="/society" { (group) } } };
    let row = |it: &CapabilityView| {
        let (violated, observed) = (it.standing.violations, it.standing.observations);
        html! {
            tr data-key=(it.name) {
                th scope="row" { (it.name) }
                td { (badge(&health(&agent, it))) }
                td.number { (score(Some(it.standing.trust))) }
                (counts(&agent, it))
                td.number { (violated.latency) " of " (observed.latency) }
                td.number { (violated.attestation_rate) " of " (observed.attestation_rate) }
                td { (it.standing.declined_domains.join(", ")) }
            }
        }
    };
    let (worked, columns) = (
        [("worker", &*record.name)],
        [
            "Capability",
            "Health",
            "Trust",
            "Completed",
            "Setbacks",
            "Slow, lately",
            "Not done, lately",
            "Keeps declining",
        ],
    );
    let content = html! {
        (heading(&*agent.id, about, html! {}))
        div.row.filters data-key="bar" {
            (visit.tabs("window", &WINDOWS, &traffic.window.to_string()))
            div.row { (visit.button::<PauseAgent>(&agent.id, "Pause", "Paused", !agent.paused)) (visit.button::<ResumeAgent>(&agent.id, "Resume", "Resumed", agent.paused)) }
        }
        div.figures {
            (figure("Completed", cases_link(&worked, record.completed), "In 30 days"))
            (figure("Setbacks", cases_link(&[("agent", &agent.id)], record.setbacks()), format!("{} failed, {} expired, {} declined", record.failed, record.expired, record.declined)))
            (figure("In flight", agent.in_flight, format!("Of at most {}", agent.max_concurrent)))
            (figure("Cost", cases_link(&worked, money(record.usage.cost)), format!("{} tokens", record.usage.tokens.input + record.usage.tokens.output)))
        }
        (card("Capabilities", table(&columns, agent.capabilities.iter().map(row), html! {})))
        div.halves {
            (card("Latency", latency(&agent, &traffic)))
            @for (name, all) in rivals(&agents) { @if all.iter().any(|it| it.id == agent.id) { (shares(name, &all, &traffic, Some(&agent.id)).unwrap_or_default()) } }
            @for it in &agent.capabilities { @if let Some(value) = &it.value { (worth(&it.name, value)) } }
        }
    };
    Ok(Page(record.name.to_string(), content))
}

fn worth(capability: &str, value: &Value) -> Markup {
    let learnt = [&value.overall].into_iter().chain(&value.domains).map(|it| html! {
        tr { th scope="row" { (it.domain.as_deref().unwrap_or("All")) } td.number { (it.answers) } td.number { (score(Some(it.chance))) } td.number { (it.cost.map_or("unknown".into(), money)) } }
    });
    let forecasts = value.forecasts.iter().map(|it| html! {
        tr aria-current=[(it.worth == value.worth).then_some("true")] {
            th scope="row" { (it.worth) } td.number { (format!("{:.0}%", 100.0 * it.share)) } td.number { (score(Some(it.chance))) } td.number { (money(it.cost)) }
        }
    });
    html! {
        (card(&format!("Its first tries at `{capability}`"), table(&["Domain", "Answers", "Right", "Cost"], learnt, html! {})))
        (card(&format!("What each worth of `{capability}` would buy"), table(&["Worth", "Tasks to this agent", "Right", "Cost of a task"], forecasts, html! {})))
    }
}

/// The capabilities that several agents offer, and who those are.
fn rivals(agents: &[AgentView]) -> BTreeMap<&str, Vec<&AgentView>> {
    let mut rivals = BTreeMap::<_, Vec<_>>::new();
    for agent in agents {
        agent.capabilities.iter().for_each(|it| rivals.entry(&*it.name).or_default().push(agent));
    }
    rivals.retain(|_, all| all.len() > 1);
    rivals
}

/// From the first step that has any traffic.
fn steps(Traffic { steps, .. }: &Traffic) -> &[TrafficStep] {
    let first = steps.iter().position(|it| !it.agents.is_empty()).unwrap_or(0);
    &steps[first.min(steps.len().saturating_sub(12))..]
}

fn attempts<'a>(agent: &AgentView, step: &'a TrafficStep) -> Option<&'a Attempts> {
    step.agents.get(&agent.id).or(step.agents.get(&agent.record.name))
}

fn ends(traffic: &Traffic) -> [Markup; 2] {
    [html! { @if let Some(first) = steps(traffic).first() { (time(first.at)) } }, html! { "now" }]
}

/// None if there were no attempts.
fn shares(capability: &str, agents: &[&AgentView], traffic: &Traffic, subject: Option<&str>) -> Option<Markup> {
    let amount =
        |agent, step| attempts(agent, step).and_then(|it| it.capabilities.get(capability)).map_or(0.0, |it| *it as f64);
    let all = agents
        .iter()
        .map(|agent| (agent.id.to_string(), steps(traffic).iter().map(|step| amount(agent, step)).collect()));
    let all: Vec<chart::Amounts> = all.collect();
    let axes = Axes {
        about: "Each agent's share of the attempts over time",
        heights: ["100%", "50%", "0"].map(Into::into),
        ends: ends(traffic),
    };
    let has_any = all.iter().flat_map(|it| &it.1).any(|amount| *amount > 0.0);
    has_any.then(|| card(&format!("Share of `{capability}`"), chart::bars(&axes, all, None, subject)))
}

fn latency(agent: &AgentView, traffic: &Traffic) -> Markup {
    let steps = steps(traffic);
    let mean =
        |(n, step): (usize, &TrafficStep)| Some((n as f64 / (steps.len() - 1) as f64, attempts(agent, step)?.mean_ms));
    let means: Vec<_> = steps.iter().enumerate().filter_map(mean).collect();
    if means.is_empty() {
        return empty("No attempts in this window", "Choose a longer one.");
    }
    let hints = agent
        .capabilities
        .iter()
        .filter_map(|it| Some((format!("Its hint for {}", it.name), it.latency_hint_ms? as f64)));
    let top = chart::ceiling(means.iter().map(|it| it.1).chain(hints.clone().map(|it| it.1)).fold(1.0, f64::max) * 1.1);
    let points = means.iter().map(|(x, millis)| (*x, millis / top)).collect();
    let mut series = vec![Series { name: "Mean of its attempts".into(), points }];
    series.extend(hints.map(|(name, hint)| Series { name, points: vec![(0.0, hint / top), (1.0, hint / top)] }));
    let axes = Axes {
        about: "Its latency over time, against its hint",
        heights: [span(top), span(top / 2.0), "0".into()],
        ends: ends(traffic),
    };
    chart::lines(&axes, &series)
}
