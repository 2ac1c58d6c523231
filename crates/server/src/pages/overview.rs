//! Is it healthy, and what needs me?

use casehive_api::{
    AgentView, GetEvolution, GetHealth, GetHealthHistory, GetReadiness, HealthPoint, ListAgents, ListOwnInbox,
    OwnInbox, Result,
};
use casehive_core::Time;
use casehive_core::evolution::{Breaker, BreakerState};
use casehive_core::health::{Assessment, Blame, HealthReport, Point, Position};
use casehive_spec::areas;
use maud::{Markup, html};

use super::kit::chart::{Axes, Series};
use super::kit::*;
use super::{Page, agents, evolution};

const BLAMES_SHOWN: usize = 5;

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let (health, readiness) = (visit.call(GetHealth::default()).await?, visit.call(GetReadiness::default()).await?);
    let history = visit.call(GetHealthHistory { window: visit.value("window")?, limit: Some(240) }).await?.items;
    let breaker = visit.call(GetEvolution {}).await?.breaker;
    let inbox = visit.call(ListOwnInbox { limit: Some(3) }).await?;
    let agents = visit.call(ListAgents {}).await?.items;
    let (level, window) = (readiness.project_level, visit.text("window").unwrap_or("7d".into()));
    let content = html! {
        (heading("Overview", "How the project is doing now", html! {}))
        div.figures {
            (figure("Health", html! { a href="#areas" { (score(health.score)) } }, "All areas with data, weighted"))
            (figure("Results", cases_link(&[("area", areas::STABILITY)], score(health.result_score)), "What the breaker goes by"))
            @if let Some(it) = health.area(areas::QUALITY) {
                (figure("Quality", cases_link(&[("area", areas::QUALITY)], score(it.measured())), format!("The mean of {}", count(it.samples as usize, "score"))))
            }
            (figure("Readiness", html! { a href="/readiness" { (level.short()) } }, plain(&level.as_str()[3..])))
            (evolution::breaker(&breaker, health.result_score.is_some()))
        }
        div.split {
            section.card data-key="history" {
                div.heading { h2 { "Health over the last " (window) } (visit.tabs("window", &["1h", "1d", "7d"], &window)) }
                (over_time(&history, visit.session.engine.now()))
            }
            (card("Needs you", needs(&breaker, &health, &agents, &inbox)))
        }
        div #areas { (card("Areas", table(&["Area", "Score", "95% interval", "Samples", "Position", "To blame"], health.areas.iter().map(area), html! {}))) }
    };
    Ok(Page("Overview".into(), content))
}

fn needs(breaker: &Breaker, health: &HealthReport, agents: &[AgentView], inbox: &OwnInbox) -> Markup {
    let mut items = Vec::new();
    let mut add = |key: &str, what: Markup, state: Markup| items.push(html! { li data-key=(key) { (what) (state) } });
    if breaker.state != BreakerState::Closed {
        add("breaker", html! { a href="/evolution" { "The breaker has stopped changes" } }, badge(&breaker.state));
    }
    if inbox.total > 0 {
        add(
            "inbox",
            html! { a href="/inbox" { (inbox.total) @if inbox.partial { " or more" } " in your inbox" } },
            badge(&"WAITING"),
        );
    }
    let is_low = |it: &&Assessment| it.measures_results && matches!(it.position, Position::Behind | Position::AtParity);
    for it in health.areas.iter().filter(is_low) {
        let what = it
            .blame
            .first()
            .map_or_else(|| cases_link(&[("area", &it.id)], plain(&it.id)), |first| blame(&it.id, first));
        add(
            &it.id,
            what,
            html! { span.badge.(tone(&word(&it.position))) { (plain(&it.id)) " " (score(it.measured())) } },
        );
    }
    for (agent, health) in agents::unwell_first(agents).into_iter().filter(|(_, health)| *health != "READY") {
        add(&format!("agent {}", agent.id), link("/agents", &agent.id), badge(&health));
    }
    for entry in &inbox.items {
        add(
            &entry.id,
            html! { a href=(url("/inbox", &entry.id)) { (entry.question.title) } },
            time(entry.question.opened_at),
        );
    }
    html! {
        @if items.is_empty() { (empty("Nothing does", "Approvals, questions and agents in trouble show here.")) }
        @else { ul.list { @for item in items { (item) } } }
    }
}

fn over_time(history: &[HealthPoint], end: Time) -> Markup {
    let Some(first) = history.first() else {
        return empty("No history yet", "A point is kept at each tick that changes a score.");
    };
    let across = |at: Time| at.since(first.at).as_secs_f64() / end.since(first.at).as_secs_f64().max(0.001);
    let series = |name: &str, of: fn(&Point) -> Option<f64>| {
        let points = history.iter().map(|it| (it.at, &it.scores)).chain(history.last().map(|it| (end, &it.scores)));
        let points = points.filter_map(|(at, scores)| Some((across(at), of(scores)?))).collect();
        Some(Series { name: name.into(), points }.stepped()).filter(|it| !it.points.is_empty())
    };
    let axes = Axes {
        about: "The health and result scores over time",
        heights: chart::scores(),
        ends: [time(first.at), html! { "now" }],
    };
    let all = [
        series("Health", |it| it.score),
        series("Results", |it| it.result_score),
        series("Execution", |it| it.areas.get(areas::EXECUTION).copied()),
        series("Quality", |it| it.areas.get(areas::QUALITY).copied()),
    ];
    chart::lines(&axes, &all.into_iter().flatten().collect::<Vec<_>>())
}

fn blame(area: &str, it: &Blame) -> Markup {
    let said = html! { @if it.agent.is_none() { "fell short " } (it) };
    match &it.definition {
        Some(name) => {
            cases_link(&[("area", area), ("name", name), ("agent", it.agent.as_deref().unwrap_or_default())], said)
        }
        None => html! { span { (said) } },
    }
}

fn area(it: &Assessment) -> Markup {
    html! {
        tr data-key=(it.id) {
            th scope="row" { @if it.blame.is_empty() { (plain(&it.id)) } @else { (cases_link(&[("area", &it.id)], plain(&it.id))) } }
            td.number { (score(it.measured())) }
            td.wide { @if it.measured().is_some() { (chart::meter(it.score, it.interval.or(Some([it.score; 2])), tone(&word(&it.position)))) } }
            td.number { (it.samples) @if it.measured().is_some() { span.soft { " in " (it.window) } } }
            td { (badge(&it.position)) }
            td.soft.prose {
                @for one in it.blame.iter().take(BLAMES_SHOWN) { div { (blame(&it.id, one)) } }
                @if it.blame.len() > BLAMES_SHOWN { div { (cases_link(&[("area", &it.id)], format!("and {} more", it.blame.len() - BLAMES_SHOWN))) } }
            }
        }
    }
}
