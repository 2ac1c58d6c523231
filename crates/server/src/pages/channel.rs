//! What the members of a group have said to each other.

use casehive_api::{ListMessages, Result};
use maud::html;

use super::Page;
use super::kit::*;

const A_PAGE: u64 = 50;

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    let (id, after) = (visit.id(), visit.text("after"));
    let messages = visit
        .call(ListMessages { id: id.clone(), limit: Some(A_PAGE as usize), latest: after.is_none(), after })
        .await?;
    let earlier =
        messages.items.first().filter(|it| it.seq > 1).map(|it| (it.seq - 1).saturating_sub(A_PAGE).to_string());
    let content = html! {
        (heading(&*id, "A channel, with its newest message first", html! { @if visit.text("after").is_some() { a.button href=(url("/channels", &id)) { "Newest" } } }))
        section.card {
            @if messages.items.is_empty() { (empty("Nothing has been said", "")) }
            ol.talk {
                @for it in messages.items.iter().rev() {
                    li data-key=(it.seq) {
                        span.soft {
                            b { (it.message.from) } " to " (it.message.to.as_deref().unwrap_or("everybody")) " · " (time(it.at))
                            @if let Some(case) = &it.message.case_id { " · " (case_link(case)) }
                        }
                        (Data::exact().show(&it.message.body, None))
                    }
                }
            }
            @if let Some(earlier) = earlier { nav.row.pager aria-label="Pages" { a.button href=(visit.with("after", &earlier)) { "Earlier messages" } } }
        }
    };
    Ok(Page(id, content))
}
