//! Labelled controls for a JSON Schema. A control's name is its place in the request, which `assets/fields.js` reads.

use std::cell::Cell;
use std::rc::Rc;

use casehive_expr::{Json, to_json};
use maud::{Markup, html};

use super::words;

/// What lies deeper is asked for as JSON.
const DEPTH_MAX: usize = 6;
/// How many empty items a list of objects offers.
const BLANK_ITEMS: usize = 3;
const ITEMS_MAX: usize = 30;
/// Once a form has this many controls, each further value is asked for as JSON.
const CONTROLS_MAX: usize = 500;

/// One value of a request.
#[derive(Clone)]
pub struct Fields<'a> {
    /// Keys; a number for an item in its order; or a list of one number, for an item at exactly that index.
    path: Vec<Json>,
    /// The same within the value that the schema is of, as an error names it.
    pointer: String,
    root: &'a Json,
    schema: &'a Json,
    /// What it starts with. Where there is no schema, its shape stands for one.
    value: &'a Json,
    is_required: bool,
    /// Whether it is in an item that is only offered, and is sent if something is entered there.
    is_offered: bool,
    controls: Rc<Cell<usize>>,
}

pub fn hidden(path: &[&str], value: impl Into<Json>) -> Markup {
    html! { input type="hidden" name=(to_json(&path)) data-kind="json" value=(value.into()); }
}

impl<'a> Fields<'a> {
    pub fn new(path: Vec<Json>, schema: &'a Json, value: &'a Json) -> Self {
        let (pointer, controls) = (String::new(), Rc::default());
        Self { path, pointer, root: schema, schema, value, is_required: true, is_offered: false, controls }.resolved()
    }

    /// Follows a `$ref` within the schema, and takes the one alternative that is not null.
    fn resolved(mut self) -> Self {
        let mut others = self.schema["anyOf"].items().iter().filter(|it| it["type"].as_str() != Some("null"));
        if let (Some(only), None) = (others.next(), others.next()) {
            self.schema = only;
        }
        if let Some(path) = self.schema["$ref"].as_str().and_then(|it| it.strip_prefix("#/")) {
            self.schema = path.split('/').fold(self.root, |schema, key| &schema[key]);
        }
        self
    }

    fn within(&self, step: Json, schema: &'a Json, value: &'a Json, is_required: bool) -> Self {
        let pointer = format!("{}/{}", self.pointer, step.to_text());
        let is_offered = self.is_offered || (step.as_str().is_none() && value.is_null());
        let (path, is_required) = (self.path.iter().cloned().chain([step]).collect(), self.is_required && is_required);
        Self { path, pointer, root: self.root, schema, value, is_required, is_offered, controls: self.controls.clone() }
            .resolved()
    }

    fn keys(&self) -> Vec<&'a str> {
        let known = self.schema["properties"].as_object().or(self.value.as_object());
        known.into_iter().flat_map(|it| it.keys()).map(|key| &**key).collect()
    }

    fn kind(&self) -> Option<&'a str> {
        let listed = self.schema["type"].items().iter().find(|it| it.as_str() != Some("null"));
        listed.unwrap_or(&self.schema["type"]).as_str().or(match self.value {
            Json::Text(_) => Some("string"),
            Json::Number(_) => Some("number"),
            Json::Bool(_) => Some("boolean"),
            Json::List(_) => Some("array"),
            Json::Null | Json::Object(_) => None,
        })
    }

    /// An object's members stand side by side. Anything else is one control, with this label.
    pub fn draw(&self, label: &str) -> Markup {
        let member = |key: &str| {
            let (schema, is_required) =
                (&self.schema["properties"][key], self.schema["required"].items().contains(&key.into()));
            let title = schema["title"].as_str().map_or_else(|| words(key), Into::into);
            self.within(key.into(), schema, &self.value[key], is_required)
                .labelled(&title, schema["description"].as_str())
        };
        match self.keys() {
            keys if keys.is_empty() => self.labelled(label, None),
            keys => html! { @for key in keys { (member(key)) } },
        }
    }

    fn labelled(&self, title: &str, about: Option<&str>) -> Markup {
        let values = self.value.items();
        let item = |index: usize| {
            self.within(index.into(), &self.schema["items"], values.get(index).unwrap_or(&Json::Null), false)
        };
        self.controls.update(|drawn| drawn + 1);
        let is_shallow = self.path.len() < DEPTH_MAX && self.controls.get() < CONTROLS_MAX;
        let group = |body: Markup| html! { fieldset.row { legend { (title) } (body) @if let Some(about) = about { small { (about) } } } };
        match self.kind() {
            _ if is_shallow && !self.keys().is_empty() => group(self.draw(title)),
            Some("array") if is_shallow && !item(0).keys().is_empty() && values.len() < ITEMS_MAX => {
                let count = values.len() + if self.schema.is_null() { 0 } else { BLANK_ITEMS };
                group(html! { @for index in 0..count { div.row { (item(index).draw(title)) } } })
            }
            Some("array") if let options @ [_, ..] = item(0).schema["enum"].items() => group(html! {
                @for option in options {
                    label.choice { input type="checkbox" name=(to_json(&self.path)) data-kind="each" value=(option) checked[values.contains(option)]; (option.to_text()) }
                }
            }),
            _ => {
                let (control, hint) = self.control(item(0).kind());
                html! {
                    div.field data-pointer=(self.pointer) {
                        label { span { (title) (hint) @if self.is_required && !self.pointer.is_empty() { span aria-hidden="true" { " *" } } } (control) }
                        @if let Some(about) = about { small { (about) } }
                        small.bad data-own {}
                    }
                }
            }
        }
    }

    /// With how to fill it in, where that is not plain.
    fn control(&self, item_kind: Option<&str>) -> (Markup, &'static str) {
        let (name, schema) = (to_json(&self.path), self.schema);
        let value = if self.is_offered { self.value } else { self.value.or(&schema["default"]) };
        let rule = |key: &str| Some(&schema[key]).filter(|it| !it.is_null());
        let (text, is_required) = (
            if value.is_null() { String::new() } else { value.to_text() },
            self.is_required && !self.pointer.is_empty(),
        );
        let options =
            if self.kind() == Some("boolean") { &[true.into(), false.into()] } else { schema["enum"].items() };
        let shown = |option: &Json| match option {
            Json::Bool(holds) => if *holds { "Yes" } else { "No" }.into(),
            other => other.to_text(),
        };
        let area = |kind: &str, text: &str| html! { textarea name=(name) data-kind=(kind) rows="1" required[is_required] { "\n" (text) } };
        match (self.kind(), item_kind, schema["format"].as_str()) {
            _ if !options.is_empty() => (
                html! {
                    select name=(name) data-kind="json" required[is_required] {
                        option value="" {}
                        @for option in options { option value=(option) selected[option == value] { (shown(option)) } }
                    }
                },
                "",
            ),
            (Some(kind @ ("number" | "integer")), ..) => (
                html! {
                    input type="number" name=(name) data-kind="number" value=(text) required[is_required]
                        min=[rule("minimum")] max=[rule("maximum")] step=(if kind == "integer" { "1" } else { "any" });
                },
                "",
            ),
            (Some("string"), _, Some(format @ ("date" | "email"))) => {
                (html! { input type=(format) name=(name) value=(text) required[is_required]; }, "")
            }
            (Some("string"), ..) => (area("text", &text), ""),
            (Some("array"), Some(kind @ ("string" | "number" | "integer")), _) => {
                let lines: Vec<_> = value.items().iter().map(Json::to_text).collect();
                (area(if kind == "string" { "lines" } else { "numbers" }, &lines.join("\n")), ", one on each line")
            }
            (Some("array" | "object"), ..) => (area("json", &text), ", as JSON"),
            _ => (area("any", &text), ""),
        }
    }
}
