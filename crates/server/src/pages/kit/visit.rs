//! One request for a page.

use std::collections::BTreeMap;

use axum::http::Uri;
use casehive_api::{Operation, Problem, Result, Session};
use casehive_expr::Json;
use maud::{Markup, html};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;

pub struct Visit {
    pub session: Session,
    segments: Vec<String>,
    query: BTreeMap<String, String>,
}

/// A path with a query, less the values that are empty.
pub fn address<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>) -> String {
    let given = pairs.into_iter().filter(|(_, value)| !value.as_ref().is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() && !path.is_empty() => path.into(),
        query => format!("{path}?{query}"),
    }
}

impl Visit {
    pub fn new(session: Session, uri: &Uri) -> Self {
        let segments =
            uri.path().split('/').skip(1).map(|it| percent_decode_str(it).decode_utf8_lossy().into()).collect();
        let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        Self { session, segments, query }
    }

    pub fn segment(&self, index: usize) -> &str {
        self.segments.get(index).map_or("", |it| it)
    }

    /// What the page is of.
    pub fn id(&self) -> String {
        self.segment(1).into()
    }

    pub async fn call<O: Operation>(&self, request: O) -> Result<O::Output> {
        self.session.call(request).await
    }

    /// Whether to offer an action.
    pub fn may<O: Operation>(&self) -> bool {
        self.session.permit(O::ROUTE.need).is_ok()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.query.get(key).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn value<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.text(key).map(|text| Json::from(text).read()).transpose().map_err(Problem::invalid)
    }

    pub fn number<T: std::str::FromStr>(&self, key: &str) -> Result<Option<T>> {
        let number = self.text(key).map(|text| text.parse()).transpose();
        number.map_err(|_| Problem::invalid(format_args!("`{key}` must be a whole number")))
    }

    /// This page's address with one key of its query changed.
    pub fn with(&self, key: &str, value: &str) -> String {
        let others = self.query.iter().filter(|(other, _)| *other != key).map(|(key, value)| (&**key, &**value));
        address("", others.chain([(key, value)]))
    }

    /// Pages go by a cursor, so the millionth row costs what the first does.
    pub fn pager(&self, next: Option<&str>) -> Markup {
        html! {
            @if next.is_some() || self.text("after").is_some() {
                nav.row.pager aria-label="Pages" {
                    @if self.text("after").is_some() { a.button href=(self.with("after", "")) { "First page" } }
                    @if let Some(next) = next { a.button #next href=(self.with("after", next)) { "Next page" } }
                }
            }
        }
    }

    pub fn tabs(&self, key: &str, all: &[&str], chosen: &str) -> Markup {
        html! {
            nav.tabs aria-label=(key) {
                @for value in all { a href=(self.with(key, value)) aria-current=[(*value == chosen).then_some("true")] { (value) } }
            }
        }
    }
}
