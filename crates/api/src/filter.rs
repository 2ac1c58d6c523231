//! From a case filter to the rows that serve it.

use casehive_core::case::CaseFilter;
use casehive_core::{Time, lists};
use casehive_spec::Interval;
use casehive_store::{Match, Query};

use crate::{Problem, Result};

/// The newest first.
pub(crate) fn query(filter: &CaseFilter, now: Time) -> Result<Query> {
    let query = Query { list: lists::CASES, newest_first: true, ..Query::default() };
    let (status, name) = (filter.status.map(|status| status.as_str().to_owned()), filter.name.clone());
    if *filter == (CaseFilter { status: filter.status, name: name.clone(), ..CaseFilter::default() }) {
        return Ok(Query { status, name, ..query });
    }
    if filter.key.as_deref() == Some("") {
        return Err(Problem::invalid("`key` cannot be empty"));
    }
    let time = |name, text: &Option<String>| text.as_deref().map(|text| moment(name, text, now)).transpose();
    let search = Match {
        list: lists::SEARCH,
        status: filter.revision.map(|revision| revision.to_string()),
        name: filter.key.clone(),
        containing: filter.text(),
        from: time("since", &filter.since)?,
        before: time("until", &filter.until)?,
    };
    let labels = filter.labels().map(|label| Match { list: lists::LABELS, name: Some(label), ..Match::default() });
    let mut matching: Vec<_> = labels.chain([search]).collect();
    if status.is_some() || name.is_some() {
        matching.push(Match { list: lists::CASES, status, name, ..Match::default() });
    }
    let marked = |mark| Match { list: lists::CASES, containing: Some(mark), ..Match::default() };
    matching.extend(filter.marks().map(marked));
    matching.sort_by_key(commonness);
    Ok(Query { matching, ..query })
}

/// A guess at how many cases a match leaves.
fn commonness(wanted: &Match) -> u8 {
    match wanted.list {
        lists::SEARCH if wanted.name.is_some() => 0,
        lists::LABELS => 1,
        _ if wanted.containing.is_some() => 2,
        lists::CASES if wanted.status.is_some() => 3,
        _ => 4,
    }
}

/// As it is written in a row, where it sorts as text.
pub(crate) fn moment(name: &str, text: &str, now: Time) -> Result<String> {
    // In a query, the `+` of an offset reads as a space.
    let offset = if text.contains('T') { text.replace(' ', "+") } else { text.to_owned() };
    let time = offset.parse::<Time>().or_else(|_| format!("{text}T00:00:00Z").parse());
    let time = time.or_else(|_| text.parse().map(|ago: Interval| now - ago.0));
    time.map(|time| time.to_string()).map_err(|_| {
        Problem::invalid(format_args!(
            "`{name}` must be like `2030-01-31T12:00:00Z`, `2030-01-31` or `2h`, not `{text}`"
        ))
    })
}
