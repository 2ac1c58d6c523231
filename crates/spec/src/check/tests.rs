//! A file of tests, against the project that it tests.

use std::path::Path;

use casehive_expr::Json;

use crate::read::{self, At, Report};
use crate::{Offered, Problem, Revision, SourceFile, Test};

const OUTCOMES: [&str; 6] = ["output", "decline", "fail", "unknown", "busy", "delegate"];

/// `folder` is the file's. The tests may be run only if no problem is an error.
pub fn check_tests(file: &SourceFile, folder: &Path, revision: &Revision) -> (Vec<Test>, Vec<Problem>) {
    let read::Read { value, mut report } = read::tests(file);
    let (tests, written) = (value.unwrap_or_default(), report.document());
    for (index, test) in tests.iter().enumerate() {
        let at = At::default() / index;
        if let Some(each) = test.each.as_ref().filter(|each| !folder.join(each).is_file()) {
            report.error(&(&at / "each"), format!("there is no file `{each}` in this file's folder"));
        }
        for (index, _) in test.steps.iter().enumerate().filter(|(_, step)| step.keys() != 1) {
            let message = "a step has one of `wait`, `answer`, `signal`, `event`, `cancel` and `expect`";
            report.error(&(&at / "steps" / index), message.into());
        }
        check_mocks(&written.items()[index]["mocks"], revision, &(&at / "mocks"), &mut report);
        check_bindings(test, revision, &at, &mut report);
    }
    (tests, report.into_problems())
}

fn check_mocks(mocks: &Json, revision: &Revision, at: &At, report: &mut Report) {
    let offered = || revision.agents().flat_map(|agent| &agent.capabilities).map(Offered::name).map(|name| &**name);
    for (capability, mock) in mocks.as_object().into_iter().flat_map(|mocks| mocks.iter()) {
        let at = at / capability;
        if offered().all(|name| name != &**capability) && !revision.agents().any(|agent| agent.is_whole_server()) {
            report.error(&at, format!("no agent offers `{capability}`")).suggest(capability, offered());
        }
        let replies = if mock.items().is_empty() { std::slice::from_ref(mock) } else { mock.items() };
        let is_reply = |reply: &Json| match reply {
            Json::Object(reply) => OUTCOMES.iter().filter(|key| reply.contains_key(key)).count() == 1,
            other => other.as_str().is_some_and(|text| text.starts_with("${")),
        };
        if !replies.iter().all(is_reply) {
            let message = format!("a mock has one of `{}`", OUTCOMES.join("`, `"));
            report.error(&at, message).help("for an agent's output, write `{output: …}`");
        }
    }
}

fn check_bindings(test: &Test, revision: &Revision, at: &At, report: &mut Report) {
    let definition = match revision.find(&test.case, None, None) {
        Ok(definition) => definition,
        Err(missing) => {
            report.error(&(at / "case"), missing.to_string());
            return;
        }
    };
    for name in test.correct.keys().filter(|name| definition.binding(name).is_none()) {
        let problem = report.error(&(at / "correct" / name), format!("`{}` has no binding `{name}`", test.case));
        problem.suggest(name, definition.all_bindings().map(|binding| &*binding.name));
    }
    // A sub-case may ask too.
    let known = || revision.definitions.iter().flat_map(|it| it.all_bindings()).map(|binding| &*binding.name);
    let answered =
        test.steps.iter().enumerate().filter_map(|(index, it)| Some((index, it.answer.as_ref()?.binding.as_ref()?)));
    for (index, name) in answered.filter(|(_, name)| known().all(|known| known != &***name)) {
        report
            .error(&(at / "steps" / index / "answer" / "binding"), format!("there is no binding `{name}`"))
            .suggest(name, known());
    }
}
