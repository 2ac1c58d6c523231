//! Every case that has not ended says what it is waiting for.

use casehive_expr::{Jq, Json, KeyPath};
use casehive_spec::{Binding, Completion, Name, Target};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::firing::{Last, Part};
use crate::case::saga::Effect;
use crate::case::task::Stage;
use crate::case::{Case, DIAGNOSTICS, World};
use crate::routing::{Hold, Pool};
use crate::{CaseId, Time};

/// How many parts of one `forEach` are listed.
const PARTS_LISTED_MAX: usize = 20;

/// One thing that a case is waiting for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    pub kind: WaitKind,
    /// The same in words.
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binding: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inbox_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case_id: Option<CaseId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
    /// Paths that are null, and that a signal might write.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WaitKind {
    Attempt,
    Queue,
    Quota,
    Backoff,
    Agent,
    Budget,
    HumanTask,
    SubCase,
    Timer,
    CloudEvent,
    Signal,
    Resume,
}

fn wait(kind: WaitKind, detail: String) -> Wait {
    Wait { kind, detail, binding: None, inbox_id: None, case_id: None, until: None, keys: Vec::new() }
}

impl Case {
    pub(super) fn waiting_for(&self, world: &World) -> Vec<Wait> {
        if self.ended.is_some() {
            return Vec::new();
        }
        let mut waits = Vec::from_iter(self.suspended.then(|| wait(WaitKind::Resume, "someone to resume it".into())));
        waits.extend(world.definition.all_bindings().flat_map(|binding| self.waits_of(binding, world)));
        if self.recall_owed().is_some() {
            waits.push(wait(WaitKind::Queue, "similar cases to be recalled".into()));
        } else if self.deferral.is_some() && !self.suspended {
            waits.push(wait(WaitKind::Queue, "its next turn".into()));
        } else if let Some(child) = self.undoing_child().and_then(Effect::child) {
            let detail = format!("the sub-case {} to undo its work", child.short());
            waits.push(Wait { case_id: Some(child.clone()), ..wait(WaitKind::SubCase, detail) });
        } else if self.firings().next().is_none() && !self.suspended {
            waits.push(self.wait_for_signal(world));
        }
        waits
    }

    pub(super) fn waits_of(&self, binding: &Binding, world: &World) -> Vec<Wait> {
        let (name, progress) = (&binding.name, self.bindings.get(&binding.name));
        let mut waits = Vec::new();
        if let Some(firing) = self.firing(name) {
            // A model that has called tools waits only for those.
            let is_calling = |part: &Part| part.task().is_some_and(|task| matches!(task.stage, Stage::Calling));
            for (index, part) in firing.open.entries().filter(|(_, part)| !is_calling(part)).take(PARTS_LISTED_MAX) {
                let work = firing.conversations.call(index).map_or(name, |call| &call.asked.capability);
                waits.push(self.wait_of(part, work, binding, world));
            }
            waits.dedup();
        } else if self.undoing.is_some() {
            return waits;
        } else if let Some(due) = progress.and_then(|progress| progress.timer) {
            waits.push(Wait { until: Some(due), ..wait(WaitKind::Timer, format!("the timer of `{name}`, at {due}")) });
        } else if let Some(trigger) = binding.on.cloud_event.as_ref().filter(|_| self.may_fire(binding)) {
            waits.push(wait(WaitKind::CloudEvent, format!("a CloudEvent of type `{}`", trigger.kind())));
        }
        waits.into_iter().map(|wait| Wait { binding: Some(name.clone()), ..wait }).collect()
    }

    /// `name` is the binding's, or a tool's.
    fn wait_of(&self, part: &Part, name: &Name, binding: &Binding, world: &World) -> Wait {
        match part {
            _ if let Some(question) = part.question() => Wait {
                inbox_id: Some(self.inbox_id(question)),
                until: question.expires_at,
                ..wait(WaitKind::HumanTask, format!("a person to answer \"{}\"", question.title))
            },
            Part::Child { id, .. } => {
                Wait { case_id: Some(id.clone()), ..wait(WaitKind::SubCase, format!("the sub-case {}", id.short())) }
            }
            Part::Task(task) if let Stage::InFlight(attempt) = &task.stage => {
                wait(WaitKind::Attempt, format!("`{}` to finish `{name}`", attempt.agent))
            }
            Part::Task(task) if let (Stage::Held, Some((_, limit))) = (&task.stage, task.tickets.asked.last()) => {
                let of = if limit.is_overall { String::new() } else { format!(" of `{}`", limit.value) };
                wait(WaitKind::Quota, format!("room in the quota `{}`{of}, for `{name}`", limit.quota))
            }
            Part::Task(task) if let Stage::BackingOff(until) = task.stage => {
                Wait { until: Some(until), ..wait(WaitKind::Backoff, format!("the next try of `{name}`, at {until}")) }
            }
            _ => {
                let pool = self.queues.iter().find(|(queued, _)| *queued == binding.name).map(|(_, pool)| pool);
                let agents = world.current.agents_for(&world.definition);
                let agents = agents.filter(|agent| pool.is_some_and(|pool| pool.agents.contains(&agent.id)));
                let agents = agents.map(|agent| format!("`{}`", agent.name)).collect::<Vec<_>>().join(" or ");
                match (pool, binding.target()) {
                    (Some(Pool { hold: Some(Hold::CostPerDay), .. }), _) => {
                        wait(WaitKind::Budget, "the next day, or a higher budget: `costPerDay` is spent".into())
                    }
                    (Some(Pool { hold: Some(Hold::CostCap(_)), .. }), _) => {
                        wait(WaitKind::Budget, "a higher budget: its cost cap (`--max-cost`) is reached".into())
                    }
                    (Some(pool), _) if pool.available => {
                        wait(WaitKind::Queue, format!("{agents} to be free for `{name}`"))
                    }
                    (Some(_), Some(Target::Capability(capability))) if agents.is_empty() => {
                        let domain = if binding.domain.is_some() { " and takes the task's domain" } else { "" };
                        wait(WaitKind::Agent, format!("an agent that offers `{capability}`{domain}; none does"))
                    }
                    (Some(_), _) => wait(WaitKind::Agent, format!("{agents} to become available for `{name}`")),
                    (None, _) => wait(WaitKind::Queue, format!("its turn to start `{name}`")),
                }
            }
        }
    }

    pub(super) fn may_fire(&self, binding: &Binding) -> bool {
        self.bindings.get(&binding.name).map_or(0, |progress| progress.fired) < binding.firings_max()
    }

    /// Nothing is under way, so only a change from outside can move the case. Says which, and what may have gone wrong.
    fn wait_for_signal(&self, world: &World) -> Wait {
        let (definition, spec) = (&world.definition, &world.definition.spec);
        let open = || spec.bindings.iter().filter(|binding| self.may_fire(binding));
        let goals = spec.goals.iter().filter(|goal| !self.goals.contains(&goal.name)).map(|goal| &goal.condition);
        let endings =
            spec.completion.values().filter_map(|it| if let Completion::When(jq) = it { Some(jq) } else { None });
        let conditions = open().filter(|it| it.follows_context()).flat_map(Binding::conditions);
        let mut lacking = self.lacks(conditions.chain(goals).chain(endings).chain(&spec.done_when));
        let to_come: Vec<&str> = open().flat_map(|binding| definition.keys_written(binding)).collect();
        lacking.retain(|path| path.root().is_some_and(|root| root != DIAGNOSTICS && !to_come.contains(&root)));
        let keys: Vec<String> = lacking.iter().map(ToString::to_string).collect();

        let mut detail = match &keys[..] {
            [] => "a signal: no binding can fire, and the case has not ended".to_owned(),
            keys => format!("a signal that writes {}", keys[..keys.len().min(6)].join(" or ")),
        };
        for (name, progress) in &self.bindings {
            match &progress.last {
                Some(Last::Completed { note: Some(note) }) => detail += &format!("; `{name}` completed, but {note}"),
                Some(Last::Exhausted { reason, handled: false }) => {
                    detail += &format!("; `{name}` is exhausted: {reason}")
                }
                _ => {}
            }
        }
        for (subject, error) in &self.errors {
            detail += &format!("; the condition of {subject} failed: {error}");
        }
        Wait { keys, ..wait(WaitKind::Signal, detail) }
    }

    /// The paths that these conditions read and find null, other than those that they want to be null.
    pub(super) fn lacks<'a>(&self, conditions: impl Iterator<Item = &'a Jq>) -> Vec<&'a KeyPath> {
        let context = Json::from(self.context.clone());
        let mut lacking: Vec<&KeyPath> = Vec::new();
        for jq in conditions {
            // `== null` and `!= "x"` are both met by a key that is not there.
            let met_by_null = |path: &KeyPath| {
                let mut tests = jq.comparisons().iter().filter(|test| test.path == *path).peekable();
                tests.peek().is_some() && tests.all(|test| test.equal == test.literal.is_null())
            };
            for path in jq.reads().iter().filter(|path| path.find(&context).is_null() && !met_by_null(path)) {
                lacking.extend(lacking.iter().all(|known| !path.0.starts_with(&known.0)).then_some(path));
            }
        }
        lacking
    }
}
