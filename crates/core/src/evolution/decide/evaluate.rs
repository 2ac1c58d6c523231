//! Between the gates and the trial.

use casehive_expr::{Json, Object};
use casehive_spec::{DefinitionId, Evaluated};

use super::Decider;
use crate::CaseResult;
use crate::evolution::evaluation::{ArmResult, ROWS_MIN, Rows};
use crate::evolution::state::Purpose;
use crate::evolution::{Event, Improvement, Status};

impl Decider<'_, '_> {
    /// Gives false if it is to go straight to its trial.
    pub(super) fn evaluate(&mut self, it: &Improvement) -> bool {
        let (files, settings) = (&self.world.files, self.trial_settings(it));
        let changes_model = it.change.edits.iter().any(|edit| edit.path.first().is_some_and(|key| key == "agent"));
        // A tool's call may have an effect.
        let has_tools = it.change.edits.iter().any(|edit| edit.path.iter().any(|key| key == "tools"));
        let agent = files.targeted(&it.target).filter(|agent| agent.model.is_some() && agent.tools().is_empty());
        let lessons = self.facts.lessons.get(&it.target).map_or(&[][..], |lessons| lessons);
        let latest = lessons.iter().find(|lesson| files.definition(&lesson.definition).is_some());
        let (Some(agent), Some(latest), true) = (agent, latest, changes_model && !has_tools && it.evaluation.is_none())
        else {
            return false;
        };
        let Rows { rows, unrighted, needs_gain } = Rows::of(
            lessons,
            &agent.id,
            &it.shown,
            settings.evaluate_on.unwrap_or(100),
            files.project.limits.context.0 / 2,
        );
        if rows.len() < ROWS_MIN {
            return false;
        }
        let worth = files.definition(&latest.definition).and_then(|it| it.worth(&latest.capability));
        self.record(Event::EvaluationBegan {
            improvement: it.id.clone(),
            known: lessons.len(),
            needs_gain,
            worth,
            unrighted,
        });
        let arms = 2 + it.alternatives.len();
        for arm in 0..arms {
            let evaluated = Evaluated {
                improvement: it.id.clone(),
                arm,
                version: self.state.version,
                definition: latest.definition.clone(),
                capability: latest.capability.clone(),
                agent: agent.name.clone(),
                budget: settings.evaluation_budget.unwrap_or(1.0) / arms as f64,
            };
            let context = Object::default()
                .with(Evaluated::KEY, Json::of(&evaluated))
                .with("rows", Json::from_iter(rows.clone()));
            self.run(DefinitionId::evaluation(), context, Purpose::Evaluate(it.id.clone(), arm));
        }
        true
    }

    pub(super) fn arm_ended(&mut self, it: &Improvement, arm: usize, result: CaseResult) {
        let result = match result {
            Ok(context) => ArmResult::of(&context),
            Err(reason) => return self.end(it, Status::Failed, format!("its evaluation did not complete: {reason}")),
        };
        self.record(Event::ArmEvaluated { improvement: it.id.clone(), arm, result });
        let all =
            self.state.get(&it.id).map(|it| &it.evaluating).filter(|all| all.arms.len() == 2 + it.alternatives.len());
        let Some((arm, evaluation)) = all.and_then(|all| all.judge()) else { return };
        let change = it.candidate(arm).cloned().unwrap_or_default();
        self.record(Event::ImprovementEvaluated { improvement: it.id.clone(), evaluation: evaluation.clone(), change });
        if evaluation.inputs < ROWS_MIN {
            let reason = format!("evolution.trial.evaluationBudget was spent after {} inputs", evaluation.inputs);
            self.end(it, Status::Failed, reason);
        } else if !evaluation.passed {
            self.end(it, Status::Rejected, format!("it is no better: {}", evaluation.figures()));
        }
    }
}
