//! The `.env` file.

use serde_json::json;

use crate::kit::Project;

const READS: &str =
    r#"command: 'echo "[${#ONE}, ${#TWO}, \"$ONE\"]"', env: {ONE: '${ $secret.first }', TWO: '${ $secret.second }'}"#;

#[test]
fn the_file_is_read_under_the_real_environment_as_an_editor_saves_it() {
    let file = "\u{feff}FIRST='a $ecret'\r\n# more\r\nexport SECOND=overridden\r\nCASEHIVE_TENANT=acme\r\n";
    let project = Project::with_agent(READS).with(".env", file).env("SECOND", "real");
    assert_eq!(project.case(json!({}))["context"]["result"], json!([8, 4, "[secret]"]));
    assert_eq!(project.json("case list --tenant default")["items"], json!([]));
    let elsewhere = Project::empty().env("SECOND", "real");
    elsewhere.run(&format!("run {}", project.path("").display())).says(0, "[secret]");

    project.write(".env", "A=1\nFIRST=two words\n");
    let warned = project.run("check").says(0, ".env:2 is not NAME=value");
    assert!(!warned.stderr.contains("two words"));
}

#[test]
fn check_and_serve_name_each_secret_that_is_not_set() {
    let project = Project::with_agent(READS).with(".env", "FIRST=set");
    assert!(!project.run("check").says(0, "the secret SECOND is not set").stderr.contains("FIRST"));
    drop(project.serve());
    assert!(project.read("serve.log").contains("the secret SECOND is not set"));
}

#[test]
fn init_keeps_the_file_out_of_git() {
    let project = Project::empty().with(".gitignore", "target");
    project.run("init").says(0, "casehive.yaml");
    assert_eq!(project.read(".gitignore"), "target\n.env\n");
}

#[test]
fn check_says_that_env_cannot_read_the_input() {
    Project::with_agent("command: echo $DAY, env: {DAY: '${ .day }'}").run("check").says(0, "so `DAY` lacks it");
}
