//! Forms that `assets/actions.js` sends to an operation. One that the token may not use is left out.

use casehive_api::Operation;
use maud::{Markup, html};

use super::{Visit, url};
use crate::PREFIX;

/// What follows a success.
#[derive(Clone, Copy)]
pub enum Then<'a> {
    Say(&'a str),
    /// A page, with the answer's `{id}` or `{caseId}` in its address.
    Open(&'a str),
}

impl Visit {
    /// `target` fills the operation's path. `name` tells it from other forms for the same.
    pub fn form<O: Operation>(&self, target: &str, name: &str, then: Then, fields: Markup) -> Markup {
        let part = |part: &str| if part.starts_with('{') { url("", target) } else { format!("/{part}") };
        let path: String = O::ROUTE.path.split('/').skip(1).map(part).collect();
        let (said, opened) = match then {
            Then::Say(text) => (Some(text), None),
            Then::Open(page) => (None, Some(page)),
        };
        html! {
            @if self.may::<O>() {
                form.row data-key={ (path) " " (name) } data-post={ (PREFIX) (path) } data-say=[said] data-open=[opened] novalidate { (fields) }
            }
        }
    }

    /// It keeps its place while it does not apply, so that no other comes to stand there.
    pub fn button<O: Operation>(&self, target: &str, label: &str, said: &str, applies: bool) -> Markup {
        self.form::<O>(target, "", Then::Say(said), html! { button disabled[!applies] { (label) } })
    }
}
