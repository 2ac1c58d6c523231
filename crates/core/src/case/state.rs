//! What a case knows. All of it follows from the events.

use std::collections::{BTreeMap, VecDeque};

use casehive_expr::{Json, Object, Text};
use casehive_spec::{DefinitionId, Message, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Start;
use super::carried::Unfinished;
use super::event::Ending;
use super::experiments::TrialEntry;
use super::firing::{Attempt, Firing, Part, PartId, Progress};
use super::saga::{Effect, Saga, Undoing};
use super::scores::Contribution;
use crate::counter::Record;
use crate::health::Cause;
use crate::plan::{Council, Seat};
use crate::routing::Pool;
use crate::system_case::Principal;
use crate::{CaseId, Time};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Case {
    pub id: CaseId,
    pub definition: DefinitionId,
    /// Zero until the case has started.
    pub revision: u64,
    pub context: Object,
    #[serde(default)]
    pub key: Option<String>,
    pub cost_cap: Option<Name>,
    pub children: Vec<CaseId>,
    pub retried_as: Option<CaseId>,
    /// The latest of its reruns.
    #[serde(default)]
    pub rerun_as: Option<CaseId>,
    pub system: Option<Principal>,
    pub(super) retry_of: Option<CaseId>,
    #[serde(default)]
    pub(super) rerun_of: Option<CaseId>,
    /// The paths of its fields, should its definition name none.
    #[serde(default)]
    pub(super) default_fields: Vec<Vec<String>>,
    pub(super) fingerprint: String,
    #[serde(default)]
    pub(super) traceparent: Option<String>,
    #[serde(default)]
    pub(super) indexed: bool,
    pub(super) lineage: Option<Lineage>,
    pub(super) started_at: Time,
    pub(super) ended: Option<(Status, Ending, Time)>,
    pub(super) suspended: bool,
    /// Why, if casehive has suspended it.
    #[serde(default)]
    pub(super) quarantine: Option<String>,
    /// How often the context has changed, `_diagnostics` aside.
    pub(super) changes: u64,
    /// The binding that last wrote each key; None for a signal.
    pub(super) writers: BTreeMap<Text, Option<Name>>,
    pub(super) goals: Vec<Name>,
    pub(super) milestones: BTreeMap<Name, MilestoneState>,
    pub(super) bindings: BTreeMap<Name, Progress>,
    /// The first error of each condition.
    pub(super) errors: BTreeMap<String, String>,
    /// For each binding whose tasks found no free agent, whom they wait for.
    pub(super) queues: Vec<(Name, Pool)>,
    /// The latest CloudEvents, so that a repeat is known.
    pub(super) events_seen: VecDeque<String>,
    /// The events that have come by its key and have yet to fire any binding, each with its trigger.
    #[serde(default)]
    pub(super) deliveries: VecDeque<(Name, Json)>,
    pub(super) agents: Vec<Record>,
    pub(super) contributions: Vec<Contribution>,
    /// The latest agent whose setback was its task's last.
    pub(super) culprit: Option<(Name, Cause)>,
    /// The agent whose attempt took longest, and its milliseconds.
    pub(super) slowest: Option<(Name, u64)>,
    /// The latest messages, each with who may read it.
    pub(super) messages: VecDeque<(Message, Vec<Name>)>,
    /// The latest pheromones that agents have laid, each with its agent.
    pub(super) signals: VecDeque<(Name, String)>,
    pub(super) recalling: Recalling,
    pub(super) trials: Vec<TrialEntry>,
    /// The bindings that have been given feedback; None for the whole case.
    pub(super) scored: Vec<Option<Name>>,
    /// The latest for each of those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) scores: Vec<super::Score>,
    /// The milliseconds that it has been running, as of its latest event.
    pub(super) worked: (u64, Time),
    pub(super) ledger: Ledger,
    pub(super) dispatches: u64,
    /// How often it has asked a quota for a place.
    #[serde(default)]
    pub(super) tickets: u64,
    pub(super) questions: u32,
    pub(super) firings: u64,
    #[serde(default)]
    pub(super) deferral: Option<Deferral>,
    #[serde(default)]
    pub(super) saga: Saga,
    #[serde(default)]
    pub(super) undoing: Option<Box<Undoing>>,
    /// The case that waits for it to undo its work.
    #[serde(default)]
    pub(super) undo_awaited_by: Option<CaseId>,
    /// The case that is to take over its work, once it has undone what it must.
    #[serde(default)]
    pub(super) successor: Option<Box<Start>>,
}

/// A turn has left work for later ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deferral {
    /// The node that goes on with it.
    pub node: i64,
    /// Whether that includes questions or sub-cases that are yet to be opened.
    pub opening: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Running,
    Waiting,
    Suspended,
    Completed,
    Faulted,
    Cancelled,
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Running, Self::Waiting, Self::Suspended, Self::Completed, Self::Faulted, Self::Cancelled];

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Faulted | Self::Cancelled)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "RUNNING",
            Self::Waiting => "WAITING",
            Self::Suspended => "SUSPENDED",
            Self::Completed => "COMPLETED",
            Self::Faulted => "FAULTED",
            Self::Cancelled => "CANCELLED",
        }
    }
}

/// Where a sub-case stands in its family.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lineage {
    pub root: CaseId,
    pub parent: CaseId,
    pub part: PartId,
    /// The definitions above it, the root's first.
    pub ancestors: Vec<Name>,
    pub awaited: bool,
    /// Whether every case up to the root awaits its child, so that the root's end will reach this one.
    pub attached: bool,
    /// The root's `budget.tasks`.
    pub budget: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MilestoneState {
    pub lifecycle_status: Lifecycle,
    pub sla_status: Sla,
    pub sla_deadline: Option<Time>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Lifecycle {
    #[default]
    Pending,
    Active,
    Completed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Sla {
    #[default]
    NotStarted,
    OnTrack,
    Breached,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) enum Recalling {
    #[default]
    NotYet,
    Asked(Object),
    Done,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// What this case has spent, and in a root also what its descendants have drawn.
    pub tasks: u64,
    pub cost: f64,
    /// In a child: how much of that it has told the root of, and how much the root has covered.
    pub tasks_asked: u64,
    pub cost_told: f64,
    pub tasks_granted: u64,
}

impl Case {
    pub fn exists(&self) -> bool {
        self.revision > 0
    }

    pub fn status(&self) -> Status {
        if let Some((status, ..)) = &self.ended {
            return *status;
        }
        let is_held = |binding: &Name| self.queues.iter().any(|(queued, pool)| queued == binding && !pool.available);
        let running = |(binding, firing): (_, &Firing)| {
            firing.open.has_running() || (firing.open.has_ready() && !is_held(binding))
        };
        match self.suspended {
            true => Status::Suspended,
            false if self.deferral.is_some() || self.recall_owed().is_some() => Status::Running,
            false if self.firings().any(running) => Status::Running,
            false if self.undoing.as_ref().is_some_and(|it| it.child_is_running == Some(true)) => Status::Running,
            false => Status::Waiting,
        }
    }

    /// Derived from the state, so a restart finds the same attempts still owed.
    pub fn attempts_owed(&self) -> impl Iterator<Item = &Attempt> {
        self.firings().flat_map(|(_, firing)| firing.open.attempts())
    }

    /// The features to find precedents by, while it waits for those.
    pub fn recall_owed(&self) -> Option<&Object> {
        if let (Recalling::Asked(features), None) = (&self.recalling, &self.ended) { Some(features) } else { None }
    }

    /// Whether it is part of the way through opening many questions or sub-cases.
    pub fn is_opening(&self) -> bool {
        self.is_active() && self.deferral.is_some_and(|deferral| deferral.opening)
    }

    pub fn ended_at(&self) -> Option<Time> {
        self.ended.as_ref().map(|(.., at)| *at)
    }

    /// The number of its latest dispatch.
    pub fn last_dispatch(&self) -> u64 {
        self.dispatches
    }

    /// Whether the context has changed under any of its open human tasks.
    pub fn has_outdated_questions(&self) -> bool {
        self.firings().any(|(_, firing)| firing.open.questions().next().is_some() && firing.context != self.context)
    }

    /// The pools that it has tasks waiting in.
    pub fn pools(&self) -> impl Iterator<Item = &Pool> {
        self.queues.iter().map(|(_, pool)| pool)
    }

    /// Whether it is a sub-case whose parent waits, or waited, for its result.
    pub fn is_awaited(&self) -> bool {
        self.lineage.as_ref().is_some_and(|lineage| lineage.awaited)
    }

    /// Its parent and its children.
    pub fn kin(&self) -> impl Iterator<Item = &CaseId> {
        self.lineage.iter().map(|lineage| &lineage.parent).chain(&self.children)
    }

    /// The numbers of its open human tasks.
    pub fn open_questions(&self) -> impl Iterator<Item = u32> {
        self.firings().flat_map(|(_, firing)| firing.open.questions()).map(|question| question.number)
    }

    pub(super) fn is_active(&self) -> bool {
        self.exists() && self.ended.is_none() && !self.suspended
    }

    /// Whether it may fire bindings that do not undo.
    pub(super) fn is_advancing(&self) -> bool {
        self.is_active() && self.undoing.is_none()
    }

    /// Whether its conditions, timers and goals count. They do not while it undoes work, or does that work again.
    pub(super) fn follows_rules(&self) -> bool {
        self.is_advancing() && self.saga.again.is_empty()
    }

    /// The sub-case that it waits for to undo its work.
    pub(super) fn undoing_child(&self) -> Option<&Effect> {
        self.undoing.as_ref()?.child_is_running?;
        self.saga.standing.last()
    }

    /// What the binding's next firing takes over from an earlier case.
    pub(super) fn redone(&self, binding: &str) -> Option<&Unfinished> {
        let cut_short = || self.bindings.get(binding).filter(|it| it.redo)?.unfinished.as_deref();
        self.saga.turn_of(binding).or_else(cut_short)
    }

    pub(super) fn firings(&self) -> impl Iterator<Item = (&Name, &Firing)> {
        self.bindings.iter().filter_map(|(name, progress)| Some((name, progress.firing.as_deref()?)))
    }

    pub(super) fn firing(&self, binding: &str) -> Option<&Firing> {
        self.bindings.get(binding)?.firing.as_deref()
    }

    /// Notes whom a ready task waits for.
    pub(super) fn join_lane(&mut self, id: &PartId, pool: &Pool) {
        if let Some(firing) = self.bindings.get_mut(&id.binding).and_then(|progress| progress.firing.as_mut()) {
            firing.open.join_lane(id.index(), pool);
        }
    }

    pub(super) fn council(&self, binding: &str) -> Option<&Council> {
        self.firing(binding)?.plan.council()
    }

    /// If the part is one of a group's.
    pub(super) fn seat(&self, id: &PartId) -> Option<&Seat> {
        self.firing(&id.binding)?.plan.seat(id.index())
    }

    pub(super) fn part(&self, id: &PartId) -> Option<&Part> {
        self.firing(&id.binding)?.open.get(id.index())
    }

    pub(super) fn next_deadline(&self) -> Option<Time> {
        let parts = self.firings().filter_map(|(_, firing)| firing.open.first_due()).map(|(due, _)| due);
        // A timer that comes due during its binding's last firing waits for that to end.
        let timers = self.bindings.values().filter(|progress| progress.firing.is_none()).filter_map(|it| it.timer);
        let slas = self.milestones.values().filter(|it| it.sla_status == Sla::OnTrack);
        let slas = slas.filter(|it| it.lifecycle_status != Lifecycle::Completed).filter_map(|it| it.sla_deadline);
        parts
            .chain(timers.chain(slas).filter(|_| self.follows_rules()))
            .min()
            .filter(|_| self.is_active() && self.recall_owed().is_none())
    }
}
