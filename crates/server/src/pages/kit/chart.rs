//! Charts. Each is drawn in a square of 100 that stretches to fit, with its labels in HTML so that those do not.

use maud::{Markup, html};

/// How many colours the style sheet has. The last is grey.
const COLOURS: usize = 6;

/// Points run from 0 to 1 both ways.
pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

pub struct Axes<'a> {
    /// What the chart shows, for whoever cannot see it.
    pub about: &'a str,
    /// From the top down, evenly spaced.
    pub heights: [String; 3],
    pub ends: [Markup; 2],
}

/// A name, and its amount in each step.
pub type Amounts = (String, Vec<f64>);

pub fn scores() -> [String; 3] {
    ["1", "0.5", "0"].map(Into::into)
}

/// The least round number that is no less.
pub fn ceiling(most: f64) -> f64 {
    let unit = 10f64.powf(most.max(1e-9).log10().floor());
    (most / unit).ceil().max(1.0) * unit
}

impl Series {
    /// Each value holds until the next.
    pub fn stepped(mut self) -> Self {
        let corners = self.points.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1)]);
        self.points = corners.chain(self.points.last().copied()).collect();
        self
    }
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

pub fn lines(axes: &Axes, series: &[Series]) -> Markup {
    // The first point is given twice, so that a series of one shows as a dot.
    let points = |it: &Series| -> String {
        let all = it.points.first().into_iter().chain(&it.points);
        all.map(|(x, y)| format!("{:.2},{:.2} ", x * 100.0, 100.0 - y * 100.0)).collect()
    };
    let drawing = html! {
        @for (n, it) in series.iter().enumerate().rev() { polyline.(colour(n)).dot[it.points.len() == 1] points=(points(it)) {} }
    };
    plot(axes, &series.iter().map(|it| &*it.name).collect::<Vec<_>>(), drawing)
}

/// No two have one colour: beyond the subject and the largest few, the rest are added up.
fn told_apart(mut all: Vec<Amounts>, subject: Option<&str>) -> Vec<Amounts> {
    let total = |it: &Amounts| if subject == Some(&it.0) { f64::INFINITY } else { it.1.iter().sum() };
    if all.len() > COLOURS {
        all.sort_by(|one, other| total(other).total_cmp(&total(one)));
        let rest = all.split_off(COLOURS - 1);
        let sums = (0..rest[0].1.len()).map(|step| rest.iter().map(|it| it.1[step]).sum());
        all.push((format!("{} others", rest.len()), sums.collect()));
    }
    all
}

/// A bar for each step, divided among the names. With no `top`, each bar is full.
pub fn bars(axes: &Axes, all: Vec<Amounts>, top: Option<f64>, subject: Option<&str>) -> Markup {
    let all = told_apart(all, subject);
    let steps = all.first().map_or(0, |it| it.1.len());
    let width = 100.0 / steps as f64;
    let bar = |step: usize| {
        let sum = |some: &[Amounts]| some.iter().map(|it| it.1[step]).sum::<f64>();
        let scale = 100.0 / top.unwrap_or_else(|| sum(&all));
        html! {
            @for (n, (name, amounts)) in all.iter().enumerate().filter(|(_, it)| it.1[step] > 0.0) {
                rect.(colour(n)) x=(format!("{:.2}", (step as f64 + 0.08) * width)) width=(format!("{:.2}", width * 0.84))
                    y=(format!("{:.2}", 100.0 - scale * sum(&all[..=n]))) height=(format!("{:.2}", scale * amounts[step])) {
                    title { (name) ": " (amounts[step]) }
                }
            }
        }
    };
    plot(axes, &all.iter().map(|it| &*it.0).collect::<Vec<_>>(), html! { @for step in 0..steps { (bar(step)) } })
}

pub fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

/// A value from 0 to 1 on a track, with the interval that it lies in.
pub fn meter(value: f64, interval: Option<[f64; 2]>, tone: &str) -> Markup {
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
