//! One file for each command.

mod agent;
mod apply;
mod audit;
mod batch;
mod bulk;
mod case;
mod check;
mod filter;
mod group;
mod health;
mod improve;
mod inbox;
mod init;
mod mcp;
mod mend;
mod quota;
mod run;
mod serve;
mod spend;
mod steer;
mod store;
mod target;
pub mod test;
mod token;
mod trigger;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use casehive_core::case::Status;
use casehive_expr::Json;
use casehive_spec::Limits;
use serde::de::DeserializeOwned;

use crate::home::Options;
use crate::show;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a project that runs as it is
    Init(init::Init),
    /// Report every problem in a project, or in single files
    Check(check::Check),
    /// Run one case, or one for each line of a file
    Run(run::Run),
    /// Run the project's tests, on a store of their own
    Test(test::Test),
    /// Apply the project, resume open cases, and serve the API and the command centre
    Serve(serve::Serve),
    /// Make the project's files the revision in force
    Apply(apply::Apply),
    /// Look at cases and steer them
    #[command(subcommand)]
    Case(case::Case),
    /// See and answer what waits for a person
    #[command(subcommand)]
    Inbox(inbox::Inbox),
    /// See the webhooks, schedules and events that start cases, and try one
    #[command(subcommand)]
    Trigger(trigger::Trigger),
    /// See how agents are doing, and pause them
    #[command(subcommand)]
    Agent(agent::Agent),
    /// See what has been spent, by agent, definition or day
    Spend(spend::Spend),
    /// See the limits on how agents are called
    #[command(subcommand)]
    Quota(quota::Quota),
    /// See groups and teams, and change groups
    #[command(subcommand)]
    Group(group::Group),
    /// Say how the project is doing, and who is to blame
    Health(health::Health),
    /// Say how far the project may be trusted to change itself, and what to do next
    Readiness(health::Readiness),
    /// Add good and bad results from outside to an area of health
    Observe(health::Observe),
    /// See, propose and take back improvements
    #[command(subcommand)]
    Improve(improve::Improve),
    /// See who answered, steered, applied or gave access, and when
    Audit(audit::Audit),
    /// Give and take away access
    #[command(subcommand)]
    Token(token::Token),
    /// Look after the store
    #[command(subcommand)]
    Store(store::Store),
    /// Serve the operations to an assistant, over MCP on stdin and stdout
    Mcp,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print a JSON Schema of the files, or the API's OpenAPI document
    Schema {
        #[arg(value_enum, default_value_t)]
        of: Schema,
    },
}

#[derive(Clone, Default, clap::ValueEnum)]
pub enum Schema {
    /// A file under cases/
    #[default]
    #[value(alias = "case")]
    Definition,
    /// casehive.yaml
    Project,
    /// A file under tests/
    Test,
    Openapi,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    No = 1,
    Trouble = 2,
    Waiting = 3,
    Interrupted = 130,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Completed => Self::Done,
            Status::Faulted | Status::Cancelled => Self::No,
            Status::Running | Status::Waiting | Status::Suspended => Self::Waiting,
        }
    }
}

impl Command {
    /// An argument that may lead to another project than the one around the working folder.
    pub fn named_path(&self) -> Option<&Path> {
        match self {
            Self::Run(run) => run.target.as_deref().map(Path::new),
            Self::Check(check) => check.paths.first().map(|path| &**path),
            Self::Test(test) => test.paths.first().map(|path| &**path),
            _ => None,
        }
    }

    pub async fn run(self, options: &Options) -> Result<Exit> {
        if !matches!(self, Self::Serve(_)) {
            tracing_subscriber::fmt()
                .with_writer(std::io::stderr)
                .with_max_level(tracing::Level::ERROR)
                .with_ansi(false)
                .without_time()
                .with_target(false)
                .init();
        }
        match self {
            Self::Init(init) => init.run(options),
            Self::Check(check) => check.run(options),
            Self::Run(run) => run.run(options).await,
            Self::Test(test) => test.run(options).await,
            Self::Serve(serve) => serve.run(options).await,
            Self::Apply(apply) => apply.run(options).await,
            Self::Case(case) => case.run(options).await,
            Self::Inbox(inbox) => inbox.run(options).await,
            Self::Trigger(trigger) => trigger.run(options).await,
            Self::Agent(agent) => agent.run(options).await,
            Self::Spend(spend) => spend.run(options).await,
            Self::Quota(quota) => quota.run(options).await,
            Self::Group(group) => group.run(options).await,
            Self::Health(health) => health.run(options).await,
            Self::Readiness(readiness) => readiness.run(options).await,
            Self::Observe(observe) => observe.run(options).await,
            Self::Improve(improve) => improve.run(options).await,
            Self::Audit(audit) => audit.run(options).await,
            Self::Token(token) => token.run(options).await,
            Self::Store(store) => store.run(options).await,
            Self::Mcp => mcp::run(options).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(
                    shell,
                    &mut <crate::Cli as clap::CommandFactory>::command(),
                    "casehive",
                    &mut script,
                );
                show::data(&String::from_utf8_lossy(&script));
                Ok(Exit::Done)
            }
            Self::Schema { of } => {
                match of {
                    Schema::Definition => show::json(casehive_spec::definition_schema()),
                    Schema::Project => show::json(casehive_spec::project_schema()),
                    Schema::Test => show::json(casehive_spec::test_schema()),
                    Schema::Openapi => show::json(&casehive_server::openapi()),
                }
                Ok(Exit::Done)
            }
        }
    }
}

fn done<T: serde::Serialize>(options: &Options, answer: &T, render: impl FnOnce(&T)) -> Result<Exit> {
    show::answer(options, answer, render);
    Ok(Exit::Done)
}

/// The bytes of an argument that is given as itself, as `@FILE`, or as `-` for stdin.
fn argument_bytes(argument: &str, options: &Options, limits: &Limits) -> Result<Vec<u8>> {
    let source: Box<dyn Read> = match argument.strip_prefix('@') {
        Some(path) => {
            Box::new(std::fs::File::open(options.locate(path.as_ref())).with_context(|| format!("cannot read {path}"))?)
        }
        None if argument == "-" => Box::new(std::io::stdin()),
        None => Box::new(argument.as_bytes()),
    };
    let mut bytes = Vec::new();
    source
        .take(limits.request.0 as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {argument}"))?;
    anyhow::ensure!(
        bytes.len() <= limits.request.0,
        "it has more than {} bytes; the limit is {} (limits.request)",
        limits.request.0,
        limits.request
    );
    Ok(bytes)
}

fn json_argument<T: DeserializeOwned>(name: &str, argument: &str, options: &Options, limits: &Limits) -> Result<T> {
    let parse = || {
        Ok::<_, anyhow::Error>(casehive_expr::from_slice(
            &argument_bytes(argument, options, limits)?,
            limits.json_depth,
        )?)
    };
    let hint = if options.locate(argument.as_ref()).is_file() {
        format!(" (for the file, write @{argument})")
    } else {
        String::new()
    };
    parse().with_context(|| format!("{name} is not usable JSON{hint}"))
}

/// A plain word is text, so that it needs no second pair of quotes. What looks like JSON must be JSON.
fn json_or_text_argument(name: &str, argument: &str, options: &Options) -> Result<Json> {
    let meant_as_json = argument == "-" || argument.starts_with(['{', '[', '"', '@']);
    json_argument(name, argument, options, &Limits::default())
        .or_else(|error| if meant_as_json { Err(error) } else { Ok(argument.into()) })
}

fn cost(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|cost: &f64| cost.is_finite() && *cost >= 0.0).ok_or("a cost is a number, zero or more")
}
