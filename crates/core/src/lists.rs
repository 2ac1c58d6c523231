//! The lists that streams keep rows in, and what a row of each holds.

/// A `CaseSummary`, by status and by the definition's name.
pub const CASES: &str = "cases";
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
/// Cases in which a group is at work. The name is the group's.
pub const COUNCILS: &str = "councils";

pub const ALL: [&str; 7] = [CASES, INBOX, QUEUE, LISTENERS, MATCHERS, PRECEDENTS, COUNCILS];

/// Every version of a definition shares its precedents.
pub fn precedents_of(definition: &casehive_spec::DefinitionId) -> String {
    format!("{}/{}", definition.namespace, definition.name)
}
