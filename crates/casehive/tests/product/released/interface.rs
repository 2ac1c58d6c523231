//! The commands, flags, routes, JSON fields and YAML keys of a release, one fact to a line.
//!
//! To pin a new release, run this test with `PIN_INTERFACE_TO` set to the file to write.

use std::collections::BTreeSet;

use serde_json::Value;

use super::fixture;
use super::stores::released_sqlite;
use crate::kit::Project;

type Facts = BTreeSet<String>;

/// Keys that a file or a request no longer has to have. Every one that was valid still is.
const NOW_OPTIONAL: [&str; 4] = [
    "route giveFeedback request  required \"score\"",
    "yaml definition .spec.cbr required \"features\"",
    "yaml definition .spec.workers[] required \"capabilities\"",
    "yaml project .agents[] required \"capabilities\"",
];

#[test]
fn every_command_flag_route_field_and_key_of_0_1_is_still_there() {
    let project = released_sqlite();
    let mut facts = Facts::new();
    add_command(&project, "", &mut facts);
    add_routes(&schema(&project, "openapi"), &mut facts);
    for file in ["project", "definition"] {
        let schema = schema(&project, file);
        add_shape(&schema, &schema, &format!("yaml {file} "), &mut Vec::new(), &mut facts);
    }
    for event in events(&project) {
        add_value(&event, &format!("event {} ", event["type"].as_str().unwrap()), &mut facts);
    }

    if let Some(path) = std::env::var_os("PIN_INTERFACE_TO") {
        std::fs::write(path, facts.iter().map(|fact| format!("{fact}\n")).collect::<String>()).unwrap();
    }
    let released = std::fs::read_to_string(fixture("interface.txt")).unwrap();
    let lost: Vec<_> = released.lines().filter(|fact| !facts.contains(*fact) && !NOW_OPTIONAL.contains(fact)).collect();
    assert!(released.lines().count() > 1000);
    assert!(lost.is_empty(), "these no longer hold:\n{}", lost.join("\n"));
}

fn schema(project: &Project, of: &str) -> Value {
    serde_json::from_str(&project.run(&format!("schema {of}")).stdout).unwrap()
}

/// The whole feed of the project's store.
fn events(project: &Project) -> Vec<Value> {
    let server = project.serve();
    let mut events = Vec::new();
    let mut after = "0".to_owned();
    loop {
        let page = server.get(&format!("/events?limit=1000&after={after}"));
        let items = page["items"].as_array().unwrap();
        if items.is_empty() {
            // The server adds its own, and how many of them it has added by now varies.
            let stored_until = events.iter().position(|event: &Value| event["type"] == "SIGNAL_RECEIVED").unwrap();
            events.truncate(stored_until + 1);
            return events;
        }
        events.extend(items.iter().cloned());
        after = page["next"].as_str().unwrap().to_owned();
    }
}

/// Reads a command's help, and that of each command under it.
fn add_command(project: &Project, command: &str, facts: &mut Facts) {
    let help = project.run(format!("{command} -h").trim()).says(0, "Usage").stdout;
    facts.insert(format!("command{command}"));
    // An entry of a section goes on in lines that are indented further.
    let help = help.replace("\n        ", " ");
    let mut section = "";
    for line in help.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if !line.starts_with("  ") {
            section = line;
        } else if section == "Commands:" && words[0] != "help" {
            add_command(project, &format!("{command} {}", words[0]), facts);
        } else if section != "Commands:" {
            let usage = line.trim().split("  ").next().unwrap();
            let text = words.join(" ");
            let notes = text.split('[').filter_map(|rest| Some(rest.split_once(']')?.0));
            let notes = notes.filter(|note| note.starts_with("env: ") || note.starts_with("possible values: "));
            let owner = if section.contains("every command") { "" } else { command };
            facts.insert(format!("command{owner} {usage}"));
            // An argument that may be left out can still be given.
            facts.extend(
                usage.starts_with('[').then(|| format!("command{owner} {}", usage.replace('[', "<").replace(']', ">"))),
            );
            for note in notes {
                let (kind, values) = note.split_once(": ").unwrap();
                facts.extend(values.split(", ").map(|value| format!("command{owner} {usage} {kind} {value}")));
            }
        }
    }
}

fn add_routes(openapi: &Value, facts: &mut Facts) {
    for (path, methods) in openapi["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let name = operation["operationId"].as_str().unwrap();
            facts.insert(format!("route {name} {method} {path} needs {}", operation["x-role"]));
            let mut add = |schema: &Value, place: &str| {
                add_shape(openapi, schema, &format!("route {name} {place} "), &mut Vec::new(), facts);
            };
            for parameter in operation["parameters"].as_array().unwrap().iter().filter(|it| it["in"].is_string()) {
                add(&parameter["schema"], &format!("{} {}", parameter["in"], parameter["name"]));
            }
            add(&operation["requestBody"]["content"]["application/json"]["schema"], "request");
            for status in ["200", "201", "202"] {
                add(&operation["responses"][status]["content"]["application/json"]["schema"], status);
            }
        }
    }
    let problem = &openapi["components"]["schemas"]["Problem"];
    add_shape(openapi, problem, "problem ", &mut Vec::new(), facts);
}

/// Names the types and values that a JSON Schema allows at each path. `within` has the references being followed.
fn add_shape(root: &Value, schema: &Value, path: &str, within: &mut Vec<String>, facts: &mut Facts) {
    if let Some(reference) = schema["$ref"].as_str().filter(|it| within.iter().all(|other| other != it)) {
        within.push(reference.to_owned());
        add_shape(root, root.pointer(&reference[1..]).unwrap(), path, within, facts);
        within.pop();
    }
    let listed = |key: &str| match &schema[key] {
        Value::Null => Vec::new(),
        Value::Array(values) => values.clone(),
        one => vec![one.clone()],
    };
    for key in ["type", "enum", "const", "required", "x-aliases"] {
        facts.extend(listed(key).iter().map(|value| format!("{path} {key} {value}")));
    }
    for choice in ["anyOf", "oneOf", "allOf"].into_iter().flat_map(listed) {
        add_shape(root, &choice, path, within, facts);
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        facts.insert(format!("{path}.{name}"));
        add_shape(root, field, &format!("{path}.{name}"), within, facts);
    }
    for (key, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
        if schema[key].is_object() {
            add_shape(root, &schema[key], &format!("{path}{suffix}"), within, facts);
        }
    }
}

/// Names every path in a value.
fn add_value(value: &Value, path: &str, facts: &mut Facts) {
    for (name, field) in value.as_object().into_iter().flatten() {
        facts.insert(format!("{path}.{name}"));
        add_value(field, &format!("{path}.{name}"), facts);
    }
    for item in value.as_array().into_iter().flatten() {
        add_value(item, &format!("{path}[]"), facts);
    }
}
