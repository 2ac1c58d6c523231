//! `tests/recorded/`: a file for each agent, with a line for each answer.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use casehive_agents::Call;
use casehive_core::digest;
use casehive_core::quality::digest_of;
use casehive_expr::{Json, from_trusted_slice, to_json};
use casehive_spec::{Outcome, Reply};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// All that an answer depends on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    agent: String,
    capability: String,
    input: Json,
    /// A digest of the agent as it is written, and of what else it is told.
    version: String,
    /// How often its row has asked the same before.
    pub turn: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    #[serde(flatten)]
    question: Question,
    duration_ms: u64,
    reply: Reply,
}

pub struct Recordings {
    folder: PathBuf,
    /// By the agent, its capability and input, the version and the turn.
    lines: Mutex<BTreeMap<(String, String, String, usize), Line>>,
    /// The agents whose files are out of date.
    changed: Mutex<BTreeSet<String>>,
}

impl Question {
    pub fn of(call: &Call) -> Self {
        let offered = call.agent.offer(call.capability).and_then(|it| it.result_schema.as_ref());
        let schema = offered.or_else(|| call.definition.capability(call.capability)?.result_schema.as_ref());
        let examples: Vec<_> = call.examples.iter().map(|it| [&it.input, &it.output]).collect();
        let results = call.rounds.as_ref().map(|it| [&it.earlier_results, &it.results]);
        let told = json!([
            call.agent.fingerprint,
            schema.filter(|_| call.agent.model.is_some()).map(|it| it.json()),
            examples,
            results
        ]);
        Self {
            agent: call.agent.name.to_string(),
            capability: call.capability.into(),
            input: call.secrets.mask_json(&call.input),
            version: digest_of(&told.into()),
            turn: 0,
        }
    }

    pub fn key(&self) -> String {
        to_json(&self.place())
    }

    fn place(&self) -> (String, String, String, usize) {
        (self.agent.clone(), digest(&[&self.capability, &digest_of(&self.input)]), self.version.clone(), self.turn)
    }
}

impl Recordings {
    pub fn read(folder: PathBuf) -> Result<Self> {
        let mut lines = BTreeMap::new();
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        for path in paths.filter(|path| path.extension().is_some_and(|it| it == "jsonl")) {
            let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
            for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
                let line: Line = from_trusted_slice(line.as_bytes()).with_context(|| {
                    format!("{}:{number} is no recording; delete it, and use --record", path.display())
                })?;
                lines.insert(line.question.place(), line);
            }
        }
        Ok(Self { folder, lines: Mutex::new(lines), changed: Mutex::default() })
    }

    /// The reply, and how many milliseconds it took.
    pub fn find(&self, question: &Question) -> Result<(Reply, u64), String> {
        let (lines, place) = (self.lines.lock(), question.place());
        if let Some(line) = lines.get(&place) {
            let mut reply = line.reply.clone();
            if let Some(reason) = failure(&mut reply) {
                reason.push_str(" (as recorded; --record asks again)");
            }
            return Ok((reply, line.duration_ms));
        }
        let (Question { agent, capability, input, .. }, first) = (question, (place.0, place.1, String::new(), 0));
        let knows_input =
            lines.range(&first..).next().is_some_and(|(other, _)| (&other.0, &other.1) == (&first.0, &first.1));
        let why = match (knows_input, question.turn) {
            (true, 0) => "has changed since it was recorded, or its schema or examples have".into(),
            (true, _) => "is asked the same more often than when it was recorded".into(),
            (false, _) => format!("has no recording for {}", input.preview()),
        };
        Err(format!("`{agent}` {why}; mock `{capability}`, or use --record"))
    }

    /// A failure never takes the place of an answer, which was paid for.
    pub fn keep(&self, question: Question, mut reply: Reply, duration_ms: u64) {
        let mut lines = self.lines.lock();
        let has_answer = lines.get_mut(&question.place()).is_some_and(|line| failure(&mut line.reply).is_none());
        if !has_answer || failure(&mut reply).is_none() {
            self.changed.lock().insert(question.agent.clone());
            lines.insert(question.place(), Line { question, duration_ms, reply });
        }
    }

    /// Each file is replaced whole, or not at all.
    pub fn save(&self) -> Result<()> {
        let mut files = BTreeMap::<_, String>::new();
        let changed: BTreeSet<_> =
            std::mem::take(&mut *self.changed.lock()).iter().map(|agent| file_name(agent)).collect();
        for line in self.lines.lock().values().filter(|line| changed.contains(&file_name(&line.question.agent))) {
            files.entry(file_name(&line.question.agent)).or_default().extend([&*to_json(line), "\n"]);
        }
        for (name, text) in files {
            let write = || {
                std::fs::create_dir_all(&self.folder)?;
                let mut file =
                    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(&self.folder)?;
                file.write_all(text.as_bytes())?;
                Ok::<_, anyhow::Error>(file.persist(self.folder.join(&name))?)
            };
            write().with_context(|| format!("cannot write {}", self.folder.join(&name).display()))?;
        }
        Ok(())
    }
}

fn failure(reply: &mut Reply) -> Option<&mut String> {
    match &mut reply.outcome {
        Outcome::Failed(reason) | Outcome::Lasting(reason) | Outcome::Unreadable(reason) | Outcome::Expired(reason) => {
            Some(reason)
        }
        _ => None,
    }
}

fn file_name(agent: &str) -> String {
    agent.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '-', "_") + ".jsonl"
}
