//! Recall: which ended cases are most like this one, and how their agents did.

use casehive_expr::{Json, List, Object};
use casehive_spec::Recall;
use serde::{Deserialize, Serialize};

use super::Status;
use super::scores::Contribution;
use crate::CaseId;

/// The key of the context under which a case gets its precedents.
pub const EXPERIENCES: &str = "cbrExperiences";

/// What is kept of an ended case, for later ones to recall.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Precedent {
    pub case_id: CaseId,
    pub status: Status,
    pub features: Object,
    pub tasks: Vec<Contribution>,
}

/// The most similar of some precedents, each with its `similarity`. Among equals, the earlier in the list come first.
pub fn most_similar(recall: &Recall, features: &Object, precedents: Vec<Precedent>) -> List {
    let known = || {
        features
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, value, recall.weights.get(&**name).copied().unwrap_or(1.0)))
    };
    let weights: f64 = known().map(|(.., weight)| weight).sum();
    let similarity = |precedent: &Precedent| {
        known().map(|(name, value, weight)| weight * alike(value, &precedent.features[name])).sum::<f64>() / weights
    };
    let mut scored: Vec<_> = precedents.into_iter().map(|precedent| (similarity(&precedent), precedent)).collect();
    scored.retain(|(similarity, _)| *similarity >= recall.min_similarity);
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let entry = |(similarity, precedent): &(f64, Precedent)| {
        Some(Json::of(precedent).as_object()?.clone().with("similarity", (similarity * 1e4).round() / 1e4))
    };
    scored.iter().take(recall.top_k.unwrap_or(5)).filter_map(entry).collect()
}

/// From 0 to 1: numbers by their distance, lists by their overlap, and the rest by equality.
fn alike(a: &Json, b: &Json) -> f64 {
    match (a, b, a.as_f64().zip(b.as_f64())) {
        _ if a == b => 1.0,
        (.., Some((a, b))) => (1.0 - (a - b).abs() / a.abs().max(b.abs())).max(0.0),
        (Json::List(a), Json::List(b), _) => {
            let [a, b] = [a, b].map(|list| list.iter().collect::<std::collections::BTreeSet<_>>());
            a.intersection(&b).count() as f64 / a.union(&b).count() as f64
        }
        _ => 0.0,
    }
}
