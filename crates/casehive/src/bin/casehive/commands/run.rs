use std::io::IsTerminal;

use anyhow::Result;
use casehive_api::{GetCase, ListInbox, ReadFeed, StartCase, StartedCase, new_secret};
use casehive_core::case::{CaseView, Status};
use casehive_core::trace::SpanContext;
use casehive_expr::Object;

use super::batch::Batch;
use super::target::Target;
use super::{Exit, inbox, json_argument};
use crate::client::{Client, WAIT};
use crate::home::Options;
use crate::show::progress::Progress;
use crate::show::{self, cases};

#[derive(clap::Args)]
pub struct Run {
    /// A definition's name or file, or a project's folder [default: this project's one definition]
    pub target: Option<String>,
    /// The starting context: JSON, @FILE, or - for stdin
    #[arg(long, short, value_name = "JSON", conflicts_with = "each")]
    input: Option<String>,
    /// Pause, rather than start another task, once this much is spent. A batch counts its earlier runs too
    #[arg(long, value_name = "COST", value_parser = super::cost)]
    max_cost: Option<f64>,
    /// Against a server: replace its revision if these files differ
    #[arg(long)]
    apply: bool,
    /// Show no progress
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    batch: Batch,
}

impl Run {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let mut target = Target::find(self.target.as_deref(), options)?;
        target.limit_cost(self.max_cost)?;
        let next = match self.batch.is_asked_for() {
            true => "run the same command to finish the rest",
            false => "`casehive case list` shows the case, and `casehive case resume ID` finishes it",
        };
        let work = async {
            match self.batch.is_asked_for() {
                true => self.batch.run(target, options, self.apply, self.quiet).await,
                false => self.one(target, options).await,
            }
        };
        tokio::select! {
            exit = work => exit,
            _ = tokio::signal::ctrl_c() => {
                show::note(format_args!("\ninterrupted; nothing is lost: {next}"));
                Ok(Exit::Interrupted)
            }
        }
    }

    async fn one(&self, mut target: Target, options: &Options) -> Result<Exit> {
        let input =
            self.input.as_deref().map(|input| json_argument::<Object>("--input", input, options, &target.limits));
        let context = input.transpose()?.unwrap_or_default();
        let client = target.connect(options, self.apply).await?;
        if self.max_cost.is_some() {
            target.cap(&client, new_secret()?).await?;
        }
        let after = client.call(ReadFeed::default()).await?.next;
        let traceparent = std::env::var("TRACEPARENT").ok().filter(|it| SpanContext::parse(it).is_some());
        let StartedCase { mut case, reused } =
            client.call(StartCase { context, traceparent, wait: None, ..target.start }).await?;
        if reused {
            show::note(format_args!("the open case {} has this key, so no other is started", case.summary.id.short()));
        }
        let mut progress = Progress::new(&case, after, self.quiet);
        let at_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        loop {
            case = progress.during(&client, client.settle(case)).await?;
            if !(case.summary.status == Status::Waiting
                && at_terminal
                && ask_one(&client, &mut progress, options).await?)
            {
                break;
            }
            case = client.call(GetCase { id: case.summary.id.to_string(), wait: None }).await?;
            if case.summary.status == Status::Waiting {
                // The answer may be on its way up from a sub-case.
                case = progress
                    .during(&client, client.call(GetCase { id: case.summary.id.to_string(), wait: WAIT }))
                    .await?;
            }
        }
        client.finish().await;
        Ok(conclude(&case, options))
    }
}

/// Asks the person at the terminal one of the family's open human tasks. Returns whether one was answered.
async fn ask_one(client: &Client, progress: &mut Progress, options: &Options) -> Result<bool> {
    for id in progress.family.clone() {
        if let Some(entry) =
            client.call(ListInbox { case_id: Some(id.to_string()), limit: Some(1), after: None }).await?.items.pop()
        {
            return inbox::ask(client, &entry, progress, options).await;
        }
    }
    Ok(false)
}

/// The last context goes to stdout, and where the case stands to stderr.
pub fn conclude(case: &CaseView, options: &Options) -> Exit {
    if options.json {
        show::json(case)
    } else {
        show::json(&case.context)
    }
    show::styled_note(cases::standing(&case.summary));
    case.summary.status.into()
}
