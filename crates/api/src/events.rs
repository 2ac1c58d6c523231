//! Events as users see them. What is stored is the engine's own business, so a field is shown only if it is listed here.

use casehive_core::Time;
use casehive_engine::Recorded;
use casehive_expr::Object;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that happened. Its other fields depend on its type.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Event")]
pub struct EventView {
    /// Its place in its stream, from 1.
    pub seq: u64,
    pub at: Time,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(flatten)]
    #[schemars(with = "std::collections::BTreeMap<String, casehive_expr::Json>")]
    pub fields: Object,
}

impl EventView {
    pub(crate) fn new(Recorded { seq, at, event, .. }: Recorded<Object>) -> Self {
        let kind = event["type"].to_text();
        let fields = Fields::of(&kind);
        debug_assert!(
            event
                .keys()
                .all(|key| &**key == "type" || fields.shown.contains(&&**key) || fields.kept_back.contains(&&**key)),
            "say which fields of {kind} users may see: {event:?}"
        );
        let shown = event.iter().filter(|(key, _)| fields.shown.contains(&&***key));
        Self { seq, at, kind, fields: shown.map(|(key, value)| (key.clone(), value.clone())).collect() }
    }
}

/// The fields of one type of event.
struct Fields {
    shown: &'static [&'static str],
    kept_back: &'static [&'static str],
}

impl Fields {
    fn of(kind: &str) -> Self {
        let shown = of_case(kind).or_else(|| of_group(kind)).or_else(|| of_evolution(kind)).or_else(|| of_tenant(kind));
        let kept_back: &[&str] = match kind {
            // A project's files and patches are the operator's business, and may hold a key written out.
            "REVISION_APPLIED" => &["documents", "secrets"],
            "IMPROVEMENT_DRAFTED" | "IMPROVEMENT_STARTED" | "IMPROVEMENT_EVALUATED" => &["change", "alternatives"],
            "FEEDBACK_GIVEN" => &["tasks", "replaced", "occasions"],
            // A channel is closed to all but its members.
            "MESSAGE_POSTED" | "MESSAGE_HEARD" => &["body"],
            "WORK_DEFERRED" => &["node", "opening"],
            "CASE_STARTED" | "CASE_UPGRADED" => &["indexed", "inputs"],
            "ATTEMPT_RECORDED" => &["recording"],
            "TASK_BUSY" => &["unknown"],
            "TOOLS_CALLED" => &["state"],
            "CASE_CANCELLED" | "UNDO_BEGAN" => &["isSecond"],
            "SUCCESSOR_NAMED" => &["start"],
            "QUOTA_ASKED" => &["ticket", "isOverall", "isRate"],
            "QUOTA_LEFT" => &["kept"],
            _ => &[],
        };
        Self { shown: shown.unwrap_or_default(), kept_back }
    }
}

/// The fields of an attempt that has ended, and some more.
macro_rules! attempt_and {
    ($($more:literal),*) => {
        &["binding", "item", "call", "capability", "agent", "attempt", "domain", "durationMs", "cost", "tokens", "cachedTokens", "estimated", "isFree", $($more),*]
    };
}

fn of_case(kind: &str) -> Option<&'static [&'static str]> {
    Some(match kind {
        "CASE_STARTED" => &[
            "caseId",
            "definition",
            "revision",
            "context",
            "key",
            "fingerprint",
            "by",
            "trigger",
            "traceparent",
            "costCap",
            "system",
            "lineage",
            "carried",
        ],
        "CASE_SUSPENDED" => &["reason"],
        "CASE_RESUMED" => &[],
        "CASE_UPGRADED" => &["definition", "revision", "renames", "dropped"],
        "CASE_COMPLETED" | "CASE_FAULTED" | "CASE_CANCELLED" => &["outcome", "reason", "features", "overBudget"],
        "CASE_RETRIED" => &["retriedAs"],
        "CASE_RERUN" => &["rerunAs"],
        "SIGNAL_RECEIVED" => &["path", "value", "append", "by"],
        "CLOUD_EVENT_RECEIVED" => &["key", "bindings", "event", "trigger"],
        "FEEDBACK_GIVEN" => &["score", "binding", "expected", "note", "by", "isJudged", "credited"],
        "RECALL_ASKED" => &["features"],
        "CASES_RECALLED" => &["experiences"],
        "MILESTONE_CHANGED" => &["milestone", "lifecycleStatus", "slaStatus", "slaDeadline"],
        "GOAL_REACHED" => &["goal"],
        "CONDITION_FAILED" => &["subject", "error"],
        "TIMER_SET" => &["binding", "due"],
        "WORK_DEFERRED" | "CAUGHT_UP" => &[],

        "BINDING_FIRED" => &["binding", "plan", "kept", "wrote", "escalates", "undoes", "charge"],
        "BINDING_COMPLETED" => &["binding", "wrote", "note"],
        "BINDING_EXHAUSTED" | "BINDING_FAILING" => &["binding", "status", "reason", "tolerated", "group"],
        "BINDING_CANCELLED" | "BINDING_ABANDONED" => &["binding"],
        "ITEM_SKIPPED" => &["binding", "item", "reason"],
        "WRITE_REFUSED" => &["binding", "key"],

        "ROUND_BEGAN" => &["binding", "round", "asks", "charge"],
        "AGREEMENT_REACHED" => &["binding", "group", "on", "agents"],
        "COORDINATOR_REPLACED" => &["binding", "group", "from", "to", "reason"],
        "MEMBER_REPLACED" => &["binding", "group", "from", "to"],
        "STORM_DETECTED" => &["binding", "group", "agent"],
        "MESSAGE_HEARD" => &["channel", "from", "to", "caseId", "audience"],
        "SIGNALS_RAISED" => &["agent", "names"],
        "ROLE_OVERSTEPPED" => &["agent", "reason"],

        "TRIAL_ENTERED" => &["improvement", "arm", "binding", "item", "call", "withRetries", "completed", "outlay"],
        "TASKS_QUEUED" => &["queues"],
        "TASK_DISPATCHED" => {
            &["binding", "item", "call", "capability", "agent", "attempt", "domain", "routing", "node"]
        }
        "TASK_ROUTED" => &["binding", "item", "call", "capability", "agent", "domain", "routing"],
        "QUOTA_ASKED" => &["binding", "item", "call", "quota", "value"],
        "QUOTA_GRANTED" => &["binding", "item", "call", "from"],
        "QUOTA_LEFT" | "TASK_WITHDRAWN" => &["binding", "item", "call"],
        "TASK_TAKEN_OVER" => &["binding", "item", "call", "node"],
        "TASK_COMPLETED" => attempt_and!("output", "delegated", "state"),
        "TASK_DECLINED" | "TASK_FAILED" | "TASK_EXPIRED" => {
            attempt_and!("reason", "cause", "retry", "class", "sameKey")
        }
        "TOOLS_CALLED" => attempt_and!("calls", "charge"),
        "TOOL_CALL_FAILED" => &["binding", "item", "call", "tool", "reason"],
        "TASK_INTERRUPTED" => &["binding", "item", "call", "agent"],
        "OUTCOME_SETTLED" => &["binding", "item", "call", "happened", "output", "by"],
        "WRITE_LOST" => &["binding", "key", "of"],
        "TASK_BUSY" => attempt_and!("reason", "sameKey"),
        "TASK_READY" | "ATTEMPT_RECORDED" => &["binding", "item", "call"],

        "HUMAN_TASK_OPENED" | "OUTCOME_ASKED" | "UNDO_ASKED" | "QUESTION_CHANGED" => &[
            "binding",
            "item",
            "call",
            "number",
            "title",
            "input",
            "outcomes",
            "candidateGroups",
            "candidateUsers",
            "restricted",
            "openedAt",
            "expiresAt",
            "scope",
            "priority",
            "resultSchema",
        ],
        "HUMAN_TASK_COMPLETED" => &["binding", "item", "call", "answer"],

        "SUB_CASE_STARTED" => &["binding", "item", "child", "awaited"],
        "SUB_CASE_STATUS" => &["binding", "item", "running"],
        "SUB_CASE_ENDED" => &["binding", "item", "child", "context", "agents"],
        "EFFECT_NOTED" => &["binding", "item", "firing", "task", "child"],
        "UNDO_BEGAN" => &["status", "outcome", "reason", "overBudget"],
        "SUB_CASE_UNDOING" => &["binding", "item", "child"],
        "UNDO_AWAITED" => &["parent"],
        "UNDO_RETRIED" | "EFFECT_UNDONE" | "EFFECT_PASSED_OVER" => &["binding", "item", "firing", "by"],
        "BUDGET_ASKED" => &["tasks", "cost"],
        "BUDGET_GRANTED" => &["tasks"],
        "BUDGET_DRAWN" => &["child", "tasks", "cost"],
        _ => return None,
    })
}

fn of_group(kind: &str) -> Option<&'static [&'static str]> {
    Some(match kind {
        "GROUP_FORMED" => &["group", "topology", "parent", "selfDetermination", "origin"],
        "GROUP_DECLARED" => &["group", "charter"],
        "GROUP_AMENDED" => &["group", "parent", "selfDetermination"],
        "GROUP_STATE_CHANGED" => &["group", "state"],
        "GROUPS_PRUNED" => &["groups", "channels"],
        "TOPOLOGY_CHANGED" => &["group", "from", "to", "by"],
        "MEMBER_JOINED" => &["group", "agent", "provisioned"],
        "MEMBER_LEFT" => &["group", "agent"],
        "ROLE_ADOPTED" | "ROLE_RELEASED" => &["group", "agent", "role"],
        "CHANNEL_OPENED" | "CHANNEL_CLOSED" => &["id", "kind", "group", "member", "last_members"],
        "MESSAGE_POSTED" => &["channel", "from", "to", "caseId"],

        "MOTION_MADE" => &["number", "kind", "group", "motion", "members", "by", "needsApproval"],
        "MOTION_DECIDED" => &["number", "outcome", "by"],
        "MOTION_REFUSED" => &["group", "motion", "by", "reason", "overstepped"],
        "TEAMS_DETECTED" => &["teams"],
        "PROVISION_REQUESTED" => &["group", "agent", "caseId"],
        "PROVISION_COMPLETED" => &["group", "caseId"],
        "PROVISION_FAILED" => &["group", "caseId", "reason"],

        "PHEROMONE_DEPOSITED" => &["group", "agent", "name", "strength", "halfLifeMs"],
        "PHEROMONE_USED" | "CONSENSUS_REACHED" => &["group", "name"],
        _ => return None,
    })
}

fn of_evolution(kind: &str) -> Option<&'static [&'static str]> {
    Some(match kind {
        "CONCERN_RAISED" => &["source", "category", "target", "area", "detail", "raisedAt"],
        "SOURCE_FAILED" => &["source", "reason"],
        "ERRAND_STARTED" => &["caseId", "purpose"],
        "ERRAND_ENDED" => &["caseId"],
        "BREAKER_CHANGED" => &["state", "reason", "healthySince", "harmless"],
        "CATEGORY_PAUSED" => &["category", "until"],
        "TICK_TRACED" => &["tracedAt", "breaker", "proposals", "outcomes"],

        "IMPROVEMENT_PROPOSED" => &["improvement", "kind", "category", "area", "target", "by", "concerns", "trial"],
        "IMPROVEMENT_DRAFTED" => &["improvement", "context"],
        "IMPROVEMENT_QUEUED" | "REVERT_REQUESTED" => &["improvement", "reason"],
        "APPROVAL_ASKED" => &["improvement", "reason", "until"],
        "IMPROVEMENT_APPROVED" => &["improvement", "by"],
        "EVIDENCE_SHOWN" => &["improvement", "inputs"],
        "EVALUATION_BEGAN" => &["improvement", "known", "needsGain", "worth", "unrighted"],
        "ARM_EVALUATED" => &["improvement", "arm", "scores", "cost"],
        "IMPROVEMENT_EVALUATED" => &["improvement", "evaluation"],
        "IMPROVEMENT_STARTED" | "IMPROVEMENT_JUDGED" => &["improvement", "trial"],
        "IMPROVEMENT_LANDED" => &["improvement", "context", "baseline"],
        "IMPROVEMENT_KEPT" => &["improvement", "reason", "baseline"],
        "WATCH_ENDED" | "IMPROVEMENT_PRUNED" => &["improvement"],
        "EDITS_OVERRIDDEN" => &["improvement", "paths"],
        "IMPROVEMENT_ENDED" => &["improvement", "status", "reason"],

        "TRIAL_BEGAN" => {
            &["improvement", "share", "metric", "alpha", "maxCases", "maxDuration", "resultWithin", "margin"]
        }
        "TRIAL_CASE_ENTERED" => &["caseId", "arm"],
        "TRIAL_CASE_ENDED" => &["caseId", "score", "broke", "outlay"],
        "TRIAL_CASE_SCORED" => &["arm", "score", "outlay"],
        "TRIAL_CLOSED" => &["verdict"],
        _ => return None,
    })
}

fn of_tenant(kind: &str) -> Option<&'static [&'static str]> {
    Some(match kind {
        "REVISION_APPLIED" => &["revision", "digest"],
        "AGENT_PAUSED" | "AGENT_RESUMED" => &["agent"],
        "COST_CAP_SET" => &["maxCost", "temporary"],
        "CLOUD_EVENT_DELIVERED" => &["source", "eventId", "eventType", "cases"],
        "SCHEDULE_SET" => &["trigger", "schedule", "due"],
        "SCHEDULE_REMOVED" => &["trigger"],
        "SCHEDULE_TICKED" => &["trigger", "tick", "caseId", "refusal", "due"],
        "HEALTH_MEASURED" => &["score", "resultScore", "areas"],
        "AREA_OBSERVED" => &["area", "definition", "good", "bad", "by"],
        _ => return None,
    })
}
