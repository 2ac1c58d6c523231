//! Is it healthy, and what needs me?

use casehive_api::{
    GetEvolution, GetHealth, GetHealthHistory, GetReadiness, HealthPoint, ListAgents, ListInbox, Result,
};
use casehive_core::health::{Assessment, Point, Position};
use casehive_engine::{Host, System};
use casehive_spec::areas;
use maud::{Markup, html};

use super::chart::{self, Axes, Series};
use super::parts::{badge, card, empty, figure, heading, link, plain, score, table, time, tone, url, word};
use super::{Page, Visit, evolution};

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let (health, readiness) = (visit.call(GetHealth::default()).await?, visit.call(GetReadiness::default()).await?);
    let history = visit.call(GetHealthHistory { window: visit.value("window")?, limit: Some(240) }).await?.items;
    let (breaker, inbox) = (
        visit.call(GetEvolution {}).await?.breaker,
        visit.call(ListInbox { limit: Some(4), ..ListInbox::default() }).await?,
    );
    let agents = visit.call(ListAgents {}).await?.items;
    let ailing: Vec<_> = agents
        .iter()
        .filter_map(|agent| Some((agent, agent.capabilities.iter().find(|it| it.standing.health != "READY")?)))
        .collect();
    let level = readiness.project_level;
    let quality = health.area(areas::QUALITY);
    let wrong = quality.filter(|it| it.position != Position::Ahead).and_then(|it| it.blame.first());
    let content = html! {
            (heading("Overview", html! { "How the project is doing, over the last " (health.window) }, html! {}))
            div.figures {
                (figure("Health", score(health.score), "All areas with data, weighted"))
                (figure("Results", score(health.result_score), "What the breaker goes by"))
                @if let Some(quality) = quality { (figure("Quality", score(quality.measured()), &format!("The mean of {} scores", quality.samples))) }
                (figure("Readiness", html! { a href="/readiness" { (level.short()) } }, plain(&level.as_str()[3..])))
                (evolution::breaker(&breaker, health.result_score.is_some()))
            }
            div.split {
                section.card {
                    div.heading { h2 { "Health over time" } (visit.windows(&["1h", "1d", "7d"], visit.text("window").as_deref().unwrap_or("7d"))) }
                    (over_time(&history))
                }
                (card("Needs you", html! {
    @if inbox.items.is_empty() && ailing.is_empty() && wrong.is_none() {
                        (empty("Nothing does", html! { "Approvals, questions and agents in trouble show here." }))
                    } @else {
                        ul.list {
                            @if let Some(blame) = wrong { li { a href="/cases?area=quality" { (blame) } } }
                            @for (agent, capability) in ailing.iter().take(4) { li { (link("/agents", &agent.id)) (badge(&capability.standing.health)) } }
                            @for entry in &inbox.items { li { a href={ "/inbox#" (url("entry", &entry.id)) } { (entry.question.title) } (time(entry.question.opened_at)) } }
                            @if inbox.next.is_some() { li { a href="/inbox" { "More in the inbox" } } }
                        }
                    }
                }))
            }
            (card("Areas", table(&["Area", "Score", "95% interval", "Samples", "Position", "Most to blame"], health.areas.iter().map(area), html! {})))
        };
    Ok(Page("Overview".into(), content))
}

fn over_time(history: &[HealthPoint]) -> Markup {
    let (Some(first), end) = (history.first(), System.now()) else {
        return empty(
            "No history yet",
            html! { a href="/cases" { "Start a case" } ". A point is kept at each tick that changes a score." },
        );
    };
    let series = |name: &str, of: fn(&Point) -> Option<f64>| {
        let points = history.iter().map(|it| (it.at, &it.scores)).chain(history.last().map(|it| (end, &it.scores)));
        let across =
            |at: casehive_core::Time| at.since(first.at).as_secs_f64() / end.since(first.at).as_secs_f64().max(0.001);
        Series {
            name: name.into(),
            points: points.filter_map(|(at, scores)| Some((across(at), of(scores)?))).collect(),
        }
    };
    let axes = Axes {
        about: "The health and result scores over time",
        heights: chart::scores(),
        ends: [time(first.at), html! { "now" }],
    };
    chart::lines(
        &axes,
        &[
            series("Health", |it| it.score),
            series("Results", |it| it.result_score),
            series("Execution", |it| it.areas.get("execution").copied()),
        ],
    )
}

fn area(it: &Assessment) -> Markup {
    html! {
        tr {
            th scope="row" { (plain(&it.id)) }
            td.number { (score(it.measured())) }
            td.wide { @if it.measured().is_some() { (chart::meter(it.score, it.interval, tone(&word(&it.position)))) } }
            td.number { (it.samples) }
            td { (badge(&it.position)) }
            td.soft.prose { @if let Some(blame) = it.blame.first() { (blame) } }
        }
    }
}
