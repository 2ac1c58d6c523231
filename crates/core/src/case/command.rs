use casehive_expr::{Json, List, Object};
use casehive_spec::{DefinitionId, Message, Name, Reply};
use serde::{Deserialize, Serialize};

use super::carried::Carried;
use super::firing::PartId;
use super::fit::Renames;
use super::scores::Feedback;
use super::state::Lineage;
use crate::access::Caller;
use crate::audit::AuditEntry;
use crate::counter::Record;
use crate::system_case::Principal;
use crate::{CaseId, Time};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    /// Starts the case, or does nothing if the same request already has.
    Start(Box<Start>),
    /// Lets time pass.
    Tick,
    Signal {
        path: String,
        value: Json,
        /// Whether the value is added to the list at the path.
        append: bool,
        by: Caller,
    },
    /// A CloudEvent in its JSON form.
    Notify {
        event: Json,
        /// The definitions whose cases get it by their keys instead.
        except: Vec<Name>,
    },
    /// A trigger's event, for the case that has its key.
    Deliver {
        trigger: Name,
        event: Json,
    },
    /// An answer to the case's nth human task.
    Answer {
        question: u32,
        /// Of what the person was shown.
        version: Option<String>,
        outcome: Option<String>,
        data: Object,
        by: Caller,
    },
    /// The end of the case's nth dispatch.
    Reply {
        dispatch: u64,
        reply: Reply,
    },
    /// The same from the node that made the attempt, which counts only while the attempt is still that node's.
    ReplyFrom {
        node: i64,
        dispatch: u64,
        reply: Reply,
    },
    /// The node that decides is to make this attempt from now on.
    TakeOver {
        dispatch: u64,
    },
    /// A crash has cut this attempt off.
    Interrupted {
        dispatch: u64,
    },
    /// The node that has this attempt may not make it again without waiting.
    Withdraw {
        node: i64,
        dispatch: u64,
    },
    /// A semaphore has granted a task's ticket.
    Admit {
        binding: Name,
        item: Option<usize>,
        ticket: u64,
        from: Option<Time>,
    },
    Suspend,
    Resume,
    Cancel {
        reason: String,
    },
    /// Starts a new case from this faulted or cancelled one's context and finished work.
    Retry(Renames),
    /// Starts a case that has been made from this one's history.
    Rerun(Box<Start>),
    /// Moves the case to the current revision.
    Upgrade(Renames),
    Feedback {
        #[serde(flatten)]
        feedback: Feedback,
        by: Caller,
    },
    /// The same from the agent that judges the case.
    Judge {
        feedback: Feedback,
        by: String,
    },
    /// The audit gets the entry, filled in, if the command changes anything.
    Audited {
        entry: Box<AuditEntry>,
        command: Box<Command>,
    },
    /// The bulk action is told how the command went.
    InBulk {
        bulk: String,
        case: CaseId,
        dry_run: bool,
        command: Box<Command>,
    },
    /// The answer to [`Case::recall_owed`](super::Case::recall_owed).
    Recalled {
        experiences: List,
    },

    /// A message that was posted to a channel, about this case.
    Hear {
        message: Message,
        audience: Vec<Name>,
    },

    // The rest are messages between the cases of one family.
    /// The parent's retry starts this sub-case in the place of the receiver.
    HandOver(Box<Start>),
    ChildStatus {
        child: CaseId,
        part: PartId,
        running: bool,
    },
    ChildEnded {
        child: CaseId,
        part: PartId,
        result: crate::CaseResult,
        agents: Vec<Record>,
    },
    /// The receiver is to undo its work, even if it has completed, and to say when it has.
    Undo {
        parent: CaseId,
        child: CaseId,
        reason: String,
    },
    ChildUndone {
        child: CaseId,
    },
    /// A descendant asks the root to cover what it has spent.
    Draw {
        child: CaseId,
        tasks: u64,
        cost: f64,
        attached: bool,
    },
    Grant {
        tasks: u64,
    },
    Deny {
        reason: String,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    #[serde(rename = "caseId")]
    pub id: CaseId,
    pub definition: DefinitionId,
    pub revision: u64,
    pub context: Object,
    /// What the definition's `key` gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// A hash of the request, to tell a repeat of it from another request with the same key.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fingerprint: String,
    /// Who asked, unless a trigger or another case did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Name>,
    /// That of whoever started its family, whose trace it continues.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    /// The cost cap that it shares with other cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_cap: Option<Name>,
    /// Set if casehive runs it, or a case above it, for itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<Principal>,
    /// Whether the context may not hold keys that only human tasks write.
    #[serde(skip)]
    pub untrusted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Lineage>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub carried: Option<Carried>,
    /// Whether it listens for CloudEvents through the index. The rows of a case from format 1 do not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub indexed: bool,
}
