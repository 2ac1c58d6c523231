//! From a proposal to the change itself.

use std::collections::BTreeSet;

use casehive_expr::{Json, Object, Text};
use casehive_spec::{Agent, DefinitionId, Interval, categories};
use serde_json::json;

use super::Decider;
use crate::CaseResult;
use crate::counter::Record;
use crate::evolution::obstacle::{DIFF_BYTES_MAX, Obstacle};
use crate::evolution::state::Purpose;
use crate::evolution::{Brief, Change, Event, Improvement, Kind, Status, permits};
use crate::quality::{Lesson, digest_of};

const ATTEMPTS_MAX: u32 = 6;
const EXAMPLES: u32 = 4;
const MISTAKES_MAX: usize = 10;
const INSTRUCTIONS: &str = "A language model that was given `systemPrompt` failed on the inputs under `failures`; where it gave a \
wrong `output`, the right one is `expected`. Rewrite the prompt so that it would not, on these and on others like them. Keep its purpose, \
and keep each `${ }` in it as it is. Answer with {\"systemPrompt\": the new prompt}. If `candidates` is more than 1, add that many less \
one, each with another approach, as a list under `alternatives`.";

impl Decider<'_, '_> {
    pub(super) fn draft(&mut self, it: &Improvement) {
        let Some(brief) = self.facts.briefs.get(&it.id) else { return };
        if let Err(obstacle) = self.begin_draft(it, brief) {
            self.end(it, Status::Failed, obstacle.to_string());
        }
    }

    fn begin_draft(&mut self, it: &Improvement, Brief { record, failures }: &Brief) -> Result<(), Obstacle> {
        let (category, purpose) =
            (self.category(it.category.as_deref().unwrap_or_default())?, Purpose::Draft(it.id.clone()));
        let mut input = Object::default().with("improvement", &*it.id).with("category", &*category.name);
        input = input.with("target", &*it.target).with("concerns", Json::of(&it.concerns));
        if it.kind == Kind::Code {
            self.run_step(it, input, purpose);
            return Ok(());
        }
        let in_force = self.in_force()?;
        let (written, agent) = (in_force.part(&it.target).cloned().unwrap_or_default(), in_force.targeted(&it.target));
        let failures = self.evidence(it, failures);
        input.insert("failures", Json::from_iter(failures.iter().cloned()));
        let proposer = match (category.proposer, &*category.name, agent) {
            (Some(proposer), ..) => {
                input.insert("current", changeable(&it.target, &written, &mut Vec::new()));
                proposer
            }
            (None, categories::PROMPT, Some(Agent { model: Some(_), .. })) => {
                if failures.is_empty() {
                    return Err(Obstacle::NoEvidence(it.target.clone()));
                }
                input = input
                    .with("candidates", category.candidates.unwrap_or(1))
                    .with("instructions", INSTRUCTIONS)
                    .with("systemPrompt", written["agent"]["systemPrompt"].clone());
                categories::REVISE_PROMPT.into()
            }
            (None, categories::EXAMPLES, Some(agent)) if agent.can_take_examples() => {
                return self.take_patch(it, &json!({"agent": {"examples": EXAMPLES}}).into());
            }
            (None, categories::TIMEOUT, Some(agent)) => return self.take_patch(it, &longer_timeout(agent, record)),
            (None, categories::RETRY, Some(agent)) => return self.take_patch(it, &more_retries(agent, record)),
            (None, name, _) => {
                return Err(Obstacle::NothingToChange { category: name.into(), target: it.target.clone() });
            }
        };
        let inputs = failures.iter().map(|failure| digest_of(&failure["input"])).collect();
        self.record(Event::EvidenceShown { improvement: it.id.clone(), inputs });
        self.run(DefinitionId::one_task(&proposer), Object::default().with("input", input), purpose);
        Ok(())
    }

    /// Setbacks, and wrong answers to distinct inputs. At least half of those are kept back for the evaluation.
    fn evidence(&self, it: &Improvement, setbacks: &[Json]) -> Vec<Json> {
        let (agent, mut seen) = (self.world.files.targeted(&it.target), BTreeSet::new());
        let lessons = self.facts.lessons.get(&it.target).into_iter().flatten();
        let own = lessons.filter(|lesson| agent.is_some_and(|agent| agent.id == lesson.agent));
        let wrong = own.filter(|lesson| seen.insert(digest_of(&lesson.input)) && lesson.is_wrong());
        let mistake = |Lesson { input, output, right, score, note, .. }: &Lesson| {
            json!({"input": input, "output": output, "expected": right, "score": score, "note": note}).into()
        };
        setbacks.iter().cloned().chain(wrong.step_by(2).take(MISTAKES_MAX).map(mistake)).collect()
    }

    /// Takes in what a proposer or a `prepare` case ended with.
    pub(super) fn drafted(&mut self, it: &Improvement, result: CaseResult) {
        let taken = result.map_err(Obstacle::CaseFailed).and_then(|context| match (it.kind, &context["output"]) {
            (Kind::Code, _) => self.take_code(it, context),
            (Kind::Patch, output) if output["patch"].is_null() && output["systemPrompt"].as_str().is_some() => {
                self.take_prompts(it, [&output["systemPrompt"]].into_iter().chain(output["alternatives"].items()))
            }
            (Kind::Patch, output) => self.take_patch(it, &output["patch"]),
        });
        if let Err(obstacle) = taken {
            self.end(it, Status::Failed, obstacle.to_string());
        }
    }

    fn take_patch(&mut self, it: &Improvement, patch: &Json) -> Result<(), Obstacle> {
        let change = self.change(&it.target, patch)?;
        self.record_draft(it, change, Vec::new());
        Ok(())
    }

    /// The guard sees only the first candidate, so the others must be such as it would pass.
    fn take_prompts<'b>(&mut self, it: &Improvement, prompts: impl Iterator<Item = &'b Json>) -> Result<(), Obstacle> {
        let wanted = self.category(it.category.as_deref().unwrap_or_default())?.candidates.unwrap_or(1);
        let patches: Vec<Json> = prompts.take(wanted).map(|it| json!({"agent": {"systemPrompt": it}}).into()).collect();
        let changes = patches.iter().filter_map(|patch| self.change(&it.target, patch).ok());
        let mut permitted: Vec<_> =
            changes.filter(|change| change.edits.iter().all(|edit| permits(&it.target, edit))).collect();
        if permitted.is_empty() {
            return self.take_patch(it, patches.first().unwrap_or(&Json::Null));
        }
        self.record_draft(it, permitted.remove(0), permitted);
        Ok(())
    }

    fn record_draft(&mut self, it: &Improvement, change: Change, alternatives: Vec<Change>) {
        self.record(Event::ImprovementDrafted {
            improvement: it.id.clone(),
            change,
            context: Object::default(),
            alternatives,
        });
    }

    fn take_code(&mut self, it: &Improvement, context: Object) -> Result<(), Obstacle> {
        let paths = context["changedPaths"].read::<Vec<String>>().ok().filter(|paths| !paths.is_empty());
        let changed_paths = paths.ok_or(Obstacle::NotPrepared("list of `changedPaths`"))?;
        let diff = context["diff"].as_str().ok_or(Obstacle::NotPrepared("`diff`"))?;
        if diff.len() > DIFF_BYTES_MAX {
            return Err(Obstacle::DiffTooLarge(diff.len()));
        }
        let change = Change { changed_paths, diff: Some(diff.into()), ..Change::default() };
        if change.paths_in_diff().next().is_none() {
            return Err(Obstacle::DiffNamesNoFile);
        }
        self.record(Event::ImprovementDrafted {
            improvement: it.id.clone(),
            change,
            context,
            alternatives: Vec::new(),
        });
        Ok(())
    }
}

/// How many tries, each of which goes wrong as often as these did, leave one in a hundred wrong.
fn tries_needed(wrong: u64, record: &Record) -> f64 {
    let share = wrong as f64 / (record.completed + record.failed + record.expired + 1) as f64;
    0.01f64.ln() / share.ln()
}

/// An attempt that expired says only that it needed longer, so its time is taken to be exponential.
fn longer_timeout(agent: &Agent, record: &Record) -> Json {
    let millis =
        (agent.timeout().0.as_millis() as f64 * tries_needed(record.expired, record).ceil().clamp(2.0, 8.0)) as u64;
    match agent.execution_policy.timeout_ms {
        Some(_) => json!({"executionPolicy": {"timeoutMs": millis}}).into(),
        None => json!({"timeout": Interval::millis(millis)}).into(),
    }
}

fn more_retries(agent: &Agent, record: &Record) -> Json {
    let now = agent.retries().max_attempts;
    let attempts =
        (tries_needed(record.failed, record).ceil() as u32).max(now.saturating_add(1)).min(ATTEMPTS_MAX).max(now);
    let retries = json!({"retries": {"maxAttempts": attempts}});
    if agent.execution_policy.retries.is_some() { json!({"executionPolicy": retries}) } else { retries }.into()
}

/// What a proposer is shown of its target: only what it may change, which holds no address and no key.
fn changeable(target: &str, value: &Json, path: &mut Vec<String>) -> Json {
    let Some(map) = value.as_object() else {
        let (before, after) = (value.clone(), value.clone());
        let edit = casehive_spec::Edit { path: path.clone(), before, after, base: Json::Null, anchored: true };
        return if permits(target, &edit) { value.clone() } else { Json::Null };
    };
    let entry = |(key, inner): (&Text, &Json)| {
        path.push(key.to_string());
        let shown = changeable(target, inner, path);
        path.pop();
        (!shown.is_null() && shown != Object::default().into()).then(|| (key.clone(), shown))
    };
    map.iter().filter_map(entry).collect::<Object>().into()
}
