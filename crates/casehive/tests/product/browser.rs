//! The command centre in a browser. The stories are in `tests/browser`, and most apply a project of their own.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::examples::init;
use crate::kit::{Caller, Mock, Project, Scripted, eventually, repository};
use crate::pages::SECTIONS;

fn link(server: &Caller) -> String {
    format!("{}/?token={}", server.url, server.token)
}

fn node(script: &str, server: &Caller, arguments: &[&str], variables: &[(&str, &str)]) {
    let mut node = Command::new("node");
    node.current_dir(repository().join("crates/casehive/tests/browser"));
    node.arg(script).arg(link(server)).args(arguments).envs(variables.iter().copied());
    let output = node.output().expect("this needs Node.js, and `npm install` in tests/browser");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn blank() -> Project {
    Project::empty().with("casehive.yaml", "")
}

/// With SCREENSHOTS set, pictures are saved in a folder of this name under that.
fn look(server: &Caller, paths: &[&str], name: &str) {
    let folder = std::env::var("SCREENSHOTS").map(|folder| format!("{folder}/{name}")).unwrap_or_default();
    node("look.js", server, paths, &[("SCREENSHOTS", &folder)]);
}

macro_rules! stories {
    ($module:ident, $script:literal, $browser:literal: $($name:ident,)*) => {
        mod $module {
            $(
                #[test]
                #[ignore = "needs Chromium and Firefox"]
                fn $name() {
                    super::node($script, &super::blank().serve(), &[stringify!($name)], &[("BROWSER", $browser)]);
                }
            )*
        }
    };
}

stories! { clicks, "clicks.js", "chromium":
    an_answered_entry_stays_in_its_place,
    an_entry_that_has_changed_is_not_answered_unread,
    a_case_starts_once,
    a_second_click_does_not_resume,
    a_tab_keeps_its_tenant,
    what_is_typed_or_chosen_outlasts_an_update,
    a_control_stays_under_the_pointer_while_the_page_above_it_changes,
}

stories! { truth, "truth.js", "chromium":
    the_timeline_has_the_whole_case,
    a_change_that_the_files_hold_cannot_be_reverted,
    health_moves_in_steps,
    all_that_needs_you_is_listed,
    each_capability_and_each_worker_has_its_own_counts,
    overriding_the_breaker_is_said_first,
    totals_agree_with_the_rows,
    the_rest_of_a_long_inbox_comes_as_it_is_answered,
    an_inbox_has_only_what_its_reader_may_answer_by_priority,
    a_case_shows_what_happened_behind_its_back,
}

stories! { reading, "reading.js", "chromium":
    an_answer_is_given_in_labelled_fields,
    a_customer_is_found_and_all_that_match_are_retried,
    every_blame_leads_to_its_cases,
    a_channel_shows_its_newest_message_whole,
    fifty_agents_with_long_names_are_told_apart,
    nothing_lies_off_a_phones_screen,
    a_proposal_shows_its_changed_words_and_the_cases_behind_it,
    a_link_on_another_site_opens_its_page,
    definitions_of_one_name_are_told_apart,
}

stories! { work, "work.js", "chromium":
    the_approver_needs_only_the_keyboard,
    the_operator_steers_cases_triggers_and_agents,
    the_builder_reads_a_conversation_corrects_it_and_reruns,
    the_builder_undoes_a_cases_work,
    the_owner_follows_quality_cost_and_an_improvement,
}

stories! { work_in_firefox, "work.js", "firefox":
    the_approver_needs_only_the_keyboard,
    the_operator_steers_cases_triggers_and_agents,
    the_builder_reads_a_conversation_corrects_it_and_reruns,
    the_builder_undoes_a_cases_work,
    the_owner_follows_quality_cost_and_an_improvement,
}

#[test]
#[ignore = "needs Chromium"]
fn downtime_is_not_an_attempts_own() {
    let agent = Mock::answering(vec![Scripted::new(200, "1").held(), Scripted::new(200, "1")]);
    let project = Project::with_agent(&format!("http: {{url: '{}'}}", agent.url));
    let server = project.serve();
    let id = server.start(json!({}));
    agent.await_requests(1);
    drop(server);
    std::thread::sleep(Duration::from_secs(3));
    let server = project.serve();
    server.await_status(&id, "COMPLETED");
    node("truth.js", &server, &["downtime_is_not_an_attempts_own", &id], &[]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_topology_that_would_break_cases_is_warned_of() {
    node("truth.js", &init("incident").serve(), &["a_topology_that_would_break_cases_is_warned_of"], &[]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_shift_that_ran_out_while_the_server_was_stopped_starts_again() {
    let shift = "spec: {bindings: [{name: close, on: {schedule: {every: 2s}}, signal: {over: true}}], doneWhen: .over}";
    let project = Project::new("", shift);
    project.serve_with(&["--start", "main"]).stop();
    std::thread::sleep(Duration::from_secs(2));
    let server = project.serve_with(&["--start", "main"]);
    node("truth.js", &server, &["a_shift_that_ran_out_while_the_server_was_stopped_starts_again"], &[]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_session_is_its_own_thing_and_signing_out_ends_it() {
    let projects = [blank(), blank()];
    let (one, other) = (projects[0].serve(), projects[1].serve());
    node("reading.js", &one, &["a_session_is_its_own_thing_and_signing_out_ends_it", &link(&other)], &[]);
}

#[test]
#[ignore = "needs Chromium"]
fn empty_pages_are_accessible() {
    look(&blank().serve(), &SECTIONS, "empty");
}

#[test]
#[ignore = "needs Chromium"]
fn the_tour_fills_every_page_and_those_are_accessible() {
    let project = init("tour");
    let (server, mut degraded) = (project.serve_with(&["--start", "shift"]), false);
    eventually("an agent degrades", || {
        degraded |= server.get("/agents/quick-classifier")["capabilities"][0]["health"] != "READY";
        degraded && server.all("/groups").len() > 1
    });
    for status in ["KEPT", "REVERTED"] {
        eventually(status, || !server.all(&format!("/improvements?status={status}")).is_empty());
    }
    let shift = server.all("/cases?name=shift")[0]["id"].as_str().unwrap().to_owned();
    server.post(&format!("/cases/{shift}/suspend"), json!({})).is(200);
    let case = format!("/cases/{}", server.all("/inbox")[0]["caseId"].as_str().unwrap());
    let of_case = ["", "/events", "/context", "/attempts/1"].map(|page| format!("{case}{page}"));
    let more = ["/agents/quick-classifier", "/evolution/imp-1", "/evolution/imp-2", "/channels/reviewers:group"];
    look(&server, &[&SECTIONS[..], &more, &of_case.each_ref().map(String::as_str)].concat(), "full");
}
