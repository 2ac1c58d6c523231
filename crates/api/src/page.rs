use casehive_store::{Cursor, Listed, PageSize, Query};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Problem, Result, Session};

pub(crate) const LIMIT_DEFAULT: usize = 100;
pub(crate) const LIMIT_MAX: usize = 1000;

/// Part of a list.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass this as `after` for the next page. Null on the last.
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub(crate) fn whole(items: impl IntoIterator<Item = T>) -> Self {
        Self { items: items.into_iter().collect(), next: None }
    }
}

pub(crate) fn limit(asked: Option<usize>, default: usize) -> Result<usize> {
    match asked {
        Some(0) => Err(Problem::invalid("`limit` must be at least 1")),
        asked => Ok(asked.unwrap_or(default).min(LIMIT_MAX)),
    }
}

pub(crate) fn bad_cursor() -> Problem {
    Problem::invalid("`after` must be the `next` of an earlier page")
}

pub(crate) fn body<T: DeserializeOwned>(listed: &Listed) -> Result<T> {
    let body = casehive_expr::from_trusted_slice(listed.row.body.as_bytes());
    body.map_err(|error| casehive_store::Error::Damaged(format!("a row cannot be read: {error}")).into())
}

impl Session {
    /// A page of the bodies of a list's rows.
    pub(crate) async fn page<T: DeserializeOwned>(
        &self,
        query: Query,
        asked: Option<usize>,
        after: Option<String>,
    ) -> Result<Page<T>> {
        let cursor =
            |text: String| text.split_once('_').and_then(|(place, key)| Some(Cursor(place.parse().ok()?, key.into())));
        let after = after.map(|text| cursor(text).ok_or_else(bad_cursor)).transpose()?;
        let limit = limit(asked, LIMIT_DEFAULT)?;
        let mut rows = self.engine.store.rows(&self.tenant.id, Query { after, limit: limit + 1, ..query }).await?;
        let more = PageSize::of(limit + 1).is_reached_by(rows.iter().map(|listed| listed.row.body.len()));
        rows.truncate(limit);
        let next =
            rows.last().filter(|_| more).map(|Listed { cursor: Cursor(place, key), .. }| format!("{place}_{key}"));
        Ok(Page { items: rows.iter().map(body).collect::<Result<_>>()?, next })
    }
}
