//! A case's bindings and goals as a graph: an arrow runs from whatever writes a key to whatever reads it.

use std::collections::BTreeSet;

use casehive_core::case::Why;
use maud::{Markup, html};

use crate::pages::kit::{shortened, tone};

const WIDTH: usize = 150;
const HEIGHT: usize = 46;
const NAME_CHARS: usize = 19;
const COLUMN: usize = WIDTH + 48;
const ROW: usize = HEIGHT + 14;

struct Node<'a> {
    name: &'a str,
    about: &'a str,
    state: &'a str,
    reads: &'a BTreeSet<String>,
    /// None for a goal.
    writes: Option<&'a BTreeSet<String>>,
}

pub(super) fn draw(why: &Why) -> Markup {
    let bindings = why.bindings.iter().map(|it| Node {
        name: &it.name,
        about: &it.target,
        state: &it.state,
        reads: &it.reads,
        writes: Some(&it.writes),
    });
    let goals = why.goals.iter().map(|it| Node {
        name: &it.name,
        about: "goal",
        state: if it.reached { "REACHED" } else { "" },
        reads: &it.reads,
        writes: None,
    });
    let nodes: Vec<_> = bindings.chain(goals).collect();
    // An arrow that would close a loop is left out.
    let (mut edges, mut before) = (Vec::new(), vec![BTreeSet::new(); nodes.len()]);
    let mut pairs: Vec<_> = (0..nodes.len()).flat_map(|from| (0..nodes.len()).map(move |to| (from, to))).collect();
    pairs.sort_by_key(|(from, to)| from > to);
    for (from, to) in pairs {
        if from != to
            && nodes[from].writes.is_some_and(|it| !it.is_disjoint(nodes[to].reads))
            && !before[from].contains(&to)
        {
            edges.push((from, to));
            let earlier: Vec<usize> = before[from].iter().copied().chain([from]).collect();
            before
                .iter_mut()
                .enumerate()
                .filter(|(n, it)| *n == to || it.contains(&to))
                .for_each(|(_, it)| it.extend(&earlier));
        }
    }
    // An arrow that a longer way implies would only pass behind the nodes between.
    edges.retain(|(from, to)| !before[*to].iter().any(|between| before[*between].contains(from)));
    let mut columns = vec![0; nodes.len()];
    for (from, to) in edges.iter().cycle().take(edges.len() * nodes.len()) {
        columns[*to] = columns[*to].max(columns[*from] + 1);
    }
    let place =
        |n: usize| (2 + columns[n] * COLUMN, 2 + columns[..n].iter().filter(|it| **it == columns[n]).count() * ROW);
    let (right, bottom) = (0..nodes.len()).map(place).fold((0, 0), |most, (x, y)| (x.max(most.0), y.max(most.1)));
    let arrow = |(from, to): &(usize, usize)| {
        let ((x1, y1), (x2, y2)) = (place(*from), place(*to));
        let (x1, y1, y2) = (x1 + WIDTH, y1 + HEIGHT / 2, y2 + HEIGHT / 2);
        format!("M{x1} {y1}H{0}C{1} {y1} {1} {y2} {x2} {y2}m-6 -4l6 4l-6 4", x2 + WIDTH - COLUMN, x2 - 26)
    };
    html! {
        div.scroll tabindex="0" {
            svg.graph width=(right + WIDTH + 2) height=(bottom + HEIGHT + 2) role="img" aria-label="The bindings and goals, with an arrow from each to those that read what it writes" {
                @for edge in &edges { path.edge d=(arrow(edge)) {} }
                @for (n, node) in nodes.iter().enumerate() {
                    g.(tone(node.state)) transform={ "translate(" (place(n).0) " " (place(n).1) ")" } {
                        title { (node.name) }
                        rect width=(WIDTH) height=(HEIGHT) rx=(if node.writes.is_some() { 8 } else { HEIGHT / 2 }) {}
                        text x=(WIDTH / 2) y="20" { (shortened(node.name, NAME_CHARS)) }
                        text.soft x=(WIDTH / 2) y="36" { (shortened(node.about, NAME_CHARS)) }
                    }
                }
            }
        }
    }
}
