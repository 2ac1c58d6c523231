use anyhow::{Result, ensure};
use casehive_api::{ExplainCase, GetCase, GiveFeedback, ListAttempts, ListCaseEvents, ListCases, SignalCase};
use casehive_core::case::{CaseFilter, CaseView};
use casehive_expr::to_json;
use futures_util::TryStreamExt;

use super::filter::Filter;
use super::mend::Rerun;
use super::steer::Steer;
use super::{Exit, json_or_text_argument};
use crate::client::{Client, Intent};
use crate::home::Options;
use crate::show::narration::Narrator;
use crate::show::progress::Onlooker;
use crate::show::{self, cases};

#[derive(clap::Subcommand)]
pub enum Case {
    /// List cases, the newest first
    List {
        #[command(flatten)]
        filter: Filter,
        #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
        /// Go on from the `next` of an earlier list
        #[arg(long)]
        after: Option<String>,
    },
    /// Show a case and its context
    Show { id: String },
    /// Show everything that has happened to a case
    Events { id: String },
    /// Follow a case on a server until it ends, with its agents' text as they write it
    Watch { id: String },
    /// Show what each agent was sent and what it said, with each exchange with a model
    Attempts {
        id: String,
        /// Cut no value short
        #[arg(long)]
        full: bool,
    },
    /// Say why each binding has or has not fired, and why each agent was chosen
    Why { id: String },
    /// Write a value into a case's context, and let the case go on
    Signal {
        id: String,
        /// Keys with dots between them, such as order.status
        path: String,
        /// JSON, a plain word, @FILE, or - for stdin
        #[arg(allow_negative_numbers = true)]
        value: String,
        /// Add the value to the list at the path
        #[arg(long)]
        append: bool,
    },
    #[command(flatten)]
    Steer(Steer),
    /// Start a new case on the current revision, from just before a binding last fired
    Rerun(Rerun),
    /// Score or correct the work done in a case, which counts toward `quality` and the trust of its agents
    Feedback {
        id: String,
        /// From 0 to 1 [default with --expected: 0]
        #[arg(required_unless_present = "expected")]
        score: Option<f64>,
        /// The right output, or the keys of it that matter: JSON or @FILE
        #[arg(long, value_name = "JSON")]
        expected: Option<String>,
        /// What was wrong, for whoever revises the prompt
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// Only this binding's work
        #[arg(long, value_name = "NAME")]
        binding: Option<String>,
    },
}

impl Case {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let reads = matches!(
            self,
            Self::List { .. }
                | Self::Show { .. }
                | Self::Events { .. }
                | Self::Watch { .. }
                | Self::Attempts { .. }
                | Self::Why { .. }
        );
        let client = Client::connect(options, if reads { Intent::Read } else { Intent::Write }).await?;
        match self {
            Self::List { filter, limit, after: first } => {
                let filter = CaseFilter::from(filter);
                let request = |after: Option<String>, limit| ListCases {
                    filter: filter.clone(),
                    limit,
                    after: after.or(first.clone()),
                };
                show::answer(options, &client.list(limit as usize, request).await?, cases::list);
            }
            Self::Show { id } => show::answer(options, &client.call(GetCase { id, wait: None }).await?, cases::one),
            Self::Events { id } => events(&client, id, options).await?,
            Self::Watch { id } => return watch(&client, id, options).await,
            Self::Attempts { id, full } => attempts(&client, id, full, options).await?,
            Self::Why { id } => {
                show::answer(options, &client.call(ExplainCase { id, brief: false }).await?, cases::why)
            }
            Self::Signal { id, path, value, append } => {
                let value = json_or_text_argument("the value", &value, options)?;
                let onlooker = Onlooker::new(&client, options).await?;
                let case = client.call(SignalCase { id, path, value, append, wait: None }).await?;
                let case = onlooker.during(&client, &case.summary.id.clone(), client.settle(case)).await?;
                follow(&client, case, options).await?;
            }
            Self::Steer(steer) => return steer.run(&client, options).await,
            Self::Feedback { id, score, binding, expected, note } => {
                let expected = expected.map(|it| json_or_text_argument("--expected", &it, options)).transpose()?.into();
                let case = client.call(GiveFeedback { id, score, binding, expected, note }).await?;
                follow(&client, case.clone(), options).await?;
                if !options.json {
                    cases::scores(&case);
                }
            }
            Self::Rerun(rerun) => return rerun.run(&client, options).await,
        }
        Ok(Exit::Done)
    }
}

/// Lets a case that has been told something go as far as it can, and says where it then stands.
pub(super) async fn follow(client: &Client, case: CaseView, options: &Options) -> Result<()> {
    let case = client.settle_family(case).await?;
    client.finish().await;
    show::answer(options, &case, |case| show::styled_line(cases::standing(&case.summary)));
    Ok(())
}

async fn watch(client: &Client, id: String, options: &Options) -> Result<Exit> {
    let request = GetCase { id, wait: None };
    let summary = client.call(request.clone()).await?.summary;
    let is_served = matches!(client, Client::Remote(_));
    ensure!(is_served || summary.status.has_ended(), "no server is running the case; start `casehive serve`");
    let (mut items, mut narrator) = (client.stream_case(&summary.id, 0).await?, Narrator::new(summary.started_at));
    while let Some(item) = items.try_next().await? {
        if options.json { show::data(&to_json(&item)) } else { narrator.tell_item(&item) }
    }
    narrator.end_line();
    let summary = client.call(request).await?.summary;
    show::styled_note(cases::standing(&summary));
    Ok(summary.status.into())
}

/// Each event of a long conversation has all of it, so they are never in memory together.
async fn events(client: &Client, id: String, options: &Options) -> Result<()> {
    let mut request = ListCaseEvents { id, limit: None, after: None };
    let (mut json, mut rows) = (show::JsonPage::default(), Vec::new());
    loop {
        let page = client.call(request.clone()).await?;
        for event in &page.items {
            if options.json { json.item(event) } else { rows.push(cases::event_row(event)) }
        }
        request.after = page.next;
        if request.after.is_none() {
            break;
        }
    }
    if options.json {
        json.end()
    } else {
        cases::events(rows)
    }
    Ok(())
}

async fn attempts(client: &Client, id: String, is_whole: bool, options: &Options) -> Result<()> {
    let (mut request, mut json) = (ListAttempts { id, limit: None, after: None }, show::JsonPage::default());
    loop {
        let page = client.call(request.clone()).await?;
        for attempt in &page.items {
            if options.json { json.item(attempt) } else { show::attempts::one(attempt, is_whole) }
        }
        if page.items.is_empty() && !options.json {
            show::note("no agent has been called");
        }
        request.after = page.next;
        if request.after.is_none() {
            break;
        }
    }
    if options.json {
        json.end();
    }
    Ok(())
}
