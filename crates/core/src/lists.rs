//! The lists that streams keep rows in, and what a row of each holds.

use crate::{Row, Time};

/// A `CaseSummary`, by status and by the definition's name.
pub const CASES: &str = "cases";
/// The texts that a case is found by, in lower case. The key is when it started, the status its revision, and the name its key.
pub const SEARCH: &str = "search";
/// A stream's [labels](crate::Stream::labels), each as both key and name.
pub const LABELS: &str = "labels";
/// An `InboxEntry`.
pub const INBOX: &str = "inbox";
/// Cases with a task that found no free agent. The name is the pool, as JSON.
pub const QUEUE: &str = "queue";
/// Cases that a CloudEvent may fire a binding of. The name is the event's type, or one that a `Matcher` gives.
pub const LISTENERS: &str = "listeners";
/// Cases that listen for CloudEvents with one value. The name is a `Matcher`, as JSON.
pub const MATCHERS: &str = "matchers";
/// A `Precedent`. The name is [`precedents_of`] its definition.
pub const PRECEDENTS: &str = "precedents";
/// A `Lesson`. The name is its capability.
pub const LESSONS: &str = "lessons";
/// Cases in which a group is at work. The name is the group's.
pub const COUNCILS: &str = "councils";

/// Streams that hold nothing of use, and may be pruned as long as that is so. The key is the time from which it is.
pub const IDLE: &str = "idle";

/// The `Load` of each semaphore that is in use. The name is its quota's.
pub const QUOTAS: &str = "quotas";

/// The bulk actions that are under way. The name is the request's fingerprint.
pub const BULKS: &str = "bulks";
/// An `AuditEntry`.
pub const AUDIT: &str = "audit";
/// What an audit entry is found by. The key is its time, the status its action, the name who did it, and the body text.
pub const AUDIT_INDEX: &str = "auditIndex";

/// Those that a case's rows may be in.
pub const ALL: [&str; 8] = [CASES, SEARCH, INBOX, QUEUE, LISTENERS, MATCHERS, PRECEDENTS, COUNCILS];

pub(crate) fn idle_from(time: Time) -> Row {
    Row { list: IDLE, key: time.to_string(), ..Row::default() }
}

/// Every version of a definition shares its precedents.
pub fn precedents_of(definition: &casehive_spec::DefinitionId) -> String {
    format!("{}/{}", definition.namespace, definition.name)
}
