//! What a case starts with, and what it is known by.

use serde_json::json;

use crate::kit::{Project, assert_faulted};

pub const TICKET: &str = "
spec:
  startSchema: {type: object, required: [ticket], properties: {ticket: {type: [string, 'null']}}}
  completion: {failure: .broken == true, success: .closed == true}";

#[test]
fn a_start_that_does_not_meet_the_schema_is_refused_with_the_cause() {
    let parent = "spec: {bindings: [{name: child, subCase: {name: main, inputMapping: '{ticket: 7}'}}]}";
    let project = Project::new("", TICKET).with("cases/parent.yaml", parent);
    project.run("run main").says(2, "`startSchema`: \"ticket\" is a required property");
    assert_eq!(project.json("case list")["items"], json!([]));
    assert_faulted(&project.json("run parent"), "`startSchema`: at /ticket, 7 is not of type");
}

#[test]
fn a_near_miss_of_a_key_that_the_first_release_lacked_still_loads() {
    Project::new("", "spec: {startSchemas: 1, doneWhen: 'true'}").run("run").says(0, "did you mean `startSchema`");
}
