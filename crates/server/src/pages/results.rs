//! How right the answers have been, and what they have cost, day by day.

use std::collections::BTreeMap;

use casehive_api::{GetQuality, GetSpend, QualityDay, Result, Spend, SpendItem};
use casehive_spec::{add_cost, areas};
use maud::{Markup, html};

use super::Page;
use super::kit::chart::{Axes, Series};
use super::kit::*;

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let span = visit.number("days")?.unwrap_or(30);
    let spend = visit.call(GetSpend { days: Some(span) }).await?;
    let days = visit.call(GetQuality { days: Some(span) }).await?.items;
    let (since, today) = (&*days[0].day, &*days[days.len() - 1].day);
    let scores: u64 = days.iter().map(|it| it.scores).sum();
    let points: f64 = days.iter().map(|it| it.scores as f64 * it.mean.unwrap_or_default()).sum();
    let by_day = sums(&spend, |it| &it.day);
    let breakdown = |heading: &str, filter: &str, key: fn(&SpendItem) -> &str| {
        let mut all = Vec::from_iter(sums(&spend, key));
        all.sort_by(|one, other| other.1.total_cmp(&one.1));
        let rows = all.into_iter().map(|(name, cost)| html! {
            tr data-key=(name) {
                th scope="row" { (if name.is_empty() { "Not known" } else { name }) }
                td.number { (cases_link(&[(filter, name.rsplit('/').next().unwrap_or(name)), ("since", since)], money(cost))) }
                td.wide { (chart::meter(cost / spend.cost, None, "busy")) }
            }
        });
        card(&format!("By {}", heading.to_lowercase()), table(&[heading, "Cost", "Share"], rows, html! {}))
    };
    let day = |(index, it): (usize, &QualityDay)| {
        let range = [("since", &*it.day), ("until", days.get(index + 1).map_or("", |next| &next.day))];
        let cost = by_day.get(&*it.day).copied().unwrap_or_default();
        (cost > 0.0 || it.scores > 0).then(|| html! {
            tr data-key=(it.day) {
                th scope="row" { (it.day) } td.number { (cases_link(&range, money(cost))) } td.number { (it.scores) }
                td.number { (cases_link(&[range[0], range[1], ("area", areas::QUALITY)], score(it.mean))) }
            }
        })
    };
    let content = html! {
        (heading("Quality & cost", html! { "Over the last " (count(span as usize, "day")) ", in UTC" }, html! { span.soft.middle { "Days" } (visit.tabs("days", &["7", "30", "90"], &span.to_string())) }))
        div.figures {
            (figure("Quality", cases_link(&[("area", areas::QUALITY), ("since", since)], score((scores > 0).then(|| points / scores as f64))), format!("The mean of {}", count(scores as usize, "score"))))
            (figure("Cost", cases_link(&[("since", since)], money(spend.cost)), "Of all attempts"))
            (figure("Cost today", cases_link(&[("since", today)], money(by_day.get(today).copied().unwrap_or_default())), today))
        }
        div.halves { (card("Quality", quality(&days))) (card("Cost", cost(&spend, &days, by_day.values().copied().fold(0.0, f64::max)))) }
        @if spend.cost > 0.0 {
            div.halves { (breakdown("Agent", "worker", |it| &it.agent)) (breakdown("Definition", "name", |it| it.definition.as_deref().unwrap_or_default())) }
        }
        @if spend.cost > 0.0 || scores > 0 { (card("By day", table(&["Day", "Cost", "Scores", "Quality"], days.iter().enumerate().rev().filter_map(day), html! {}))) }
    };
    Ok(Page("Quality & cost".into(), content))
}

fn sums(spend: &Spend, key: fn(&SpendItem) -> &str) -> BTreeMap<&str, f64> {
    let mut sums = BTreeMap::new();
    for item in &spend.items {
        let sum = sums.entry(key(item)).or_default();
        *sum = add_cost(*sum, item.cost);
    }
    sums
}

fn ends(days: &[QualityDay]) -> [Markup; 2] {
    [html! { (days[0].day) }, html! { "today" }]
}

fn quality(days: &[QualityDay]) -> Markup {
    let point = |(index, it): (usize, &QualityDay)| Some((index as f64 / (days.len() - 1).max(1) as f64, it.mean?));
    let series = Series { name: "The mean score".into(), points: days.iter().enumerate().filter_map(point).collect() };
    if series.points.is_empty() {
        return empty("Nothing has been scored", "Score an answer on its case's page, or give a definition a judge.");
    }
    chart::lines(&Axes { about: "The mean score of each day", heights: chart::scores(), ends: ends(days) }, &[series])
}

fn cost(spend: &Spend, days: &[QualityDay], most: f64) -> Markup {
    if spend.items.is_empty() {
        return empty("Nothing has been spent", prose("A model's cost is counted once it has a `price`."));
    }
    let mut agents = BTreeMap::new();
    for item in &spend.items {
        let amounts = agents.entry(item.agent.to_string()).or_insert_with(|| vec![0.0; days.len()]);
        days.iter().position(|it| it.day == item.day).into_iter().for_each(|day| amounts[day] += item.cost);
    }
    let top = chart::ceiling(most);
    let axes = Axes { about: "Each day's cost, by agent", heights: [top, top / 2.0, 0.0].map(money), ends: ends(days) };
    chart::bars(&axes, agents.into_iter().collect(), Some(top), None)
}
