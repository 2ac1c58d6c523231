//! The form that starts a case.

use casehive_api::{DefinitionView, StartCase};
use casehive_expr::Json;
use maud::{Markup, html};

use super::Visit;
use super::parts::choices;

/// The definition that the list is filtered by, or the only one, has a field for each property of its `startSchema`.
pub(super) fn form(visit: &Visit, definitions: &[DefinitionView], named: Option<&str>) -> Markup {
    let mut names: Vec<_> = definitions.iter().map(|it| &*it.id.name).collect();
    names.sort();
    names.dedup();
    let has_form = |it: &&DefinitionView| it.start_schema["properties"].as_object().is_some();
    let chosen = definitions.iter().rfind(|it| names.len() == 1 || Some(&*it.id.name) == named).filter(has_form);
    let fields = match chosen {
        Some(DefinitionView { id, start_schema, .. }) => html! {
            input type="hidden" name="name" value=(id.name);
            @for (key, property) in start_schema["properties"].as_object().into_iter().flat_map(|it| it.iter()) {
                (field(key, property, start_schema["required"].items().contains(&(&**key).into())))
            }
        },
        None => html! {
            label { "Definition" select name="name" { (choices(names, named, str::to_owned)) } }
            label.grow { "Context, as JSON" textarea name="context" data-json rows="1" spellcheck="false" placeholder="{}" {} }
        },
    };
    html! {
        section.card {
            h2 { "Start a case" @if let Some(it) = chosen { " of " (it.id.name) } }
            (visit.form::<StartCase>("", Some("/cases"), html! { (fields) button.primary { "Start" } }))
            @for it in definitions.iter().filter(has_form).filter(|_| chosen.is_none()) {
                a href={ "/cases?" (form_urlencoded::Serializer::new(String::new()).append_pair("name", &it.id.name).finish()) } { "The form of " (it.id.name) }
            }
        }
    }
}

fn field(key: &str, property: &Json, is_required: bool) -> Markup {
    let (name, title) = (format!("context.{key}"), property["title"].as_str().unwrap_or(key));
    let kind = property["type"].items().first().unwrap_or(&property["type"]).as_str();
    let options = if kind == Some("boolean") { &[true.into(), false.into()] } else { property["enum"].items() };
    html! {
        label.grow title=[property["description"].as_str()] {
            (title)
            @match kind {
                _ if !options.is_empty() => select name=(name) data-json required[is_required] {
                    option value="" {}
                    @for option in options { option value=(option) { (option.to_text()) } }
                },
                Some("string") => input name=(name) required[is_required];,
                Some("number" | "integer") => input name=(name) data-json inputmode="decimal" required[is_required];,
                _ => { ", as JSON" input name=(name) data-json="or-text" spellcheck="false" required[is_required]; },
            }
        }
    }
}
