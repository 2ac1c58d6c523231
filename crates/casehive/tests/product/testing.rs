//! `casehive test`.

use serde_json::{Value, json};

use crate::examples::init;
use crate::kit::{Mock, Project, says};
use crate::quality::{LABELS, SORT, parrot, sorter};

const ACCURACY: &str = "
- name: it is accurate
  case: main
  each: rows.csv
  context: '{text: $row.text}'
  expect: .context.label == $row.label
  atLeast: 0.2
  correct: {sort: '{label: $row.label}'}";

fn with_rows(project: Project, count: usize) -> Project {
    let rows: String = (0..count).map(|n| format!("about {0} number{n},{0}\n", LABELS[n % 4])).collect();
    project.with("tests/rows.csv", &format!("text,label\n{rows}")).with("tests/sort.yaml", ACCURACY)
}

#[test]
fn every_example_has_tests_that_pass_and_leave_no_store() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    for example in folder.read_dir().unwrap().flatten() {
        let project = init(example.file_name().to_str().unwrap());
        project.run("test").says(0, "0 failed");
        assert!(!project.path(".casehive").exists());
    }
}

#[test]
fn nothing_is_called_until_it_is_recorded_and_a_changed_prompt_says_so() {
    let model = Mock::new(|request, _| {
        says(
            "openai",
            &json!({"label": "apples", "key": request.headers["authorization"].to_str().unwrap()}).to_string(),
            "",
        )
    });
    let project = with_rows(sorter("", "", &model), 8);
    project
        .run("test")
        .says(1, "`ada` has no recording for {\"text\":\"about apples number0\"}; mock `sort`, or use --record");
    assert!(model.received().is_empty());
    project.run("test --live").says(0, "0.25 (0.07–0.59) over 8 rows");
    assert!(!project.path("tests/recorded").exists());

    project.run("test --record").says(0, "1 passed");
    let recorded = project.read("tests/recorded/ada.jsonl");
    assert!(recorded.lines().count() == 8 && !recorded.contains("sk-very-secret"), "{recorded}");
    assert_eq!(project.json("test")["tests"][0]["score"], 0.25);
    project.write("casehive.yaml", &project.read("casehive.yaml").replace("Sort it", "Sort this"));
    project.run("test").says(1, "`ada` has changed since it was recorded");
    assert_eq!(model.received().len(), 16);
    assert!(!project.path(".casehive").exists());
}

#[test]
fn a_variant_is_compared_on_the_same_rows_and_no_row_is_its_own_example() {
    let model = parrot();
    let project = with_rows(sorter("", "", &model), 24);
    project.write("shots.yaml", "ada: {agent: {examples: 2}}");
    let variants = "--variant shots=@shots.yaml --variant same={\"ada\":{\"timeout\":\"9s\"}}";
    let recorded = project.json(&format!("test --record {variants}"));
    for request in model.received() {
        let said: Vec<_> = request.body["messages"].as_array().unwrap().iter().map(|it| &it["content"]).collect();
        assert_eq!(said.iter().filter(|it| *it == said.last().unwrap()).count(), 1, "{said:?}");
    }
    for report in [recorded, project.json(&format!("test {variants}"))] {
        let figures = |it: &Value| json!([it["score"], it["verdict"], it["changed"].as_array().unwrap().len()]);
        let variants: Vec<_> = report["tests"][0]["variants"].as_array().unwrap().iter().map(figures).collect();
        assert_eq!(json!(variants), json!([[1.0, "better", 18], [0.25, "same", 0]]), "{report:#}");
    }
    project.run("test --variant x={\"adda\":{}}").says(2, "did you mean `ada`");
    project.run("test --variant x={\"ada\":{\"agent\":{\"examples\":3}}}").says(1, "with `x`: `ada` has changed");
}

#[test]
fn learning_publishes_no_event_that_a_real_case_could_hear() {
    let test = "- {name: paid, case: main, correct: {sort: .}, steps: [{event: {type: paid}}]}";
    sorter("", "", &parrot()).with("tests/paid.yaml", test).run("test --learn").says(2, "no `wait` or `event`");
}

#[test]
fn learning_scores_and_corrects_cases_in_the_projects_store() {
    let model = parrot();
    let project = with_rows(sorter("examples: 1,", "", &model), 12);
    project.run("test --learn --live --parallel 1").says(0, "1 passed");
    let quality = project.json("health")["areas"][10].take();
    assert_eq!((&quality["id"], &quality["samples"]), (&json!("quality"), &json!(12)));
    assert_eq!(project.case(json!({"text": "about cherries"}))["context"]["label"], "cherries");
    let _server = project.serve();
    project.run("test --learn").says(2, "a server has it");
}

#[test]
fn a_failure_shows_why_and_goes_into_junit_as_text() {
    let tests = "
- {name: 'a <b> & \"c\"', case: main, mocks: {sort: {fail: \"no\\u0001 <luck>\"}}}
- {name: early, case: main, mocks: {sort: {output: {label: apples}}}, steps: [{answer: {outcome: YES}}]}
- {name: fine, case: main, mocks: {sort: {output: {label: apples}}}}";
    let project = sorter("", "", &parrot()).with("tests/a.yaml", tests);
    let ran = project.run("test --junit out/junit.xml").says(1, "1 passed, 2 failed");
    ran.says(1, "sort  exhausted").says(1, "step 1: nobody is being asked that");
    let xml = project.read("out/junit.xml");
    assert!(
        xml.contains(r#"tests="3" failures="2""#) && xml.contains(r#"name="a &lt;b&gt; &amp; &quot;c&quot;""#),
        "{xml}"
    );
    assert!(!xml.contains('\u{1}'));
    project.run("test --name fine").says(0, "1 passed");
}

#[test]
fn time_is_skipped_through_timers_sub_cases_and_back_offs() {
    let parent = "
spec:
  bindings:
    - {name: child, subCase: {name: child}}
    - {name: count, on: {schedule: {every: 1h}}, repeat: true, signal: {hours: '${ .hours + 1 }'}}
  doneWhen: .stop";
    let child = SORT.replace("capability: sort,", "capability: sort, on: {schedule: {every: 1d}},");
    let tests = "
- name: it waits
  case: main
  mocks: {sort: [{fail: later}, {output: {label: apples}}]}
  steps: [{wait: 23h}, {expect: .context.label == null}, {wait: 1530m}, {signal: {path: stop, value: true}}]
  expect: '.status == \"COMPLETED\" and .context.hours == 48 and .context.label == \"apples\"'
- {name: it backs off, case: soon, each: rows.csv, mocks: {sort: [{fail: later}, {output: {label: apples}}]}}";
    let project = sorter("", "routing: {backoff: 2h, maxBackoff: 2h}", &parrot());
    let project =
        project.with("cases/main.yaml", parent).with("cases/child.yaml", &child.replace("Attempts: 1", "Attempts: 2"));
    let project = with_rows(project, 30).with("cases/soon.yaml", &SORT.replace("Attempts: 1", "Attempts: 2"));
    project.with("tests/sort.yaml", tests).run("test").says(0, "2 passed");
}

#[test]
fn a_faulty_file_gets_a_located_error_and_nothing_runs() {
    for (test, message) in [
        ("case: mian", "did you mean `main`"),
        ("case: main, expcet: true", "unknown key `expcet`"),
        ("case: main, expect: '$rwo'", "$rwo"),
        ("case: main, each: none.csv", "there is no file `none.csv`"),
        ("case: main, mocks: {srot: {output: 1}}", "did you mean `sort`"),
        ("case: main, mocks: {sort: {label: apples}}", "a mock has one of `output`"),
        ("case: main, steps: [{wait: 1d, cancel: now}]", "a step has one of"),
        ("case: main, steps: [{wait: soon}]", "soon"),
        ("case: main, correct: {srot: .}", "has no binding `srot`"),
    ] {
        let project = sorter("", "", &parrot())
            .with("tests/a.yaml", &format!("- {{name: a, case: main}}\n- {{name: b, {test}}}"));
        assert_eq!(project.run("test").says(2, message).says(2, "tests/a.yaml:2:").stdout, "");
    }
}

#[test]
fn a_recording_that_fails_leaves_the_answers_that_were_paid_for() {
    let project = with_rows(sorter("", "", &parrot()), 4);
    project.run("test --record").says(0, "1 passed");
    project.write(".env", "");
    project.run("test --record").says(1, "1 failed");
    project.run("test").says(0, "1 passed");
}

#[test]
fn a_sheet_is_read_as_it_is_said_to_be_and_a_column_that_it_lacks_is_an_error() {
    let test = "- {name: t, case: main, each: a.csv, mocks: {sort: {output: {label: apples}}}, expect: '$row.text == \"Café\"'}";
    let project = sorter("", "", &parrot()).with("tests/a.yaml", test);
    std::fs::write(project.path("tests/a.csv"), b"text\r\nCaf\xe9\r\n").unwrap();
    project.run("test").says(2, "--encoding windows-1252");
    project.run("test --encoding windows-1252").says(0, "1 passed");
    project.run("test --encoding windows-1252 --learn").says(0, "scored on answers that they did not give");
    project.write("tests/a.csv", "Text\nx\n");
    project.run("test").says(2, "no row has `text`; they have [Text]");
}
