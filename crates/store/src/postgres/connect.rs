//! Reaching the database: its URL, the pool, migrations, and listening for hints.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, Runtime};
use tokio::sync::{Notify, mpsc};
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Config, Row, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls;
use crate::{Error, Result, unavailable};

/// The format version is the number of these that have run.
pub(super) const MIGRATIONS: &[&str] =
    &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql"), include_str!("migrations/3.sql")];
pub(super) const BROADCASTS: &str = "casehive_broadcasts";

const TIMEOUT: Duration = Duration::from_secs(10);
/// How long a statement may take, after which the database is taken to hang.
pub(super) const PATIENCE: Duration = Duration::from_secs(20);
/// Every query here goes by an index, and its plan is kept; one made while a table was small must still be right when it is
/// large. A commit is acknowledged only once it is synced, whatever the database's default.
const SESSION: &str =
    "SET search_path = casehive; SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;
    SET enable_mergejoin = off; SET enable_material = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[derive(Clone)]
pub(super) struct Target {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Target {
    pub fn parse(url: &str) -> Result<Self> {
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err(unavailable("a database is a URL such as postgres://user:password@host/name"));
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let value = |key: &str| {
            form_urlencoded::parse(query.as_bytes()).find(|pair| pair.0 == key).map(|pair| pair.1.into_owned())
        };
        let (ssl_mode, tls) = tls::set_up(value)?;
        let is_for_tls = |pair: &str| pair.split_once('=').is_some_and(|(key, _)| tls::PARAMETERS.contains(&key));
        let rest: Vec<_> = query.split('&').filter(|pair| !is_for_tls(pair)).collect();
        let mut config: Config = format!("{base}?{}", rest.join("&")).parse()?;
        config.ssl_mode(ssl_mode);
        config.application_name("casehive").connect_timeout(TIMEOUT).tcp_user_timeout(TIMEOUT).keepalives_idle(TIMEOUT);
        if let (None, Ok(password)) = (config.get_password(), std::env::var("CASEHIVE_DATABASE_PASSWORD")) {
            config.password(password);
        }
        Ok(Self { config, tls })
    }

    /// A pooler that lends sessions by the transaction would lose casehive's settings, and give them to its other clients.
    /// It shows itself by giving two clients one session, or one client two. Nothing is set before this is known.
    pub async fn refuse_shared_sessions(&self) -> Result<()> {
        let probe = async {
            let (one, other) = tokio::try_join!(self.client(), self.client())?;
            let first = session(&one).await?;
            other.batch_execute("BEGIN").await?;
            let is_shared = session(&other).await? == first || session(&one).await? != first;
            other.batch_execute("ROLLBACK").await.map(|()| is_shared)
        };
        match tokio::time::timeout(TIMEOUT, probe).await {
            Err(_) => Err(unavailable(format_args!("the database has not answered in {TIMEOUT:?}"))),
            Ok(Ok(true)) => Err(unavailable(
                "a pooler such as PgBouncer shares these connections by transaction; connect directly, or set `pool_mode = session`",
            )),
            Ok(outcome) => Ok(outcome.map(drop)?),
        }
    }

    pub async fn client(&self) -> std::result::Result<Client, tokio_postgres::Error> {
        let (client, connection) = self.config.connect(self.tls.clone()).await?;
        tokio::spawn(connection);
        Ok(client)
    }

    pub fn pool(&self, connections: usize) -> Result<Pool> {
        let set_up = Hook::async_fn(|client, _| {
            Box::pin(async move { client.batch_execute(SESSION).await.map_err(HookError::Backend) })
        });
        let pool = Pool::builder(Manager::new(self.config.clone(), self.tls.clone()))
            .max_size(connections)
            .post_create(set_up);
        pool.runtime(Runtime::Tokio1)
            .create_timeout(Some(TIMEOUT))
            .wait_timeout(Some(PATIENCE))
            .build()
            .map_err(unavailable)
    }

    /// Passes on the other nodes' hints, and broadcasts as far as there is room for them, for as long as it is polled.
    pub async fn listen(self, own: Arc<AtomicI64>, news: Arc<Notify>, heard: mpsc::Sender<String>) {
        loop {
            if let Ok((client, mut connection)) = self.config.connect(self.tls.clone()).await {
                let hear = async {
                    while let Some(Ok(message)) = std::future::poll_fn(|context| connection.poll_message(context)).await
                    {
                        let AsyncMessage::Notification(it) = message else { continue };
                        if it.channel() == BROADCASTS {
                            heard.try_send(it.payload().into()).ok();
                        } else if it.payload().parse() != Ok(own.load(Ordering::Relaxed)) {
                            news.notify_one();
                        }
                    }
                };
                let listen = format!("LISTEN casehive; LISTEN {BROADCASTS}");
                drop(tokio::join!(client.batch_execute(&listen), hear));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

/// A connection that has not answered in time is closed, since its next user would wait behind this statement.
pub(super) async fn query(
    pool: &Pool,
    patience: Duration,
    sql: &str,
    parameters: &[&(dyn ToSql + Sync)],
) -> Result<Vec<Row>> {
    let client = pool.get().await?;
    let answer = async { client.query(&client.prepare_cached(sql).await?, parameters).await };
    let Ok(rows) = tokio::time::timeout(patience, answer).await else {
        drop(Object::take(client));
        return Err(unavailable(format_args!("the database has not answered in {patience:?}")));
    };
    Ok(rows?)
}

/// Nodes that start together take turns.
pub(super) async fn migrate(pool: &Pool) -> Result<()> {
    let mut client = pool.get().await?;
    let migration = client.transaction().await?;
    migration.execute("SELECT pg_advisory_xact_lock(hashtext('casehive'))", &[]).await?;
    let exists = "SELECT FROM pg_tables WHERE schemaname = 'casehive' AND tablename = 'format'";
    if migration.query(exists, &[]).await?.is_empty() {
        let has_schema = !migration.query("SELECT FROM pg_namespace WHERE nspname = 'casehive'", &[]).await?.is_empty();
        let schema = if has_schema { "" } else { "CREATE SCHEMA casehive;" };
        migration.batch_execute(&format!("{schema} CREATE TABLE format AS SELECT 0::bigint AS version")).await?;
    }
    let found = migration.query_one("SELECT version FROM format", &[]).await?.try_get::<_, i64>(0)? as usize;
    for sql in MIGRATIONS.get(found..).ok_or(Error::Newer { found, known: MIGRATIONS.len() })? {
        migration.batch_execute(&format!("{sql}; UPDATE format SET version = version + 1")).await?;
    }
    Ok(migration.commit().await?)
}

/// The process that serves a client now. It prepares no statement, which a pooler could lose.
async fn session(client: &Client) -> std::result::Result<Option<String>, tokio_postgres::Error> {
    let messages = client.simple_query("SELECT pg_backend_pid()").await?;
    Ok(messages
        .iter()
        .find_map(|it| if let SimpleQueryMessage::Row(row) = it { row.get(0).map(Into::into) } else { None }))
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.as_db_error(), std::error::Error::source(&error)) {
            (Some(said), _) if ["XX001", "XX002"].contains(&said.code().code()) => Self::Damaged(said.message().into()),
            (Some(said), _) if said.code().code() == "53100" => Self::Full,
            (Some(said), _) => unavailable(said.message()),
            (None, Some(cause)) => unavailable(format_args!("{error}: {cause}")),
            (None, None) => unavailable(error),
        }
    }
}

impl From<deadpool_postgres::PoolError> for Error {
    fn from(error: deadpool_postgres::PoolError) -> Self {
        if let deadpool_postgres::PoolError::Backend(error) = error { error.into() } else { unavailable(error) }
    }
}
