//! Holds a YAML tree against the format's JSON Schema. It reports every mismatch, and returns the tree in its main
//! spelling with the mismatches mended or left out, so that later checks can still run.

use std::ops::Range;

use casehive_expr::{Jq, Json, Template};

use super::Report;
use super::yaml::{Entry, Node, Value};
use crate::BadValue;
use crate::problem::plain;
use crate::{Interval, Problem, Rate, ResultSchema, Severity, Size, nearest};

/// Keys of CaseHub and of Serverless Workflow whose absence would change what a file does.
const UNBUILT: &[&str] =
    &["compounds", "goapActions", "requires", "authentication", "if", "then", "for", "fork", "switch", "try", "export"];

const NAME_BYTES_MAX: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum UnknownKeys {
    Refuse,
    Warn,
}

pub(super) struct Conform<'a> {
    root: &'a Json,
    unknown: UnknownKeys,
    report: &'a mut Report,
    /// The jq variables that exist at the current place.
    variables: Vec<&'a str>,
}

impl<'a> Conform<'a> {
    pub fn new(root: &'a Json, unknown: UnknownKeys, report: &'a mut Report) -> Self {
        Self { root, unknown, report, variables: vec!["$config", "$semantic"] }
    }

    pub fn file(mut self, tree: Node) -> Option<Node> {
        self.node("the file", tree, self.root)
    }

    /// `what` names the value in messages.
    fn node(&mut self, what: &str, node: Node, schema: &'a Json) -> Option<Node> {
        let outer = self.variables.len();
        self.variables.extend(schema["x-variables"].items().iter().filter_map(Json::as_str));
        let span = node.span.clone();
        let value = self.choose(what, &node, schema).and_then(|schema| self.value(what, node, schema));
        self.variables.truncate(outer);
        Some(Node { span, value: value? })
    }

    /// The shapes that a schema allows, with references followed.
    fn shapes(&self, schema: &'a Json) -> Vec<&'a Json> {
        if let Some(name) = schema["$ref"].as_str() {
            return self.shapes(name.strip_prefix("#/$defs/").map_or(self.root, |name| &self.root["$defs"][name]));
        }
        match schema["anyOf"].items() {
            [] => vec![schema],
            choices => choices.iter().flat_map(|choice| self.shapes(choice)).collect(),
        }
    }

    fn choose(&mut self, what: &str, node: &Node, schema: &'a Json) -> Option<&'a Json> {
        let shapes = self.shapes(schema);
        let taking = |kind| shapes.iter().copied().find(|shape| types(shape).any(|taken| taken == kind));
        let found = match node.kind() {
            _ if types(shapes[0]).next().is_none() => Some(shapes[0]),
            "number" => taking("number").or(taking("integer")).or(taking("string")),
            "boolean" => taking("boolean").or(taking("string")),
            "null" => None,
            kind => taking(kind),
        };
        if found.is_none() {
            let wanted: Vec<_> = shapes.iter().flat_map(|shape| types(shape)).filter(|kind| *kind != "null").collect();
            let wanted = wanted.into_iter().map(in_words).collect::<Vec<_>>().join(" or ");
            let problem = self.error(&node.span, format!("{what} must be {wanted}, not {}", in_words(node.kind())));
            if shapes.iter().any(|shape| shape["format"].as_str() == Some("jq")) {
                problem.help("expressions are jq, and one that starts with `{` or `[` needs quotes, or YAML reads it");
            }
        }
        found
    }

    fn value(&mut self, what: &str, node: Node, schema: &'a Json) -> Option<Value> {
        let format = schema["format"].as_str();
        let is_text = types(schema).any(|kind| kind == "string");
        match node.value {
            Value::Scalar(scalar) if is_text => {
                // `1.10` is a version, not the number 1.1.
                let written = self.report.file.text.get(node.span.clone()).filter(|_| scalar.as_str().is_none());
                let text = written.map_or_else(|| scalar.to_text(), str::to_owned);
                self.text(what, text, &node.span, schema).map(|text| Value::Scalar(text.into()))
            }
            _ if format == Some("template") => {
                Some(if self.templates(&node) { node.value } else { Value::Map(Vec::new()) })
            }
            _ if format == Some("json-schema") => {
                let checked = ResultSchema::from(node.to_json()).validator().map(drop);
                self.valid(&node.span, checked).then_some(node.value)
            }
            Value::Scalar(scalar) => {
                self.valid(&node.span, in_range(what, &scalar, schema)).then_some(Value::Scalar(scalar))
            }
            Value::List(items) if items.is_empty() && !schema["minItems"].is_null() => {
                self.error(&node.span, format!("{what} is empty"));
                None
            }
            Value::List(items) if !schema["items"].is_null() => {
                let what = format!("an entry of {what}");
                Some(Value::List(
                    items.into_iter().filter_map(|item| self.node(&what, item, &schema["items"])).collect(),
                ))
            }
            Value::Map(entries) if !schema["properties"].is_null() => self.record(what, entries, &node.span, schema),
            Value::Map(entries) if schema["additionalProperties"].as_object().is_some() => {
                let entries =
                    entries.into_iter().filter_map(|entry| self.entry(entry, &schema["additionalProperties"]));
                Some(Value::Map(entries.collect()))
            }
            free_form => Some(free_form),
        }
    }

    fn entry(&mut self, entry: Entry, schema: &'a Json) -> Option<Entry> {
        Some(Entry { node: self.node(&format!("`{}`", entry.key), entry.node, schema)?, ..entry })
    }

    /// A map whose keys the format fixes.
    fn record(&mut self, what: &str, entries: Vec<Entry>, span: &Range<usize>, schema: &'a Json) -> Option<Value> {
        let mut given: Vec<(&str, String)> = Vec::new();
        let mut kept = Vec::new();
        for entry in entries {
            let Some(key) = self.main_spelling(&entry, schema).filter(|_| !entry.node.is_null()) else { continue };
            if let Some((_, first)) = given.iter().find(|(other, _)| *other == key) {
                self.error(&entry.key_span, format!("`{}` and `{first}` mean the same; keep one", entry.key));
                continue;
            }
            given.push((key, entry.key.clone()));
            kept.extend(self.entry(entry, &schema["properties"][key]).map(|entry| Entry { key: key.into(), ..entry }));
        }
        let required = || schema["required"].items().iter().filter_map(Json::as_str);
        for missing in required().filter(|key| given.iter().all(|(other, _)| other != key)) {
            self.error(span, format!("{what} needs `{missing}`"));
        }
        required().all(|key| kept.iter().any(|entry| entry.key == key)).then_some(Value::Map(kept))
    }

    /// The key that an entry means, even if it is misspelt.
    fn main_spelling(&mut self, entry: &Entry, schema: &'a Json) -> Option<&'a str> {
        let properties = schema["properties"].as_object()?;
        let spellings = properties.iter().flat_map(|(key, property)| {
            let aliases = property["x-aliases"].items().iter().filter_map(Json::as_str);
            aliases.chain([&**key]).map(move |spelling| (spelling, &**key))
        });
        let meaning = |word: &str| spellings.clone().find(|(spelling, _)| *spelling == word).map(|(_, key)| key);
        let (key, span) = (entry.key.as_str(), &entry.key_span);
        if let Some(known) = meaning(key) {
            return Some(known);
        }
        if UNBUILT.contains(&key) || (key == "expressionLang" && entry.node.to_json() != "jq".into()) {
            self.error(
                span,
                format!("casehive does not support `{key}`, and ignoring it would change what the case does"),
            );
            return None;
        }
        let near = nearest(key, spellings.clone().map(|(spelling, _)| spelling));
        let meant = near.and_then(meaning).filter(|meant| schema["properties"][*meant]["x-added"].is_null());
        let (severity, message) = match (meant, self.unknown) {
            (None, UnknownKeys::Warn) => (Severity::Warning, format!("unknown key `{key}` has no effect")),
            _ => (Severity::Error, format!("unknown key `{key}`")),
        };
        self.report
            .add(severity, span.clone(), message)
            .suggest(key, near.map_or_else(|| properties.keys().map(|key| &**key).collect(), |near| vec![near]));
        meant
    }

    fn text(&mut self, what: &str, text: String, span: &Range<usize>, schema: &'a Json) -> Option<String> {
        if let choices @ [_, ..] = schema["enum"].items() {
            let choices = choices.iter().filter_map(Json::as_str);
            let chosen = choices.clone().find(|choice| plain(choice) == plain(&text));
            if chosen.is_none() {
                self.error(span, format!("{what} cannot be `{text}`")).suggest(&text, choices.clone());
            }
            return chosen.or(choices.clone().next()).map(str::to_owned);
        }
        let (checked, stand_in) = match schema["format"].as_str() {
            Some("jq") if schema["x-words"].items().contains(&text.as_str().into()) => (Ok(()), ""),
            Some("jq") => (self.jq(&Jq::new(&text)), "."),
            Some("template") => (self.template(&text), ""),
            Some("interval") if !schema["x-zero"].is_null() => (text.parse::<Interval>().map(drop), "1s"),
            Some("interval") => (positive_interval(&text), "1s"),
            Some("size") => (text.parse::<Size>().map(drop), "1MiB"),
            Some("rate") => (text.parse::<Rate>().map(drop), "1/1s"),
            Some("name") if text.is_empty() || text.len() > NAME_BYTES_MAX || text.contains(char::is_control) => (
                Err(BadValue::Unfit {
                    what: what.into(),
                    wanted: format!("a name on one line, of 1 to {NAME_BYTES_MAX} bytes"),
                }),
                "?",
            ),
            _ => (Ok(()), ""),
        };
        Some(if self.valid(span, checked) { text } else { stand_in.to_owned() })
    }

    fn jq(&self, jq: &Jq) -> Result<(), BadValue> {
        if jq.reads_of("$secret").next().is_some() && !self.variables.contains(&"$secret") {
            return Err(BadValue::SecretOutOfPlace);
        }
        jq.check(&self.variables).map_err(BadValue::Jq)?;
        jq.reads_of("$secret").try_for_each(|path| crate::secret_variable(&path.0).map(drop))
    }

    fn template(&self, text: &str) -> Result<(), BadValue> {
        let template = Template::parse(&text.into()).map_err(BadValue::Template)?;
        template.expressions().into_iter().try_for_each(|jq| self.jq(jq))
    }

    /// Checks every string in a tree as a template.
    fn templates(&mut self, node: &Node) -> bool {
        let inner: Vec<&Node> = match &node.value {
            Value::Scalar(scalar) => {
                return scalar.as_str().is_none_or(|text| self.valid(&node.span, self.template(text)));
            }
            Value::List(items) => items.iter().collect(),
            Value::Map(entries) => entries.iter().map(|entry| &entry.node).collect(),
        };
        inner.into_iter().filter(|node| !self.templates(node)).count() == 0
    }

    fn valid(&mut self, span: &Range<usize>, checked: Result<(), impl ToString>) -> bool {
        checked.map_err(|error| self.error(span, error.to_string())).is_ok()
    }

    fn error(&mut self, span: &Range<usize>, message: String) -> &mut Problem {
        self.report.add(Severity::Error, span.clone(), message)
    }
}

fn types(schema: &Json) -> impl Iterator<Item = &str> {
    std::iter::once(&schema["type"]).chain(schema["type"].items()).filter_map(Json::as_str)
}

fn in_words(kind: &str) -> &'static str {
    match kind {
        "string" => "text",
        "integer" => "a whole number",
        "number" => "a number",
        "boolean" => "true or false",
        "array" => "a list",
        "object" => "a map",
        _ => "empty",
    }
}

fn in_range(what: &str, scalar: &Json, schema: &Json) -> Result<(), BadValue> {
    let Some(number) = scalar.as_f64() else { return Ok(()) };
    let widest = (schema["format"].as_str() == Some("uint32")).then_some(f64::from(u32::MAX));
    let wanted = match (schema["minimum"].as_f64(), schema["maximum"].as_f64().or(widest)) {
        _ if number.fract() != 0.0 && types(schema).any(|kind| kind == "integer") => "a whole number".into(),
        (Some(least), _) if number < least => format!("at least {least}"),
        (_, Some(most)) if number > most => format!("at most {most}"),
        _ => return Ok(()),
    };
    Err(BadValue::Unfit { what: what.into(), wanted })
}

fn positive_interval(text: &str) -> Result<(), BadValue> {
    if text.parse::<Interval>()? < Interval::millis(1) { Err(BadValue::ZeroDuration) } else { Ok(()) }
}
