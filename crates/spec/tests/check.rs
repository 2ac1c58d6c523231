#![allow(clippy::unwrap_used)]

use casehive_expr::meter::steps_taken;
use casehive_expr::{Bounds, Json};
use casehive_spec::{Checked, Interval, ResultSchema, Revision, SchemaError, Severity, SourceFile, Sources, check};
use serde_json::json;

const AGENTS: &str = "agents: [{name: ada, capabilities: [c], command: 'true'}]";

fn checked(project: &str, definitions: &[&str]) -> Checked {
    let file = |path: String, text: &str| SourceFile { path, text: text.into() };
    let definitions =
        definitions.iter().enumerate().map(|(index, text)| file(format!("cases/d{index}.yaml"), text)).collect();
    check(&Sources { project: Some(file("casehive.yaml".into(), project)), definitions, folder: None })
}

/// Each problem as `severity line:column message (help)`.
fn told(project: &str, definition: &str) -> Vec<String> {
    let problems = checked(project, &[definition]).problems.into_iter();
    problems
        .map(|it| {
            format!("{:?} {}:{} {} ({})", it.severity, it.line, it.column, it.message, it.help.unwrap_or_default())
        })
        .collect()
}

#[track_caller]
fn assert_told(project: &str, definition: &str, expected: &str) {
    let told = told(project, definition);
    assert!(
        matches!(&told[..], [only] if expected.split('…').all(|part| only.contains(part))),
        "{definition}{project}: {told:#?}"
    );
}

const SEVERAL_MISTAKES: &str = "# é
spec:
  bindings:
    - name: one
      wen: .a
      capability: c
    - name: one
      when: .a ==
      capability: c
      conflictResolverStrategy: DEEP_MERG
  goals: [{name: approved, condition: .ok}]
  completion:
    success: {allOf: [aproved]}
";

#[test]
fn every_problem_is_reported_at_once_with_its_place_and_a_hint() {
    let expected = [
        "Error 5:7 unknown key `wen` (did you mean `when`?)",
        "Error 7:13 duplicate name: there is already a binding `one` (rename one)",
        "Error 8:13 bad jq: it ends where a term should follow ()",
        "Error 10:33 `conflictResolverStrategy` cannot be `DEEP_MERG` (did you mean `DEEP_MERGE`?)",
        "Error 13:23 `completion` names the goal `aproved`, which is not declared (did you mean `approved`?)",
    ];
    assert_eq!(told(AGENTS, SEVERAL_MISTAKES), expected);
    assert_eq!(told(AGENTS, &format!("\u{feff}{}", SEVERAL_MISTAKES.replace('\n', "\r\n"))), expected);
    assert!(checked(AGENTS, &[SEVERAL_MISTAKES]).problems[0].render().contains("wen: .a"));
}

#[test]
fn mistakes_in_a_binding() {
    for (binding, expected) in [
        ("when: .a", "Error…binding `b` does nothing"),
        ("capability: c, signal: {a: 1}", "Error…more than one target"),
        ("capability: c, when: {a: .a}", "Error…must be text, not a map…needs quotes"),
        ("capability: c, when: $item", "Error…`$item` is not available here"),
        ("capability: c, when: '$secret.a.b == 1'", "Error…only in an agent's connection settings"),
        ("capability: c, when: .a, condition: .b", "Error…mean the same"),
        ("capability: c, compounds: x", "Error…does not support `compounds`"),
        ("capability: c, compensatedBy: x", "Error…no binding `x` has `compensation: true`"),
        ("capability: c, undo: cc", "Error…`undo` names `cc`, which is no capability…did you mean `c`?"),
        ("signal: {a: 1}, undo: c", "Error…`undo` needs `capability`"),
        ("capability: c, compensation: true, when: .a", "Error…`compensation` cannot go with"),
        ("capability: c, expressionLang: mvel", "Error…does not support `expressionLang`"),
        ("capability: c, flavour: x", "Warning…unknown key `flavour` has no effect"),
        ("capability: d", "Warning…no agent offers `d`"),
        ("capability: c, agents: [adda]", "Error…did you mean `ada`?"),
        ("capability: c, repeat: {max: 0}", "Error…at least 1"),
        ("capability: c, repeat: {max: 1.5}", "Error…whole number"),
        ("capability: c, on: {schedule: {every: 5}}", "Error…`5` is not a duration"),
        ("capability: c, on: {schedule: {cron: 'x'}}", "Error…not a cron pattern"),
        ("capability: c, on: {schedule: {cron: '* * * * *', timezone: Mars}}", "Error…not a time zone"),
        ("signal: {a: ['${ .b + }']}", "Error…bad jq"),
        ("subCase: {name: d0, groupId: g, requiredCount: 2}", "Error…requires more children"),
        ("subCase: {name: d00}", "Warning…did you mean `d0`?"),
        ("humanTask: {resultSchema: {type: nothing}}", "Error…not a usable JSON Schema"),
        ("humanTask: {resultSchema: {$ref: 'file:///schema.json'}}", "Error…not a usable JSON Schema"),
    ] {
        assert_told(AGENTS, &format!("spec: {{bindings: [{{name: b, {binding}}}]}}"), expected);
    }
}

#[test]
fn mistakes_in_a_file() {
    for (definition, expected) in [
        ("", "Error 1:1 the file needs `spec`"),
        ("- a", "Error…must be a map, not a list"),
        ("spec: {}\nspec: {}", "Error 2:1 this is not valid YAML"),
        ("spec:\n  doneWhen: .a | {b: 1}: x", "Error 2:…single quotes"),
        ("spec: {compounds: []}", "Error…does not support"),
        ("spec: {completion: {sucess: .a}}", "Error…did you mean `success`?"),
        ("spec: {goals: [{name: g}]}", "Error…needs `condition`"),
    ] {
        assert_told(AGENTS, definition, expected);
    }
    assert!(checked(AGENTS, &["name: a\nspec: {}"; 2]).problems[0].message.contains("also defines default/a@1"));
}

#[test]
fn mistakes_in_an_agent() {
    for (agent, expected) in [
        ("flavour: x", "Error…unknown key `flavour`"),
        ("command: a, do: []", "Error…more than one body"),
        ("command: []", "Error…is empty"),
        ("command: a, env: {T: '${ $secret.casehive.token }'}", "Error…CASEHIVE_TOKEN is casehive's own"),
        ("command: a, env: {T: '${ $secret }'}", "Error…name written out"),
        ("http: {url: localhost}", "Error…not a URL"),
        ("mcp: {tool: t}", "Error…either `command` or `url`"),
        ("do: [{s: {call: http}}]", "Error…a step is either"),
        ("agent: {systemPrompt: hi}", "Warning…names no model"),
        ("agent: {systemPrompt: '${ $secret.a }', model: {openai: {modelName: m}}}", "Error…connection settings"),
        ("agent: {model: {ollama: {modelName: m, topK: 4}}}", "Warning…ollama does not take `topK`"),
    ] {
        assert_told(&format!("agents: [{{name: ada, capabilities: [c], {agent}}}]"), "spec: {}", expected);
    }
    let model = "agents: [{name: ada, capabilities: [c], agent: {model: {openai: {modelName: m}}}}]";
    assert_told(model, "spec: {budget: {cost: 1}, bindings: [{name: b, capability: c}]}", "Error…`ada` has no `price`");
}

#[test]
fn two_traps_are_pointed_out_with_their_rewrites() {
    let exhausted = r#"
spec:
  capabilities: [{name: c, outputProjection: '{review: .}'}]
  bindings:
    - {name: do-review, capability: c}
    - {name: escalate, when: '.review.status == "REROUTES_EXHAUSTED"', signal: {a: 1}}"#;
    assert_told(AGENTS, exhausted, r#"Warning 6:…write `._diagnostics."do-review".status == "REROUTES_EXHAUSTED"`"#);
    let refusal = "
spec:
  bindings:
    - {name: ask, when: .approval == null, humanTask: {outputMapping: '{approval: .}'}}
    - {name: pay, when: .approval != null, capability: c}";
    assert_told(AGENTS, refusal, "Warning 5:…a refusal too");
    assert_eq!(told(AGENTS, &refusal.replace("!= null", "!= null and .approval.outcome == \"YES\"")), [""; 0]);
}

#[test]
fn other_spellings_give_the_same_revision_and_a_stored_one_loads() {
    let main = "spec: {bindings: [{name: b, capability: c, conflictResolverStrategy: DEEP_MERGE}], goals: [{name: g, condition: .a}]}";
    let other = "# a comment\nspec:\n  rules: [{name: b, capability: c, conflictResolverStrategy: deep_merge}]\n  goals: [{name: g, when: .a}]";
    let [main, other] = [main, other].map(|text| checked(AGENTS, &[text]).revision.unwrap().documents);
    assert_eq!(main.digest(), other.digest());
    assert_eq!(Revision::load(other).unwrap().definitions[0].id.to_string(), "default/d0@1");
}

#[test]
fn a_version_is_text_and_the_highest_is_the_default() {
    let checked = checked("", &["name: a\nversion: 1.10\nspec: {}", "name: a\nversion: 1.9\nspec: {}"]);
    assert!(checked.problems.iter().all(|problem| problem.severity != Severity::Error));
    let revision = checked.revision.unwrap();
    assert_eq!(&*revision.find("a", None, None).unwrap().id.version, "1.10");
    assert!(revision.find("a", None, Some("2")).unwrap_err().to_string().contains("exists only as"));
}

#[test]
fn durations_are_iso_or_plain() {
    for (text, seconds) in [("PT30S", 30), ("P1D", 86_400), ("2d", 172_800), ("1h 30m", 5400), ("PT1.5M", 90)] {
        assert_eq!(text.parse(), Ok(Interval::seconds(seconds)));
    }
    assert!(["-1s", "P1M", "soon", ""].iter().all(|text| text.parse::<Interval>().is_err()));
}

#[test]
fn a_wrong_answer_to_a_recursive_schema_takes_few_steps() {
    let node = |op| json!({"type": "object", "properties": {"op": {"const": op}, "args": {"items": {"$ref": "#"}}}});
    let tree = json!({"anyOf": [node("and"), node("or"), node("not"), {"type": "string"}]});
    let nested = |leaf| Json::from((0..20).fold(leaf, |inner, _| json!({"op": "and", "args": [inner]})));
    let schema = ResultSchema::from(Json::from(tree));
    assert!(schema.validate(&nested(json!("x")), Bounds::default()).is_ok());

    let before = steps_taken();
    let error = schema.validate(&nested(json!(1)), Bounds::default()).unwrap_err();
    assert!(matches!(error, SchemaError::Unmet(_)), "{error}");
    assert!((1..100_000).contains(&(steps_taken() - before)), "{}", steps_taken() - before);
}

#[test]
fn validating_stops_at_the_limit_on_steps() {
    let numbers = ResultSchema::from(Json::from(json!({"items": {"minimum": 0}})));
    let error = numbers
        .validate(&(0..50_000u32).map(Json::from).collect(), Bounds { steps: 1000, ..Bounds::default() })
        .unwrap_err();
    assert!(error.to_string().contains("more than 1000 steps (limits.expressionSteps)"));
}

#[test]
fn a_long_line_with_many_mistakes_gives_a_short_report() {
    let keys: Vec<_> = (0..2000).map(|number| format!("key{number}: 1")).collect();
    let definition = format!("spec: {{{}}}", keys.join(", "));
    let problems = checked(AGENTS, &[&definition]).problems;
    assert!(Json::of(&problems).size() < 200_000);
    assert_eq!(problems[200].message, "this file has 2000 warnings; only 200 are listed");
    let column = definition.find("key199").unwrap() + 1;
    assert!(problems[199].render().contains(&format!("d0.yaml:1:{column}")), "{}", problems[199].render());
}

#[test]
fn recall_with_no_features_is_only_a_warning() {
    assert_told(
        AGENTS,
        "spec: {cbrConfig: {topK: 3}, bindings: [{name: b, capability: c}], capabilities: [{name: c}]}",
        "Warning…no `features`",
    );
}

#[test]
fn a_time_of_day_comes_once_when_the_clocks_change() {
    let ticks = |cron: &str, from: &str, count| {
        let schedule =
            casehive_spec::Schedule { every: None, cron: Some(cron.into()), timezone: Some("Europe/London".into()) };
        let all = std::iter::successors(from.parse().ok(), |time| schedule.next_after(*time));
        all.skip(1).take(count).map(|time| time.to_string()[11..16].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(ticks("30 1,13 * * *", "2027-03-28T00:00:00Z", 3), ["01:30", "12:30", "00:30"]);
    assert_eq!(ticks("30 1,13 * * *", "2027-10-31T00:00:00Z", 3), ["00:30", "13:30", "01:30"]);
    assert_eq!(ticks("30 1,13 * * *", "2027-10-31T01:10:00Z", 1), ["13:30"]);
    assert_eq!(ticks("30 * * * *", "2027-10-31T00:00:00Z", 3), ["00:30", "01:30", "02:30"]);
}
