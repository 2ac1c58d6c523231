use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, bail};
use casehive_api::{ApplyProject, GetCase, Grant, ListCases, Session, StartCase, new_secret};
use casehive_core::case::CaseFilter;
use casehive_engine::Engine;
use casehive_server::Server;
use casehive_spec::{Interval, Sources};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::Exit;
use crate::client::{Writer, find_writer};
use crate::home::{Address, Home, Options};
use crate::{environment, show};

const TOKEN_FILE: &str = "operator.token";

#[derive(clap::Args)]
pub struct Serve {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:7400", env = "CASEHIVE_LISTEN")]
    listen: String,
    /// Also start a case of this definition, unless an earlier `serve` has and that case is still open
    #[arg(long, value_name = "NAME")]
    start: Option<String>,
    /// How long attempts in flight may go on after SIGTERM; the rest are made again on the next start
    #[arg(long, default_value = "5s", value_name = "DURATION", env = "CASEHIVE_GRACE")]
    grace: Interval,
    /// error, warn, info or debug, which adds every request and every event. --json makes each line a JSON object
    #[arg(long, default_value = "info", value_name = "LEVEL", env = "CASEHIVE_LOG")]
    log: Level,
}

impl Serve {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        self.start_log(options.json);
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        // A write past the limit on a file's size then fails, as on a full disk, rather than end the process.
        let _too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
        let home = options.home()?;
        if options.data.is_none() && !home.has_store() {
            home.require_project()?;
        }
        let sources = home.is_project.then(|| Sources::read(&home.folder, &[])).transpose()?;
        let (store, _lock) = match find_writer(&home).await? {
            Writer::Us(store, lock) => (store, lock),
            Writer::Server(other) => bail!("{} is already being served, at {}", home.data.0.display(), other.url),
        };
        let listener = listen(&self.listen).await.with_context(|| format!("cannot listen on {}", self.listen))?;
        let address = Address {
            url: url(listener.local_addr()?),
            token: new_secret()?,
            database: home.database_hash(),
            pid: Some(std::process::id()),
        };
        let settings = casehive_engine::Options {
            serving: true,
            url: Some(address.url.clone()),
            exporter: crate::environment::exporter(),
            ..casehive_engine::Options::new(home.folder.clone())
        };
        let engine = Engine::start(store, settings);
        engine.join().await?;
        let session = Session::open(&engine, Grant::Operator, options.tenant.clone()).await?;
        if let Some(sources) = sources {
            // A node that restarts with old files must not roll the others back, and one on a full disk must still start.
            let dry_run = (engine.is_shared() && session.tenant.current().number > 0) || engine.is_full();
            let applied = session.call(ApplyProject::new(sources, dry_run)).await?;
            if dry_run && applied.changed {
                tracing::warn!(
                    "these files differ from the revision in force, which stands; `casehive apply` replaces it"
                );
            }
            for warning in applied.problems {
                tracing::warn!(file = warning.file, line = warning.line, "{}", warning.message);
            }
        }
        for name in environment::unset_secrets(&session.tenant.current().revision) {
            tracing::warn!("{}", environment::describe_unset(&name));
        }
        // Only now, so that what was interrupted goes on with the agents as they are today.
        engine.resume_all();

        if let Some(name) = self.start {
            start_unless_open(&session, name).await?;
        }
        // A token that was given is never shown or written down.
        let lasting = options.token().map_or_else(|| operator_token(&home), |given| Ok(given.to_owned()))?;
        let server = Server::new(engine.clone(), &[&address.token, &lasting]);
        let code = server.invite(&lasting)?;
        let announced = home.announce(&address)?;
        tracing::info!(url = address.url, tenant = %session.tenant.id, revision = session.tenant.current().number, "serving");
        let tenant = options.tenant.as_ref().map(|tenant| format!("&tenant={tenant}")).unwrap_or_default();
        show::line(format_args!("{}/?token={code}{tenant}", address.url));

        let stop = async {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            drop(announced);
            tracing::info!(grace = %self.grace, "stopping");
            tokio::select! {
                () = engine.stop(self.grace.0) => {}
                _ = interrupt.recv() => engine.stop(Default::default()).await,
            }
        };
        tokio::join!(server.serve(listener), stop);
        tracing::info!("stopped");
        Ok(Exit::Done)
    }

    /// Libraries are kept out of the log: at their finer levels they print headers, which hold secrets.
    fn start_log(&self, json: bool) {
        let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let log = if json { log.json().flatten_event(true).boxed() } else { log.with_ansi(colour).boxed() };
        tracing_subscriber::registry().with(log).with(Targets::new().with_target("casehive", self.log)).init();
    }
}

async fn listen(address: &str) -> std::io::Result<TcpListener> {
    let address = tokio::net::lookup_host(address).await?.next().ok_or(std::io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

fn url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

async fn start_unless_open(session: &Session, name: String) -> Result<()> {
    let filter = CaseFilter { name: Some(name.clone()), ..CaseFilter::default() };
    let latest = session.call(ListCases { filter, limit: Some(1), after: None }).await?.items.pop();
    let id = latest.map(|case| case.id.to_string());
    // Its time may have run out while there was no server, and a look lets it find that out.
    if let Some(id) = id.clone()
        && !session.call(GetCase { id, wait: Some(Interval::seconds(1)) }).await?.summary.status.has_ended()
    {
        return Ok(());
    }
    // Nodes that start together have the same key, and so start one case.
    let idempotency_key = Some(format!("serve {name} after {}", id.unwrap_or_default()));
    session.call(StartCase { name, idempotency_key, ..StartCase::default() }).await?;
    Ok(())
}

/// Made on the first start. Deleting the file has the next start make another.
fn operator_token(home: &Home) -> Result<String> {
    let kept = std::fs::read_to_string(home.data.0.join(TOKEN_FILE)).unwrap_or_default();
    if !kept.trim().is_empty() {
        return Ok(kept.trim().to_owned());
    }
    let token = new_secret()?;
    home.write_private(TOKEN_FILE, &format!("{token}\n")).map(|_| token)
}
