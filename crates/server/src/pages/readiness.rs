//! Each area on the ladder, and the next thing to do for it.

use casehive_api::{GetReadiness, Result};
use casehive_core::health::AreaReadiness;
use casehive_spec::Level;
use maud::{Markup, html};

use super::Page;
use super::kit::*;

const MEANINGS: [&str; 4] = [
    "There is no data",
    "Health is measured",
    "A person approves each change, in the areas at L2",
    "It changes itself, on trial",
];

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let readiness = visit.call(GetReadiness { target: Some(Level::Autonomous) }).await?;
    let content = html! {
        (heading("Readiness", "How far the project may be trusted to change itself: the lowest level among the areas that have data", html! {}))
        ol.figures {
            @for (level, meaning) in Level::ALL.into_iter().zip(MEANINGS) {
                li.card.figure aria-current=[(level == readiness.project_level).then_some("step")] {
                    span.soft { (plain(&level.as_str()[3..])) @if level == readiness.project_level { " · you are here" } }
                    strong { (level.short()) }
                    span.soft { (meaning) }
                }
            }
        }
        @if !readiness.autonomous.is_empty() {
            p { "Changes are made with nobody asked in: " (readiness.autonomous.iter().map(|id| plain(id)).collect::<Vec<_>>().join(", ")) "." }
        }
        (card("Areas", table(&["Area", "Level", "Next step"], readiness.areas.iter().map(area), html! {})))
    };
    Ok(Page("Readiness".into(), content))
}

fn area(it: &AreaReadiness) -> Markup {
    html! {
        tr {
            th scope="row" { (plain(&it.id)) }
            td { span.ladder role="img" aria-label=(it.level.short()) { @for level in Level::ALL { span.reached[level <= it.level].top[level == it.level] { (level.short()) } } } }
            td.prose {
                @match it.unmet().next() {
                    Some(check) => (prose(&check.remediation)),
                    None => { span.soft { "none" } }
                }
            }
        }
    }
}
