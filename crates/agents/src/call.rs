use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use casehive_expr::{Json, Object, ParseError, Scope};
use casehive_spec::{
    Agent, Body, Briefing, Definition, GroupActions, Limits, Outcome, Protocol, Recording, Reply, Role, Rounds, Usage,
};
use parking_lot::Mutex;

use crate::{Envelope, Secrets, envelope, reading, unreadable};

/// Takes an attempt's text as it is written. Secrets are still in it.
pub trait Listener: Sync {
    fn hear(&self, text: &str);

    /// What it has heard so far is of no use.
    fn start_over(&self);
}

/// An input that is like a task's, with its right output.
#[derive(Clone)]
pub struct Example {
    pub case: String,
    pub input: Json,
    pub output: Json,
}

/// One attempt, as its agent is to get it.
pub struct Call<'a> {
    pub tenant: &'a str,
    pub agent: &'a Agent,
    pub case: &'a str,
    /// The case at the head of its family.
    pub root: &'a str,
    /// With the case, names this attempt.
    pub dispatch: u64,
    /// Whether a crash cut it off, so that the agent may be at work on it still.
    pub resumed: bool,
    /// False if a person must be asked before the work is done a second time.
    pub may_repeat: bool,
    pub began: jiff::Timestamp,
    /// Repeats only when the outcome of an earlier attempt is unknown.
    pub key: &'a str,
    /// That of the attempt's span, if there are traces.
    pub traceparent: Option<&'a str>,
    pub capability: &'a str,
    pub definition: &'a Definition,
    pub attempt: u32,
    pub last_failure: Option<&'a str>,
    pub input: Json,
    pub society: Option<Briefing>,
    /// For a model that has tools, or takes over from one.
    pub rounds: Option<Rounds>,
    /// The most similar last.
    pub examples: &'a [Example],
    /// For a hive's coordinator, the members; for a model that has tools, every other agent.
    pub colleagues: Vec<&'a Agent>,
    /// Has `$config` and `$semantic`.
    pub scope: Scope,
    pub limits: &'a Limits,
    pub secrets: &'a Secrets,
    pub listener: Option<&'a dyn Listener>,
    /// Where commands run.
    pub folder: &'a Path,
    /// Kept outside the call's future, so that what was said and spent before a timeout still counts.
    pub used: Mutex<Usage>,
    pub recording: Mutex<Recording>,
    /// What a body that speaks no envelope has to say beside its outcome.
    pub actions: Mutex<GroupActions>,
    /// Set once the work may have been done, whatever the outcome says.
    pub is_unknown: AtomicBool,
}

impl Call<'_> {
    pub(crate) fn coordinates(&self) -> bool {
        self.agent.can_coordinate() && self.society.as_ref().is_some_and(|it| it.role == Some(Role::Coordinator))
    }

    /// Whether its request is wrapped in an envelope and its output opened as one. A model coordinates through tools.
    pub(crate) fn speaks_envelope(&self) -> bool {
        let has_own_way =
            matches!(self.agent.body(), Body::Remote) || (self.agent.model.is_some() && self.coordinates());
        self.agent.protocol == Protocol::Envelope && !has_own_way
    }

    /// The same attempt, as if it were another agent's.
    pub(crate) fn by<'b>(&'b self, agent: &'b Agent) -> Call<'b> {
        let (input, scope, society, colleagues) = (Json::Null, self.scope.clone(), None, Vec::new());
        let (used, recording, actions, is_unknown) = Default::default();
        Call { agent, input, scope, society, rounds: None, colleagues, used, recording, actions, is_unknown, ..*self }
    }

    /// Marks an outcome as one after which the work, or part of it, may have been done.
    pub(crate) fn unknown(&self, outcome: Outcome) -> Outcome {
        self.is_unknown.store(true, Ordering::Relaxed);
        outcome
    }

    pub(crate) fn say(&self, text: &str) {
        if let Some(listener) = self.listener.filter(|_| !text.is_empty()) {
            listener.hear(text);
        }
    }

    /// What the agent is sent.
    pub(crate) fn request(&self) -> Json {
        if self.speaks_envelope() { Json::of(&Envelope::of(self)) } else { self.input.clone() }
    }

    pub(crate) fn reply(&self, outcome: Outcome) -> Reply {
        let mut reply = match outcome {
            Outcome::Output(output) if self.speaks_envelope() => envelope::open(&output, self.secrets),
            other => Reply { actions: Box::new(std::mem::take(&mut self.actions.lock())), ..other.into() },
        };
        reply.usage += *self.used.lock();
        let recording = std::mem::take(&mut *self.recording.lock());
        reply.recording = (!recording.exchanges.is_empty()).then(|| Box::new(recording));
        reply.is_unknown |= self.is_unknown.load(Ordering::Relaxed);
        reply
    }

    /// None if the bytes are text.
    pub(crate) fn json_if_meant(&self, bytes: &[u8]) -> Result<Option<Json>, Outcome> {
        reading::json_if_meant(bytes, self.limits.json_depth)
            .map_err(|error| unreadable(format_args!("its JSON cannot be read: {error}")))
    }

    /// Text is put under `key`.
    pub(crate) fn json_or_text(&self, bytes: &[u8], key: &str) -> Result<Json, Outcome> {
        let text = || Object::default().with(key, String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n'])).into();
        Ok(self.json_if_meant(bytes)?.unwrap_or_else(text))
    }

    pub(crate) fn within_limits(&self, output: Json) -> Result<Json, Outcome> {
        match (output.depth(), self.limits.json_depth) {
            _ if output.size() > self.limits.output.0 => Err(self.too_large()),
            (depth, limit) if depth > limit => Err(unreadable(ParseError::TooDeep { depth, limit })),
            _ => Ok(output),
        }
    }

    pub(crate) fn too_large(&self) -> Outcome {
        let limit = self.limits.output;
        unreadable(format_args!("its output has more than {} bytes; the limit is {limit} (limits.output)", limit.0))
    }
}
