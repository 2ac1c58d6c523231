//! The command line. It parses, calls an operation here or on a server, and shows the answer.

mod client;
mod commands;
mod environment;
mod home;
mod show;

use std::process::ExitCode;
use std::time::Duration;

use casehive_api::Problem;
use clap::Parser;
use tokio::runtime::{Builder, Runtime};

use commands::{Command, Exit};
use home::Options;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs cases durably across a team of AI agents.
#[derive(Parser)]
#[command(name = "casehive", version, max_term_width = 110)]
#[command(
    after_help = "Exit status: 0 done; 1 the answer is no; 2 bad usage, files or connection; 3 a case is waiting."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    let mut cli = Cli::parse();
    let named = cli.command.named_path().map(|path| cli.options.locate(path)).filter(|path| path.exists());
    if environment::load(named.as_deref().unwrap_or(cli.options.start())) {
        // The file may have set some of the options.
        cli = Cli::parse();
    }
    raise_open_file_limit();
    let outcome = runtime(&cli.command).map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(cli.command.run(&cli.options));
        // A read of stdin cannot be cancelled, and must not keep the process alive.
        runtime.shutdown_timeout(Duration::from_millis(200));
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|error| report(&error, &cli.options)) as u8)
}

/// A server leaves one core to the store's own thread. Where that leaves it only one, a single loop takes the tasks in
/// the order that they became ready, so the cases of one commit go through each stage together while its code is in
/// the cache.
fn runtime(command: &Command) -> std::io::Result<Runtime> {
    if !matches!(command, Command::Serve(_)) || std::env::var_os("TOKIO_WORKER_THREADS").is_some() {
        return Runtime::new();
    }
    match std::thread::available_parallelism()?.get() {
        1 | 2 => Builder::new_current_thread().event_interval(256).enable_all().build(),
        cores => Builder::new_multi_thread().worker_threads(cores - 1).enable_all().build(),
    }
}

fn report(error: &anyhow::Error, options: &Options) -> Exit {
    let problem = error.downcast_ref::<Problem>();
    problem.iter().for_each(|problem| show::problems(&problem.problems));
    show::error(format_args!("{error:#}"));
    if let Some(problem) = problem.filter(|_| options.json) {
        show::json(problem);
    }
    if problem.is_some_and(|problem| problem.status == 409) { Exit::No } else { Exit::Trouble }
}

/// Every attempt in flight and every client holds a descriptor, and the usual soft limit is 1024.
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(65_536);
    setrlimit(Resource::Nofile, Rlimit { current: limit.current.map(|current| current.max(wanted)), ..limit }).ok();
}
