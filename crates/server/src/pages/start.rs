//! Starting a case.

use casehive_api::{DefinitionView, ListDefinitions, Result, StartCase};
use casehive_expr::Json;
use maud::{Markup, html};

use super::Page;
use super::kit::*;

pub(super) async fn page(visit: &Visit) -> Result<Page> {
    visit.session.permit(<StartCase as casehive_api::Operation>::ROUTE.need)?;
    let all = visit.call(ListDefinitions {}).await?.items;
    let named = visit.text("definition");
    let chosen = all.iter().find(|it| named.as_ref().map_or(all.len() == 1, |named| it.id.to_string() == *named));
    let row = |it: &DefinitionView| {
        html! {
            tr data-key=(it.id) {
                th scope="row" { a href=(address("/start", [("definition", it.id.to_string())])) { (definition_name(&it.id)) } }
                td.number { (it.id.version) }
                td.prose { (it.title.as_deref().unwrap_or_default()) span.soft { " " (it.summary.as_deref().unwrap_or_default()) } }
            }
        }
    };
    let none = empty("There is no definition", prose("Put one under `cases/` and run `casehive apply`."));
    let content = html! {
        (heading("Start a case", if chosen.is_some() { "Fields with a * are needed" } else { "Choose what to start" }, html! {
            @if chosen.is_some() && all.len() > 1 { a.button href="/start" { "Choose another" } }
        }))
        @match chosen {
            Some(it) => (form(visit, it)),
            None => (card("Definitions", table(&["Definition", "Version", "About"], all.iter().map(row), none))),
        }
    };
    Ok(Page("Start a case".into(), content))
}

fn form(visit: &Visit, DefinitionView { id, title, summary, start_schema, .. }: &DefinitionView) -> Markup {
    let object = Json::from(serde_json::json!({"type": "object"}));
    let fields = html! {
        (hidden(&["name"], &*id.name)) (hidden(&["namespace"], &*id.namespace)) (hidden(&["version"], &*id.version))
        (Fields::new(vec!["context".into()], start_schema.or(&object), &Json::Null).draw("Context"))
        div.whole { button.primary { "Start" } }
    };
    html! {
        section.card data-key=(id) {
            div { h2 { (definition_name(id)) @if let Some(title) = title { ": " (title) } } p.soft { (summary.as_deref().unwrap_or_default()) } }
            (visit.form::<StartCase>("", "", Then::Open("/cases/{id}"), fields))
        }
    }
}
