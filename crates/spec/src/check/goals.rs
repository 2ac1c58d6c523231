use crate::read::{At, Report};
use crate::{Completion, GoalRule, GoalTerm, Spec, nearest};

pub(super) fn check(spec: &Spec, at: &At, report: &mut Report) {
    for (kind, completion) in &spec.completion {
        let at = at / "completion" / kind;
        if completion.status(kind).is_none() {
            let problem = report.error(&at, format!("the completion kind `{kind}` does not say how the case ends"));
            problem.help(match nearest(kind, ["success", "failure", "doneWhen"]) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("write `{kind}: {{status: COMPLETED, allOf: […]}}`"),
            });
        }
        if let Completion::Goals(rule) = completion {
            check_rule(rule, spec, &at, report);
        }
    }
}

fn check_rule(rule: &GoalRule, spec: &Spec, at: &At, report: &mut Report) {
    if rule.all_of.is_empty() && rule.any_of.is_empty() {
        report.error(at, "this names no goal".into()).help("list goals under `allOf` or `anyOf`");
    }
    for (key, terms) in [("allOf", &rule.all_of), ("anyOf", &rule.any_of)] {
        for (index, term) in terms.iter().enumerate() {
            let at = at / key / index;
            match term {
                GoalTerm::Rule(inner) if inner.status.is_some() => {
                    report.error(&(at / "status"), "`status` belongs to the kind, not to a nested rule".into());
                }
                GoalTerm::Rule(inner) if inner.undo => {
                    report.error(&(at / "undo"), "`undo` belongs to the kind, not to a nested rule".into());
                }
                GoalTerm::Rule(inner) => check_rule(inner, spec, &at, report),
                GoalTerm::Goal(name) if spec.goals.iter().all(|goal| goal.name != *name) => {
                    let problem =
                        report.error(&at, format!("`completion` names the goal `{name}`, which is not declared"));
                    problem.suggest(name, spec.goals.iter().map(|goal| &*goal.name));
                }
                GoalTerm::Goal(_) => {}
            }
        }
    }
}
