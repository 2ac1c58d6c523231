use anyhow::Result;
use casehive_api::{ListInbox, Problem, ResolveInbox, Resolved};
use casehive_core::inbox::InboxEntry;
use casehive_spec::Limits;

use super::{Exit, json_argument};
use crate::client::{Client, Intent};
use crate::home::Options;
use crate::show::progress::{Onlooker, Progress};
use crate::show::{self, BOLD, cases, plain};

#[derive(clap::Subcommand)]
pub enum Inbox {
    /// List the open entries
    List {
        /// Only this case's
        #[arg(long, value_name = "ID")]
        case: Option<String>,
        #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Show all of an entry, and how to answer it
    Show {
        /// The entry's id, or its case's
        id: String,
    },
    /// Answer an entry, and let its case go on
    Resolve {
        /// The entry's id, or its case's
        id: String,
        /// One of the entry's outcomes, such as APPROVED
        outcome: Option<String>,
        /// More to go with the answer: a JSON object, @FILE, or - for stdin
        #[arg(value_name = "DATA")]
        answer: Option<String>,
        /// Refuse if the entry no longer shows what it did at this version, which `inbox list` gives
        #[arg(long, value_name = "VERSION")]
        if_version: Option<String>,
    },
}

impl Inbox {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        match self {
            Self::List { case, limit } => {
                let client = Client::connect(options, Intent::Read).await?;
                let entries = client
                    .list(limit as usize, |after, limit| ListInbox { case_id: case.clone(), limit, after })
                    .await?;
                show::answer(options, &entries, cases::inbox);
            }
            Self::Show { id } => {
                let client = Client::connect(options, Intent::Read).await?;
                show::answer(options, &find(&client, &id).await?, cases::entry);
            }
            Self::Resolve { id, outcome, answer, if_version: version } => {
                // `--data` is the store's folder, and is easily taken for the answer's.
                let mistaken = options.data.as_ref().is_some_and(|data| data.to_string_lossy().starts_with('{'));
                anyhow::ensure!(!mistaken, "--data names the store's folder; give the answer's data after the outcome");
                let data =
                    answer.map(|data| json_argument("the data", &data, options, &Limits::default())).transpose()?;
                let client = Client::connect(options, Intent::Write).await?;
                let onlooker = Onlooker::new(&client, options).await?;
                let mut resolved = client.call(ResolveInbox { id, outcome, data, version, wait: None }).await?;
                if let Some(case) = resolved.case.take() {
                    let id = case.summary.id.clone();
                    resolved.case = Some(onlooker.during(&client, &id, client.settle_family(case)).await?);
                }
                client.finish().await;
                show::answer(options, &resolved, |it| match &it.case {
                    Some(case) => show::styled_line(cases::standing(&case.summary)),
                    None => show::line(format_args!("{} is answered", it.id)),
                });
            }
        }
        Ok(Exit::Done)
    }
}

async fn find(client: &Client, id: &str) -> Result<InboxEntry> {
    let (start, number) = id.split_once('-').unwrap_or((id, ""));
    let case_id = start.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| start.to_owned());
    let request = |after, limit| ListInbox { case_id: case_id.clone(), limit, after };
    let mut entries = client.list(usize::MAX, request).await?.items;
    entries.retain(|entry| match case_id {
        Some(_) => number.is_empty() || entry.question.number.to_string() == number,
        None => entry.id == id,
    });
    anyhow::ensure!(entries.len() <= 1, "that case has several open entries; give the whole id of one");
    Ok(entries.pop().ok_or_else(|| Problem::not_found("there is no such open inbox entry"))?)
}

/// Puts an entry to the person at the terminal, and then tells what follows. Returns false if they leave it for later.
pub async fn ask(client: &Client, entry: &InboxEntry, progress: &mut Progress, options: &Options) -> Result<bool> {
    let question = &entry.question;
    show::styled_note(format_args!("\n{BOLD}{}{BOLD:#}\n{:#}", plain(&question.title), question.input));
    let choices = if question.outcomes.is_empty() { "an outcome".to_owned() } else { question.outcomes.join(", ") };
    loop {
        let outcome = prompt(format!("Answer {} (nothing leaves it in the inbox): ", plain(&choices))).await?;
        if outcome.is_empty() {
            return Ok(false);
        }
        let wants_data = question.outcomes.is_empty()
            || !question.result_schema.is_null()
            || outcome.eq_ignore_ascii_case(InboxEntry::HAPPENED);
        let data = if wants_data {
            prompt("Data, as a JSON object (nothing for none): ".into()).await?
        } else if entry.kind == InboxEntry::TOOL_CALL && outcome.eq_ignore_ascii_case(InboxEntry::REJECTED) {
            let note = prompt("A note for the model (nothing for none): ".into()).await?;
            if note.is_empty() { note } else { serde_json::json!({"note": note}).to_string() }
        } else {
            String::new()
        };
        let data =
            (!data.is_empty()).then(|| json_argument("the data", &data, options, &Limits::default())).transpose();
        let request = data.map(|data| ResolveInbox {
            id: entry.id.clone(),
            outcome: Some(outcome),
            data,
            version: Some(entry.version.clone()),
            wait: None,
        });
        match async { client.call(request.map_err(|error| Problem::invalid(format_args!("{error:#}")))?).await }.await {
            Err(mistake @ Problem { status: 422, .. }) => show::error(mistake),
            Err(outdated @ Problem { status: 409, .. }) => {
                show::error(outdated);
                return Ok(true);
            }
            Ok(Resolved { case, .. }) => {
                if let Some(case) = case {
                    progress.during(client, client.settle_family(case)).await?;
                }
                return Ok(true);
            }
            Err(other) => return Err(other.into()),
        }
    }
}

async fn prompt(text: String) -> Result<String> {
    let read = tokio::task::spawn_blocking(move || {
        anstream::eprint!("{text}");
        let mut line = String::new();
        std::io::stdin().read_line(&mut line).map(|_| line.trim().to_owned())
    });
    Ok(read.await??)
}
