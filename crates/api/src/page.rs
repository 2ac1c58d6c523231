use casehive_store::{Cursor, Listed, PAGE_BYTES_MAX, PageSize, Query};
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

impl Session {
    /// A page of the bodies of a list's rows. `size` gives how large the values in one are.
    pub(crate) async fn page<T: DeserializeOwned + Send + 'static>(
        &self,
        query: Query,
        asked: Option<usize>,
        after: Option<String>,
        size: fn(&T) -> usize,
    ) -> Result<Page<T>> {
        let cursor =
            |text: String| text.split_once('_').and_then(|(place, key)| Some(Cursor(place.parse().ok()?, key.into())));
        let after = after.map(|text| cursor(text).ok_or_else(bad_cursor)).transpose()?;
        let limit = limit(asked, LIMIT_DEFAULT)?;
        let rows = self.engine.store.rows(&self.tenant.id, Query { after, limit: limit + 1, ..query }).await?;
        let is_full = PageSize::of(limit + 1).is_reached_by(rows.iter().map(|listed| listed.row.body.len()));
        let mut page = Page::whole([]);
        let (mut reader, mut bytes) = (self.reader(), 0);
        for Listed { stream, cursor: Cursor(place, key), row } in rows {
            if page.items.len() == limit || bytes >= PAGE_BYTES_MAX {
                return Ok(page);
            }
            bytes += size(page.items.push_mut(reader.read(&stream, row.body).await?));
            page.next = Some(format!("{place}_{key}"));
        }
        Ok(Page { next: page.next.filter(|_| is_full), ..page })
    }
}
