//! Calls operations on a server if there is one, and otherwise on an engine in this process.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use casehive_api::{GetCase, Grant, Operation, Page, Problem, Session, StreamItem, TOKEN_PREFIX, hash_token};
use casehive_core::case::{CaseView, Status};
use casehive_engine::Engine;
use casehive_spec::Interval;
use casehive_store::{Postgres, Sqlite, Store};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};

use crate::home::{Address, Home, Options};
use crate::show;

/// How long one request waits for a case, before the next takes over.
pub const WAIT: Option<Interval> = Some(Interval::seconds(50));

pub type CaseItems = BoxStream<'static, Result<StreamItem, Problem>>;

#[derive(Clone)]
pub enum Client {
    Local { session: Session, _lock: Option<Arc<File>> },
    Remote(casehive_server::Client),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Read,
    Write,
}

/// Who writes to a store.
pub enum Writer {
    /// With the lock on the data folder, unless the store is shared.
    Us(Arc<dyn Store>, Option<File>),
    Server(Address),
}

/// Waits while another command has the store.
pub async fn find_writer(home: &Home) -> Result<Writer> {
    if let Some(url) = &home.database {
        return Ok(Writer::Us(Arc::new(Postgres::open(url).await.context("cannot open the database")?), None));
    }
    let (path, mut said) = (home.data.store(), false);
    loop {
        if let Some(lock) =
            home.data.try_lock().with_context(|| format!("cannot use the data folder {}", home.data.0.display()))?
        {
            let store = Sqlite::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
            return Ok(Writer::Us(Arc::new(store), Some(lock)));
        }
        if let Some(address) = home.server() {
            return Ok(Writer::Server(address));
        }
        if !std::mem::replace(&mut said, true) {
            show::note(format_args!("waiting for another casehive process to finish with {}", home.data.0.display()));
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

impl Client {
    /// For a command that makes no sense where there is neither a project nor a store.
    pub async fn connect(options: &Options, intent: Intent) -> Result<Self> {
        let home = options.home()?;
        if options.url.is_none() && !home.has_store() {
            home.require_project()?;
        }
        Self::connect_at(options, &home, intent).await
    }

    pub async fn connect_at(options: &Options, home: &Home, intent: Intent) -> Result<Self> {
        let remote = |url: &str, token: Option<String>| {
            let token = options.token().map(str::to_owned).or(token);
            Ok(Self::Remote(casehive_server::Client::new(url, token, options.tenant.clone())?))
        };
        let server = home.server();
        if let Some(url) = options.url.as_deref().or(server.as_ref().map(|server| &*server.url)) {
            // The local server's token goes to no other.
            return remote(
                url,
                server.as_ref().filter(|it| it.url == url.trim_end_matches('/')).map(|it| it.token.clone()),
            );
        }
        let path = home.data.store();
        let reader = || Sqlite::open_read_only(&path).with_context(|| format!("cannot open {}", path.display()));
        let (store, lock): (Arc<dyn Store>, _) =
            match if intent == Intent::Read && home.database.is_none() { reader()? } else { None } {
                Some(store) => (Arc::new(store), None),
                None => match find_writer(home).await? {
                    Writer::Server(address) => return remote(&address.url, Some(address.token)),
                    Writer::Us(store, lock) => (store, lock.map(Arc::new)),
                },
            };
        let exporter = (intent == Intent::Write).then(crate::environment::exporter).flatten();
        let engine = Engine::start(
            store,
            casehive_engine::Options { exporter, ..casehive_engine::Options::new(home.folder.clone()) },
        );
        if intent == Intent::Write {
            engine.join().await?;
        }
        let session = Session::open(&engine, local_grant(&engine, options).await?, options.tenant.clone()).await?;
        Ok(Self::Local { session, _lock: lock })
    }

    /// Whether others go by the revision in force, which is then replaced only on request.
    pub fn is_shared(&self) -> bool {
        match self {
            Self::Local { session, .. } => session.engine.is_shared() && session.tenant.current().number > 0,
            Self::Remote(_) => true,
        }
    }

    pub async fn call<O: Operation>(&self, request: O) -> Result<O::Output, Problem> {
        match self {
            Self::Local { session, .. } => session.call(request).await,
            Self::Remote(server) => server.call(request).await,
        }
    }

    /// From after the event with this `seq`.
    pub async fn stream_case(&self, id: &str, after: u64) -> Result<CaseItems, Problem> {
        let case_stream = match self {
            Self::Local { session, .. } => session.stream_case(id, after).await?,
            Self::Remote(server) => return server.stream_case(id, after).await,
        };
        let pages = stream::try_unfold(case_stream, async |mut case_stream| {
            let page = case_stream.next_page(Duration::from_secs(60)).await?;
            Ok::<_, Problem>(page.map(|items| (stream::iter(items).map(Ok), case_stream)))
        });
        Ok(pages.try_flatten().boxed())
    }

    /// Up to `limit` items of a list. `request` gets where to go on from, and how many more are wanted.
    pub async fn list<T, O>(
        &self,
        limit: usize,
        request: impl Fn(Option<String>, Option<usize>) -> O,
    ) -> Result<Page<T>>
    where
        O: Operation<Output = Page<T>>,
    {
        let mut all = self.call(request(None, Some(limit.min(1000)))).await?;
        while all.next.is_some() && all.items.len() < limit {
            let page = self.call(request(all.next, Some((limit - all.items.len()).min(1000)))).await?;
            all.items.extend(page.items);
            all.next = page.next;
        }
        Ok(all)
    }

    /// Returns when the case has ended or waits for something outside.
    pub async fn settle(&self, mut case: CaseView) -> Result<CaseView, Problem> {
        while case.summary.status == Status::Running {
            case = self.call(GetCase { id: case.summary.id.to_string(), wait: WAIT }).await?;
        }
        Ok(case)
    }

    /// Like `settle`, and also for the cases above it, which what it did may have set going.
    pub async fn settle_family(&self, case: CaseView) -> Result<CaseView, Problem> {
        let case = self.settle(case).await?;
        let mut above = case.summary.parent_id.clone();
        while let Some(id) = above {
            above = self.settle(self.call(GetCase { id: id.to_string(), wait: WAIT }).await?).await?.summary.parent_id;
        }
        Ok(case)
    }

    /// For a process that goes on afterwards.
    pub async fn close(self) {
        if let Self::Local { session, .. } = &self {
            session.engine.stop(Duration::ZERO).await;
        }
    }

    /// With no server, nobody else would finish what has been set going, such as a sub-case that is not awaited.
    pub async fn finish(&self) {
        if let Self::Local { session, .. } = self {
            session.engine.quiet().await;
            // What cannot be told now stays in the store, for the next command or server.
            session.engine.flush_notices(&session.tenant).await.ok();
            session.engine.quiet().await;
            // History is a convenience, and the command has done what it was asked.
            session.engine.record_health(&session.tenant).await.ok();
            session.engine.close().await;
        }
    }
}

/// Whoever can open the store is the operator, unless they ask to act with a lesser token.
async fn local_grant(engine: &Arc<Engine>, options: &Options) -> Result<Grant> {
    let Some(token) = options.token().filter(|token| token.starts_with(TOKEN_PREFIX)) else {
        return Ok(Grant::Operator);
    };
    let known = engine.access().await?.tokens.get(&hash_token(token)).cloned();
    Ok(known.map(Grant::Token).ok_or_else(|| Problem::new(401, "the token is unknown, or has been revoked"))?)
}
