//! Batches from CSV, TSV and JSON arrays.

use serde_json::{Value, json};

use crate::kit::{Mock, Project, Ran, Scripted};

const TYPED: &str = "
spec:
  startSchema: {properties: {orderId: {type: string}, amount: {type: number}, tags: {type: array}, paid: {type: boolean}}}
  doneWhen: 'true'";

fn run(definition: &str, name: &str, bytes: impl AsRef<[u8]>, flags: &str) -> Ran {
    let project = Project::new("", definition);
    std::fs::write(project.path(name), bytes).unwrap();
    project.run(format!("run --each {name} {flags}").trim())
}

fn untyped(name: &str, bytes: impl AsRef<[u8]>, flags: &str) -> Ran {
    run("spec: {doneWhen: 'true'}", name, bytes, flags)
}

fn contexts(ran: Ran) -> Value {
    ran.lines().iter().map(|line| line["context"].clone()).collect()
}

#[test]
fn a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one() {
    let clean = "zip,name,amount,urgent\n01234,\"Zoë, \"\"Z\"\"\nLtd\",1250.5,true\n98765,Bo,-3,\n";
    let wanted = json!([
        {"zip": "01234", "name": "Zoë, \"Z\"\nLtd", "amount": 1250.5, "urgent": true},
        {"zip": "98765", "name": "Bo", "amount": -3},
    ]);
    let semicolons = "zip;name;amount;urgent\n01234;\"Zoë, \"\"Z\"\"\nLtd\";1.250,5;TRUE\n98765; Bo ;-3;\n";
    let tabs = semicolons.replace(';', "\t").replace("1.250,5", "1,250.50");
    let wide: Vec<u8> = format!("\u{feff}{tabs}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("in.csv", clean.into()),
        ("IN.CSV", format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes()),
        ("in.csv", clean.replace('\n', "\r").into()),
        ("in.csv", format!("Orders of May,,,\nSaved:,today,,\n\n,,,\n{clean},,,\n\nzip,name,amount,urgent").into()),
        ("in.csv", format!("sep=;\n{semicolons}").into()),
        ("in.tsv", tabs.clone().into()),
        ("in.csv", wide),
        ("in.json", format!("{wanted:#}").into()),
    ] {
        assert_eq!(
            contexts(untyped(name, &bytes, "").says(0, "2 completed")),
            wanted,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn the_schema_names_and_types_the_columns() {
    let file = "Report,all\n Order ID ,AMOUNT,Tags,paid\n17,007,\"[\"\"a\"\"]\",yes\n18,n/a,,\n";
    let ran = run(TYPED, "in.csv", file, "").says(2, "line 4: `amount` must be a number, and is `n/a`");
    assert_eq!(contexts(ran), json!([{"orderId": "17", "amount": 7, "tags": ["a"], "paid": true}, null]));
}

#[test]
fn what_only_looks_like_a_number_stays_text() {
    let file = "a,b,c,d,e\n+4930123,555 123 456,10.100.200.255,12345678901234567891234,1e5\n";
    assert!(contexts(untyped("in.csv", file, ""))[0].as_object().unwrap().values().all(Value::is_string));
}

#[test]
fn what_is_ambiguous_stops_the_batch_before_it_begins_and_a_flag_settles_it() {
    for (bytes, message, flag, value) in [
        (&b"n,a\n1,5\n2,\"1,234\"\n"[..], "`1,234`, on line 3 under `a`", "--decimal point", json!(1234)),
        (b"n;a\n1;5\n2;1.234\n", "--decimal", "--decimal comma", json!(1234)),
        (b"n,a\n1,x\n2,Zo\xeb\n", "line 3 is not UTF-8", "--encoding windows-1252", json!("Zoë")),
        (b"x,x\nn,a\n1,2\n3,4\n", "`x` twice", "--header-line 2", json!(4)),
    ] {
        assert_eq!(untyped("in.csv", bytes, "").says(2, message).stdout, "");
        assert_eq!(contexts(untyped("in.csv", bytes, flag))[1]["a"], value);
    }
    untyped("in.csv", "n,a\n1,x\n2,\"y\n3,z\n", "").says(2, "line 3 has a quote that is never closed");
}

#[test]
fn a_ragged_row_is_named_and_the_rest_go_on() {
    let ran = untyped("in.csv", "a,b\n1,2\n\n3,4,5\n6\n7,8,\n", "");
    let ran = ran.says(2, "line 4: it has 3 cells, and the header has 2").says(2, "line 5: it has 1 cell");
    assert_eq!(contexts(ran), json!([{"a": 1, "b": 2}, null, null, {"a": 7, "b": 8}]));
}

#[test]
fn a_file_in_the_wrong_format_gets_one_message() {
    for (name, text, message) in [
        ("in.txt", "a,b\n1,2\n3,4\n", "--format csv"),
        ("in.jsonl", "[\n  {\n    \"a\": 1\n  }\n]", "--format csv, tsv or json"),
        ("in.csv", "{\"a\": 1, \"b\": 2}\n{\"a\": 3, \"b\": 4}\n", "--format jsonl"),
        ("in.json", "[{\"a\": 1}, {\"a\": ]", "not a JSON array: expected value at line 1"),
    ] {
        let ran = untyped(name, text, "").says(2, message);
        assert_eq!((&*ran.stdout, ran.stderr.lines().count()), ("", 1));
    }
    untyped("in.txt", "a,b\n1,2\n", "--format csv").says(0, "1 completed");
    untyped("in.json", "{\"a\": 1}\n{\"a\": 2}\n", "").says(0, "2 completed");
}

#[test]
fn a_batch_says_when_it_reuses_the_results_of_an_older_revision() {
    let project = Project::new("", TYPED).with("in.csv", "amount\n1\n2\n");
    assert!(!project.run("run --each in.csv").says(0, "2 completed").stderr.contains("older"));
    project.write("casehive.yaml", "config: {new: true}");
    project.run("run --each in.csv").says(0, "2 reused results came from an older revision than 2");
}

const ECHO: &str = "
spec:
  bindings: [{name: b, signal: {said: '${ .text }', status: done, n: '${ -.n }'}}]
  completion: {failure: .n == -3, success: .said != null}";

fn written(project: &Project) -> Vec<Vec<String>> {
    let mut sheet = csv::ReaderBuilder::new().has_headers(false).from_path(project.path("out.csv")).unwrap();
    sheet.deserialize().map(Result::unwrap).collect()
}

#[test]
fn out_has_each_row_with_its_status_and_result_and_no_cell_starts_a_formula() {
    let project = Project::new("", ECHO).with("in.csv", "n,text,@x\n01,x,y,z\n2,=1+1,-2+3\n3,\"a,\n\"\"b\"\"\",-4\n");
    project.run("run --each in.csv --out out.csv").says(2, "1 completed, 1 faulted, 1 invalid");
    let mut rows = written(&project);
    assert!(rows[2..].iter_mut().all(|row| std::mem::take(&mut row[5]).len() == 24));
    assert_eq!(
        rows,
        [
            ["n", "text", "'@x", "status", "reason", "caseId", "result.n", "said", "result.status"],
            ["01", "x", "y", "INVALID", "it has 4 cells, and the header has 3", "", "", "", ""],
            ["2", "'=1+1", "'-2+3", "COMPLETED", "", "", "-2", "'=1+1", "done"],
            ["3", "a,\n\"b\"", "-4", "FAULTED", "failure: its condition holds", "", "-3", "a,\n\"b\"", "done"],
        ]
    );
    project.run("run --each in.csv --out out.csv --columns {twice:(.n*2)}").says(2, "2 reused");
    assert_eq!(written(&project).iter().map(|row| &row[6]).collect::<Vec<_>>(), ["twice", "", "-4", "-6"]);
}

#[test]
fn an_out_that_cannot_be_written_is_refused_before_anything_runs() {
    let project = Project::new("", ECHO).with("in.csv", "n\n1\n");
    for (flags, message) in [
        ("in.csv", "replace the input"),
        ("no/out.csv", "cannot write"),
        ("out.csv --columns {", "not usable jq"),
        ("out.xlsx", ".csv or .tsv"),
    ] {
        project.run(&format!("run --each in.csv --out {flags}")).says(2, message);
    }
    assert!(!project.path(".casehive").exists() && !project.path("out.csv").exists());
}

#[test]
fn a_sheet_is_finished_after_a_kill_and_nothing_that_was_done_is_done_again() {
    let service =
        Mock::new(|_, before| if before == 20 { Scripted::new(200, 1).held() } else { Scripted::new(200, 1) });
    let rows: String = (0..40).map(|n| format!("{n};x\n")).collect();
    let project =
        Project::with_agent(&format!("http: {{url: '{}'}}", service.url)).with("in.csv", &format!("n;text\n{rows}"));
    let killed = project.spawn("run --each in.csv --out out.csv --parallel 1");
    service.await_requests(21);
    drop(killed);
    assert!(!project.path("out.csv").exists());
    project.run("run --each in.csv --out out.csv").says(0, "40 completed, 20 reused");
    assert_eq!((written(&project).len(), service.received().len()), (41, 41));
}

#[test]
fn an_accountant_s_figures_are_numbers_and_a_row_of_totals_starts_nothing() {
    let ran = untyped("in.csv", "id,who,sum,fee\n1,a,(3.75),$1\n2,b,2.50-,$2\n3,c,１２．５,$3\nTotal,,6.25,\n", "");
    let ran = ran.says(2, "line 5: it is a row of totals").says(2, "`fee` is read as text");
    let sums: Vec<_> = ran.lines().iter().map(|line| line["context"]["sum"].as_f64()).collect();
    assert_eq!(sums, [Some(-3.75), Some(-2.5), Some(12.5), None]);
    let listed = "spec: {startSchema: {properties: {zone: {enum: ['1', '2']}}}, doneWhen: 'true'}";
    assert_eq!(contexts(run(listed, "in.csv", "zone\n1\n", "")), json!([{"zone": "1"}]));
}

#[test]
fn a_row_is_not_run_again_when_another_changes_its_column_s_type_or_the_file_is_saved_anew() {
    let project = Project::new("", "spec: {doneWhen: 'true'}").with("in.csv", "who,sum,ok\n101,12.50,true\n");
    project.run("run --each in.csv").says(0, "1 completed");
    project.write("in.csv", "who;sum;ok\n101;12,5;TRUE\nT103;soon;perhaps\n");
    project.run("run --each in.csv").says(0, "2 completed, 1 reused");
}

#[test]
fn rows_with_one_key_each_get_a_case_or_say_why_not() {
    let definition = "spec: {key: .t, bindings: [{name: b, worker: {capability: work, output: '{done: true}'}}], doneWhen: .done and .v > 0}";
    let project = Project::with_agent("command: sleep 0.2").with("cases/main.yaml", definition);
    project.write("in.csv", "t,v\nY,1\nY,2\nY,3\n");
    let ran = project.run("run --each in.csv").says(0, "3 completed, 0 reused");
    assert_eq!(Vec::from_iter(ran.lines().iter().map(|line| line["context"]["v"].clone())), [1, 2, 3]);

    let open = project.case(json!({"t": "Z", "v": 0}));
    project.write("in.csv", "t,v\nZ,1\n");
    project.run("run --each in.csv").says(2, "has the key `Z`");
    project.run(&format!("case cancel {}", open["id"].as_str().unwrap())).says(0, "CANCELLED");
    project.run("run --each in.csv").says(0, "1 completed, 0 reused");
}
