//! What can happen to a case. These are stored: a field may be added, and nothing else may change.

use casehive_expr::{Json, List, Object};
use casehive_spec::{DefinitionId, Delegation, Message, Name, Recording, Usage};
use serde::{Deserialize, Serialize};

use super::Start;
use super::experiments::TrialEntry;
use super::firing::PartId;
use super::fit::Fit;
use super::saga::{Effect, Undoing};
use super::scores::Score;
use super::state::{Deferral, MilestoneState};
use crate::counter::Record;
use crate::health::Cause;
use crate::inbox::Question;
use crate::plan::{Ask, Plan};
use crate::routing::{Decision, Occasion, Pool};
use crate::semaphore::Limit;
use crate::{CaseId, Time};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum Event {
    CaseStarted(Box<Start>),
    /// With a reason, casehive did it, and has taken back the attempts in flight.
    CaseSuspended {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    CaseResumed,
    CaseUpgraded(Box<Upgrade>),
    CaseCompleted(Ending),
    CaseFaulted(Ending),
    CaseCancelled(Ending),
    CaseRetried {
        retried_as: CaseId,
    },

    CaseRerun {
        rerun_as: CaseId,
    },
    /// An empty path lays an object's keys over the context.
    SignalReceived {
        path: Vec<String>,
        value: Json,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        append: bool,
        by: String,
    },
    CloudEventReceived {
        key: String,
        bindings: Vec<Name>,
        event: Json,
        /// Set if it came by the case's key.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        trigger: Option<Name>,
    },
    FeedbackGiven {
        #[serde(flatten)]
        score: Box<Score>,
        /// The scores that no longer count.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        replaced: Vec<Score>,
    },
    RecallAsked {
        features: Object,
    },
    CasesRecalled {
        experiences: List,
    },
    MilestoneChanged {
        milestone: Name,
        #[serde(flatten)]
        state: MilestoneState,
    },
    GoalReached {
        goal: Name,
    },
    ConditionFailed {
        subject: String,
        error: String,
    },
    TimerSet {
        binding: Name,
        due: Option<Time>,
    },
    /// A turn has used up its budget. Later ones go on with the rest, until the case has caught up.
    WorkDeferred(Deferral),
    CaughtUp,

    BindingFired(Fired),
    BindingCompleted {
        binding: Name,
        /// The keys that changed, with their new values.
        wrote: Object,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    },
    /// It will be exhausted so, once its attempts in flight have ended.
    BindingFailing(Exhausted),
    BindingExhausted(Exhausted),
    BindingCancelled {
        binding: Name,
    },
    ItemSkipped {
        #[serde(flatten)]
        part: PartId,
        reason: String,
    },
    /// A result named a key that only a person may write.
    WriteRefused {
        binding: Name,
        key: String,
    },

    /// A binding's result has replaced what another wrote while it was at work, and so what it never saw.
    WriteLost {
        binding: Name,
        key: String,
        of: Name,
    },
    /// Also each further batch of a swarm's round, and what a coordinator delegates in its round.
    RoundBegan {
        binding: Name,
        round: u32,
        asks: Vec<Ask>,
        charge: u64,
    },
    AgreementReached {
        binding: Name,
        group: Name,
        on: Json,
        agents: Vec<Name>,
    },
    CoordinatorReplaced {
        binding: Name,
        group: Name,
        from: Option<Name>,
        to: Name,
        reason: String,
    },
    /// A member has left the project, and one that has joined the group since takes its place in the task.
    MemberReplaced {
        binding: Name,
        group: Name,
        from: Name,
        to: Name,
    },
    StormDetected {
        binding: Name,
        group: Name,
        agent: Name,
    },
    MessageHeard {
        #[serde(flatten)]
        message: Message,
        audience: Vec<Name>,
    },
    SignalsRaised {
        agent: Name,
        names: Vec<String>,
    },
    /// An agent tried something that its role does not allow, and was ignored.
    RoleOverstepped {
        agent: Name,
        reason: String,
    },

    /// It has reached the target of a patch on trial.
    TrialEntered(TrialEntry),
    TasksQueued {
        queues: Vec<(Name, Pool)>,
    },
    /// An agent that has quotas is chosen. The task is dispatched once it has a place under each.
    TaskRouted {
        #[serde(flatten)]
        part: PartId,
        capability: Name,
        agent: Name,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        domain: Option<String>,
        routing: Decision,
    },
    QuotaAsked {
        #[serde(flatten)]
        part: PartId,
        ticket: u64,
        #[serde(flatten)]
        limit: Limit,
    },
    QuotaGranted {
        #[serde(flatten)]
        part: PartId,
        /// Set if the place is yet to come free.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<Time>,
    },
    /// The task gives up its agent, and all but its first so many tickets.
    QuotaLeft {
        #[serde(flatten)]
        part: PartId,
        kept: usize,
    },
    /// An attempt that a crash cut off must wait its turn to be made again.
    TaskWithdrawn {
        #[serde(flatten)]
        part: PartId,
    },
    TaskDispatched {
        #[serde(flatten)]
        part: PartId,
        capability: Name,
        agent: Name,
        attempt: u32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        domain: Option<String>,
        routing: Decision,
        #[serde(default, skip_serializing_if = "is_zero")]
        node: i64,
    },
    /// Another node makes the attempt from now on, with the same key.
    TaskTakenOver {
        #[serde(flatten)]
        part: PartId,
        node: i64,
    },
    /// A crash has cut the attempt off. It is made again with the same key.
    TaskInterrupted {
        #[serde(flatten)]
        part: PartId,
        agent: Name,
    },
    /// It comes just before the end of its attempt.
    AttemptRecorded {
        #[serde(flatten)]
        part: PartId,
        recording: Box<Recording>,
    },
    TaskCompleted {
        #[serde(flatten)]
        tried: Tried,
        output: Json,
        /// What a hive's coordinator gave in place of an output.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        delegated: Vec<Delegation>,
        #[serde(default, skip_serializing_if = "Json::is_null")]
        state: Json,
    },
    /// A model has ended its attempt with calls of its tools. Its task goes on once they have ended.
    ToolsCalled {
        #[serde(flatten)]
        tried: Tried,
        calls: Vec<Delegation>,
        state: Json,
        charge: u64,
    },
    /// The reason goes back to the model.
    ToolCallFailed {
        #[serde(flatten)]
        part: PartId,
        tool: Name,
        reason: String,
    },
    TaskDeclined(Setback),
    TaskFailed(Setback),
    TaskExpired(Setback),
    TaskBusy {
        #[serde(flatten)]
        tried: Tried,
        reason: String,
        same_key: bool,
        /// Whether the agent may have done some of the task, or be at work on it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unknown: bool,
    },
    OutcomeAsked {
        #[serde(flatten)]
        part: PartId,
        #[serde(flatten)]
        question: Box<Question>,
    },
    /// A person has said whether an attempt had its effect.
    OutcomeSettled {
        #[serde(flatten)]
        part: PartId,
        happened: bool,
        output: Json,
        by: String,
    },
    /// A back-off is over.
    TaskReady {
        #[serde(flatten)]
        part: PartId,
    },

    HumanTaskOpened {
        #[serde(flatten)]
        part: PartId,
        #[serde(flatten)]
        question: Box<Question>,
    },
    /// An upgrade has given an inbox entry other words, or another binding.
    QuestionChanged {
        #[serde(flatten)]
        part: PartId,
        #[serde(flatten)]
        question: Box<Question>,
    },
    HumanTaskCompleted {
        #[serde(flatten)]
        part: PartId,
        answer: Object,
    },

    SubCaseStarted {
        #[serde(flatten)]
        part: PartId,
        child: CaseId,
        awaited: bool,
    },
    SubCaseStatus {
        #[serde(flatten)]
        part: PartId,
        running: bool,
    },
    SubCaseEnded {
        #[serde(flatten)]
        part: PartId,
        child: CaseId,
        /// Only if the child completed.
        context: Option<Object>,
        agents: Vec<Record>,
    },

    EffectNoted(Box<Effect>),
    /// It ends as this says, once its effects are undone. A sub-case that had completed is open again.
    UndoBegan(Undoing),
    /// Its case is undoing, and wants no more of it.
    BindingAbandoned {
        binding: Name,
    },
    SubCaseUndoing {
        #[serde(flatten)]
        part: PartId,
        child: CaseId,
    },
    /// That case is to hear when this one has ended.
    UndoAwaited {
        parent: CaseId,
    },
    /// A task that undoes is exhausted.
    UndoAsked {
        #[serde(flatten)]
        part: PartId,
        #[serde(flatten)]
        question: Box<Question>,
    },
    UndoRetried {
        #[serde(flatten)]
        part: PartId,
        by: String,
    },
    EffectUndone {
        #[serde(flatten)]
        part: PartId,
        firing: u64,
        /// Set if a person has undone it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    EffectPassedOver {
        #[serde(flatten)]
        part: PartId,
        firing: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    /// It hands its work over to this case once it has ended.
    SuccessorNamed {
        start: Box<Start>,
    },
    /// A child has told the root what it has spent, in all.
    BudgetAsked {
        tasks: u64,
        cost: f64,
    },
    BudgetGranted {
        tasks: u64,
    },
    /// The root has covered a descendant's spending.
    BudgetDrawn {
        child: CaseId,
        tasks: u64,
        cost: f64,
    },
}

impl Event {
    pub fn ends_case(&self) -> bool {
        matches!(self, Self::CaseCompleted(_) | Self::CaseFaulted(_) | Self::CaseCancelled(_))
    }

    pub fn sets_definition(&self) -> bool {
        matches!(self, Self::CaseStarted(_) | Self::CaseUpgraded(_))
    }

    pub fn setback(&self) -> Option<&Setback> {
        if let Self::TaskDeclined(it) | Self::TaskFailed(it) | Self::TaskExpired(it) = self { Some(it) } else { None }
    }

    /// If this is the end of an attempt: how it ended, and the attempt.
    pub fn attempt(&self) -> Option<(&'static str, &Tried)> {
        match self {
            Self::TaskCompleted { tried, .. } | Self::ToolsCalled { tried, .. } => Some(("completed", tried)),
            Self::TaskDeclined(setback) => Some(("declined", &setback.tried)),
            Self::TaskFailed(setback) => Some(("failed", &setback.tried)),
            Self::TaskExpired(setback) => Some(("expired", &setback.tried)),
            Self::TaskBusy { tried, .. } => Some(("busy", tried)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upgrade {
    pub definition: DefinitionId,
    pub revision: u64,
    pub indexed: bool,
    #[serde(flatten)]
    pub fit: Fit,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    /// The kind of `completion` that held, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Its `cbr` features as it ended, by which later cases recall it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub features: Option<Object>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub over_budget: bool,
    /// It had completed, and has since been undone. So it has been counted already.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_second: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fired {
    pub binding: Name,
    #[serde(skip_serializing_if = "Plan::is_one")]
    pub plan: Plan,
    /// Results that a retry took over.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<(usize, Json)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrote: Option<Object>,
    /// The exhausted bindings that this firing answers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub escalates: Vec<Name>,
    /// Whether it takes back the latest effect.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub undoes: bool,
    /// What it takes from the budget.
    pub charge: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exhausted {
    pub binding: Name,
    /// What `_diagnostics` will say.
    pub status: String,
    pub reason: String,
    /// Whether the case can go on without it.
    pub tolerated: bool,
    /// The group of sub-cases that is exhausted with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<Name>,
}

/// An attempt that has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tried {
    #[serde(flatten)]
    pub part: PartId,
    pub capability: Name,
    pub agent: Name,
    pub attempt: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    pub duration_ms: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Whether its agent said that it cost nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_free: bool,
}

impl Tried {
    pub fn occasion(&self) -> Occasion {
        Occasion { domain: self.domain.clone(), is_retry: self.attempt > 1 }
    }
}

/// An attempt that has ended badly.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setback {
    #[serde(flatten)]
    pub tried: Tried,
    pub reason: String,
    pub cause: Cause,
    /// None if the task is not tried again.
    pub retry: Option<Retry>,
    /// None in an event of format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<Class>,
    /// Whether some of the work may have been done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub same_key: bool,
}

/// What a setback says of the next try.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// It may go better.
    Passing,
    /// With this agent it would go the same way.
    Lasting,
    /// It might do the work twice.
    Unknown,
}

impl Setback {
    /// Whether it is a wrong answer that was caught and goes to another try, as the router expects some to be.
    pub fn is_priced_in(&self, definition: &casehive_spec::Definition) -> bool {
        self.is_caught() && definition.worth(&self.tried.capability).is_some()
    }

    pub(super) fn is_caught(&self) -> bool {
        self.cause == Cause::Unaccepted && self.retry.is_some()
    }

    pub(super) fn outcome(&self) -> &'static str {
        match self.cause {
            Cause::Declined => "declined",
            Cause::Expired => "expired",
            _ => "failed",
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    pub same_agent: bool,
    pub not_before: Option<Time>,
}

fn is_zero(number: &i64) -> bool {
    *number == 0
}
