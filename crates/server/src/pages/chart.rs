//! Charts. Each is drawn in a square of 100 that stretches to fit, with its labels in HTML so that those do not.

use maud::{Markup, html};

/// How many colours the style sheet has.
const COLOURS: usize = 6;

/// Points run from 0 to 1 both ways.
pub(super) struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

pub(super) struct Axes<'a> {
    /// What the chart shows, for whoever cannot see it.
    pub about: &'a str,
    /// From the top down, evenly spaced.
    pub heights: [String; 3],
    pub ends: [Markup; 2],
}

pub(super) fn scores() -> [String; 3] {
    ["1", "0.5", "0"].map(Into::into)
}

fn plot(axes: &Axes, names: &[&str], drawing: Markup) -> Markup {
    html! {
        figure.chart {
            div.heights aria-hidden="true" { @for label in &axes.heights { span { (label) } } }
            svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label=(axes.about) {
                path.grid d="M0 0H100M0 50H100M0 100H100" {}
                (drawing)
            }
            div.ends { @for label in &axes.ends { span { (label) } } }
            figcaption { @for (n, name) in names.iter().enumerate() { span { i.(colour(n)) {} (name) } } }
        }
    }
}

fn colour(index: usize) -> String {
    format!("c{}", index % COLOURS)
}

pub(super) fn lines(axes: &Axes, series: &[Series]) -> Markup {
    // The first point is given twice, so that a series of one shows as a dot.
    let points = |it: &Series| -> String {
        it.points
            .first()
            .into_iter()
            .chain(&it.points)
            .map(|(x, y)| format!("{:.2},{:.2} ", x * 100.0, 100.0 - y * 100.0))
            .collect()
    };
    let drawing =
        html! { @for (n, it) in series.iter().enumerate().rev() { polyline.(colour(n)) points=(points(it)) {} } };
    plot(axes, &series.iter().map(|it| &*it.name).collect::<Vec<_>>(), drawing)
}

/// A bar for each step, divided among the names as their amounts are.
pub(super) fn shares(axes: &Axes, names: &[&str], steps: &[Vec<u64>]) -> Markup {
    let width = 100.0 / steps.len() as f64;
    let bar = |(step, amounts): (usize, &Vec<u64>)| {
        let height =
            |amounts: &[u64], all: &[u64]| 100.0 * amounts.iter().sum::<u64>() as f64 / all.iter().sum::<u64>() as f64;
        html! {
            @for (n, amount) in amounts.iter().enumerate().filter(|(_, amount)| **amount > 0) {
                rect.(colour(n)) x=(format!("{:.2}", (step as f64 + 0.08) * width)) width=(format!("{:.2}", width * 0.84))
                    y=(format!("{:.2}", 100.0 - height(&amounts[..=n], amounts))) height=(format!("{:.2}", height(&[*amount], amounts))) {
                    title { (names[n]) ": " (amount) }
                }
            }
        }
    };
    plot(axes, names, html! { @for step in steps.iter().enumerate() { (bar(step)) } })
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

/// A value from 0 to 1 on a track, with the interval that it lies in.
pub(super) fn meter(value: f64, interval: Option<[f64; 2]>, tone: &str) -> Markup {
    html! {
        svg.meter.(tone) aria-hidden="true" {
            rect.track width="100%" y="5" height="4" rx="2" {}
            @match interval {
                Some([low, high]) => { rect.range x=(percent(low)) width=(percent(high - low)) y="2" height="10" rx="3" {} }
                None => { rect.range width=(percent(value)) y="5" height="4" rx="2" {} }
            }
            circle cx=(percent(value)) cy="7" r="4" {}
        }
    }
}
