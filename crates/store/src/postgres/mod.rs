//! The store in a PostgreSQL database that several nodes share. Each query is one statement, and so sees one moment.

mod connect;
pub(crate) mod copy;
mod tls;
mod write;

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use deadpool_postgres::Pool;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_postgres::types::ToSql;

use self::connect::{BROADCASTS, PATIENCE, query};
use crate::matching::Dialect;
use crate::spans::cover;
use crate::{
    Append, Blob, Changes, Checkpoint, Cluster, Commit, Cursor, Decider, Erasure, Error, Feed, Key, LEASE, Listed,
    Loaded, Message, NOBODY, Nodes, PAGE_BYTES_MAX, PageSize, Peer, Query, Result, Row, Shares, Store, unavailable,
};

const CONNECTIONS_MAX: usize = 8;
const UNHEARD_MAX: usize = 4096;
/// Only a commit can tell whether the database has room again, and one is tried after this long.
const FULL_FOR: Duration = Duration::from_secs(5);

const DIALECT: Dialect = Dialect {
    mark: '$',
    position: "strpos",
    named: |name| format!("hash = hashtextextended({name}, 0) AND name = {name}"),
    index: |_| "",
};

pub struct Postgres {
    pool: Pool,
    connections: Shares,
    /// One connection, so that a backlog of reads cannot cost the node its lease.
    for_lease: Pool,
    writer: mpsc::UnboundedSender<write::Request>,
    /// Zero until it has joined.
    own: Arc<AtomicI64>,
    news: Arc<Notify>,
    broadcasts: tokio::sync::Mutex<mpsc::Receiver<String>>,
    listener: JoinHandle<()>,
    /// When a commit last found the database's disk full.
    full_at: Mutex<Option<Instant>>,
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

type Found = tokio_postgres::Row;

/// PostgreSQL's text cannot hold NUL. No name can hold this either, and it sorts as NUL does.
pub(crate) fn text(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{1}").into() } else { text.into() }
}

fn commit(row: &Found) -> Commit {
    Commit {
        position: row.get("position"),
        version: row.get::<_, i64>("version") as u64,
        at: row.get("at"),
        events: row.get("events"),
    }
}

/// Bounds a page in the bytes of one column, as well as in number.
fn page(select: &str, column: &str, order: &str, bytes: usize) -> String {
    format!(
        "SELECT * FROM (SELECT *, sum(octet_length({column})) OVER (ORDER BY {order}) - octet_length({column}) AS before FROM ({select}) page) page
         WHERE before < {bytes} ORDER BY {order}"
    )
}

/// The oldest messages for the stream `$2` of the tenant `$1`.
fn letters() -> String {
    let PageSize { entries, bytes } = PageSize::MESSAGES;
    let select = format!("SELECT id, body FROM letters WHERE tenant = $1 AND stream = $2 ORDER BY id LIMIT {entries}");
    page(&select, "body", "id", bytes)
}

impl Postgres {
    /// Opens the store, in the schema `casehive`, making it if there is none. It writes once it has [joined](Cluster::renew).
    pub async fn open(url: &str) -> Result<Self> {
        let (target, (writer, requests)) = (connect::Target::parse(url)?, mpsc::unbounded_channel());
        let (pool, own, news) = (target.pool(CONNECTIONS_MAX)?, Arc::<AtomicI64>::default(), Arc::<Notify>::default());
        target.refuse_shared_sessions().await?;
        connect::migrate(&pool).await?;
        tokio::spawn(write::run(pool.clone(), requests));
        let (heard, broadcasts) = mpsc::channel(UNHEARD_MAX);
        Ok(Self {
            connections: Shares::new(CONNECTIONS_MAX),
            full_at: Mutex::default(),
            for_lease: target.pool(1)?,
            broadcasts: broadcasts.into(),
            listener: tokio::spawn(target.listen(own.clone(), news.clone(), heard)),
            pool,
            writer,
            own,
            news,
        })
    }

    async fn all<T>(
        &self,
        tenant: &str,
        sql: &str,
        parameters: &[&(dyn ToSql + Sync)],
        read: impl FnMut(&Found) -> T,
    ) -> Result<Vec<T>> {
        let turn = tokio::time::timeout(PATIENCE, self.connections.take(tenant, 1)).await;
        let _turn = turn.map_err(|_| unavailable(format_args!("no connection has come free in {PATIENCE:?}")))?;
        Ok(query(&self.pool, PATIENCE, sql, parameters).await?.iter().map(read).collect())
    }

    fn own(&self) -> i64 {
        self.own.load(Ordering::Relaxed)
    }
}

#[async_trait]
impl Store for Postgres {
    async fn commit(&self, append: Append) -> Result<()> {
        if append.node == 0 || append.node != self.own() {
            return Err(unavailable("this node has no lease"));
        }
        let (reply, outcome) = oneshot::channel();
        self.writer.send((append, reply)).map_err(unavailable)?;
        let outcome = outcome.await.map_err(unavailable)?;
        if let Err(Error::Full) = outcome {
            *self.full_at.lock() = Some(Instant::now());
        }
        outcome
    }

    async fn load(&self, key: &Key, known: u64) -> Result<Loaded> {
        let sql = format!(
            "WITH s AS (SELECT s.sid, s.version, wake_at, p.version AS kept, state
                FROM streams s LEFT JOIN snapshots p ON p.sid = s.sid AND p.version > $3 WHERE tenant = $1 AND name = $2)
            SELECT 0 AS kind, kept AS position, version, wake_at AS at, state AS events FROM s
            UNION ALL SELECT 1, position, c.version, at, events FROM s JOIN commits c ON c.sid = s.sid AND c.version > coalesce(kept, $3)
            UNION ALL SELECT 2, id, 0, 0, body FROM ({}) letters",
            letters()
        );
        let mut loaded = Loaded::default();
        let read = |row: &Found| match row.get("kind") {
            0 => {
                (loaded.version, loaded.wake_at) = (row.get::<_, i64>("version") as u64, row.get("at"));
                loaded.snapshot =
                    row.get::<_, Option<i64>>("position").map(|version| (version as u64, row.get("events")));
            }
            1 => loaded.commits.push(commit(row)),
            _ => loaded.messages.push(Message { id: row.get("position"), body: row.get("events") }),
        };
        self.all(&key.tenant, &sql, &[&key.tenant, &text(&key.stream), &(known as i64)], read).await?;
        loaded.commits.sort_by_key(|commit| commit.version);
        loaded.messages.sort_by_key(|message| message.id);
        Ok(loaded)
    }

    async fn messages(&self, key: &Key) -> Result<Vec<Message>> {
        let read = |row: &Found| Message { id: row.get(0), body: row.get(1) };
        self.all(&key.tenant, &letters(), &[&key.tenant, &text(&key.stream)], read).await
    }

    async fn blobs(&self, tenant: &str, digests: Vec<String>) -> Result<Vec<Blob>> {
        let sql = "SELECT b.* FROM unnest($2::text[]) d, LATERAL (SELECT digest, body FROM blobs WHERE tenant = $1 AND digest = d LIMIT 1) b";
        self.all(tenant, sql, &[&tenant, &digests], |row| Blob { digest: row.get(0), body: row.get(1) }).await
    }

    async fn commits(&self, key: &Key, version: u64, limit: usize) -> Result<Vec<Commit>> {
        let sql = page(
            "SELECT * FROM commits WHERE sid = (SELECT sid FROM streams WHERE tenant = $1 AND name = $2) AND version > $3 ORDER BY version LIMIT $4",
            "events",
            "position",
            PAGE_BYTES_MAX,
        );
        self.all(
            &key.tenant,
            &sql,
            &[&key.tenant, &text(&key.stream), &i64::try_from(version).unwrap_or(i64::MAX), &(limit as i64)],
            commit,
        )
        .await
    }

    async fn feed(&self, tenant: &str, after: Option<i64>, size: PageSize) -> Result<Feed> {
        let end = self.all(tenant, "SELECT position FROM head", &[], |row| row.get(0)).await?.pop().unwrap_or_default();
        let (after, until) = Feed::scan(after, end);
        let sql = page(
            "SELECT c.*, name FROM commits c, LATERAL (SELECT tenant, name FROM streams s WHERE s.sid = c.sid LIMIT 1) s
             WHERE position > $1 AND position <= $2 AND tenant = $3 ORDER BY position LIMIT $4",
            "events", "position", size.bytes,
        );
        let read = |row: &Found| (row.get("name"), commit(row));
        let commits = if after < until {
            self.all(tenant, &sql, &[&after, &until, &tenant, &(size.entries as i64)], read).await?
        } else {
            Vec::new()
        };
        Ok(Feed::new(commits, size, until, end))
    }

    async fn rows(&self, tenant: &str, query: Query) -> Result<Vec<Listed>> {
        let filters = [
            (query.name.is_some(), "hash = hashtextextended($4, 0) AND name = $4"),
            (query.status.is_some(), "status = $3"),
            (query.stream.is_some(), "sid = (SELECT sid FROM streams WHERE tenant = $1 AND name = $8)"),
        ];
        let (beyond, order, start) = if query.newest_first { ("<", "DESC", i64::MAX) } else { (">", "ASC", i64::MIN) };
        let mut filter: String = filters.iter().filter(|it| it.0).map(|it| format!("AND {} ", it.1)).collect();
        let mut further = Vec::new();
        if let Some((first, others)) = query.matching.split_first() {
            let (streams, parameters) = DIALECT.streams_with(first, others, query.newest_first);
            filter = format!("AND sid = ANY (ARRAY({streams}))");
            further.extend(parameters.into_iter().map(text));
        }
        let sql = format!(
            "SELECT (SELECT name FROM streams s WHERE s.sid = r.sid), sid, key, status, name, body, $3::text, $4::text, $8::text FROM rows r
             WHERE tenant = $1 AND list = $2 {filter} AND (sid, key) {beyond} ($5, $6) ORDER BY sid {order}, key {order} LIMIT $7"
        );
        let sql = page(&sql, "body", &format!("sid {order}, key {order}"), PAGE_BYTES_MAX);
        let Cursor(sid, key) = query.after.unwrap_or(Cursor(start, String::new()));
        let [status, name, stream] = [&query.status, &query.name, &query.stream].map(|it| it.as_deref().map(text));
        let read = |row: &Found| Listed {
            stream: row.get(0),
            cursor: Cursor(row.get(1), row.get(2)),
            row: Row {
                list: query.list.into(),
                key: row.get(2),
                status: row.get(3),
                name: row.get(4),
                body: row.get(5),
            },
        };
        let (key, limit) = (text(&key), query.limit as i64);
        let mut parameters: Vec<&(dyn ToSql + Sync)> =
            vec![&tenant, &query.list, &status, &name, &sid, &key, &limit, &stream];
        parameters.extend(further.iter().map(|text| text as &(dyn ToSql + Sync)));
        self.all(tenant, &sql, &parameters, read).await
    }

    async fn row_names(&self, tenant: &str, list: &'static str) -> Result<Vec<String>> {
        let sql = "WITH RECURSIVE n AS (
                (SELECT hash, name FROM rows WHERE tenant = $1 AND list = $2 ORDER BY hash LIMIT 1)
                UNION ALL SELECT r.* FROM n, LATERAL (SELECT hash, name FROM rows WHERE tenant = $1 AND list = $2 AND hash > n.hash ORDER BY hash LIMIT 1) r)
            SELECT name FROM n WHERE name <> '' ORDER BY name";
        self.all(tenant, sql, &[&tenant, &list], |row| row.get(0)).await
    }

    async fn counters(&self, tenant: &str, prefix: &str, span: Range<i64>) -> Result<Vec<(String, f64)>> {
        let sql = "SELECT name, sum(amount) FROM unnest($3::bigint[], $4::bigint[], $5::bigint[]) c (span, first, last),
                LATERAL (SELECT name, amount FROM tallies t WHERE tenant = $1 AND t.span = c.span AND start >= first AND start < last OFFSET 0) t
            WHERE starts_with(name, $2) GROUP BY name ORDER BY name";
        let (spans, firsts, lasts): (Vec<_>, Vec<_>, Vec<_>) =
            cover(&span).into_iter().map(|(span, it)| (span, it.start, it.end)).collect();
        self.all(tenant, sql, &[&tenant, &text(prefix), &spans, &firsts, &lasts], |row| (row.get(0), row.get(1))).await
    }

    async fn checkpoints(&self, tenant: &str) -> Result<Vec<Checkpoint>> {
        let read = |row: &Found| Checkpoint { name: row.get(0), version: row.get(1), body: row.get(2) };
        self.all(tenant, "SELECT name, version, body FROM marks WHERE tenant = $1", &[&tenant], read).await
    }

    async fn save_checkpoints(&self, tenant: &str, checkpoints: Vec<Checkpoint>) -> Result<Vec<String>> {
        let sql = "INSERT INTO marks SELECT $1, c.* FROM (SELECT FROM head FOR UPDATE) locked, unnest($2::text[], $3::bigint[], $4::text[]) c
            ON CONFLICT (tenant, name) DO UPDATE SET version = excluded.version, body = excluded.body WHERE excluded.version > marks.version
            RETURNING name";
        let (names, versions, bodies): (Vec<_>, Vec<_>, Vec<_>) =
            checkpoints.into_iter().map(|it| (it.name, it.version, it.body)).collect();
        self.all(tenant, sql, &[&tenant, &names, &versions, &bodies], |row| row.get(0)).await
    }

    async fn streams(&self, tenant: &str, names: Range<String>, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT name FROM streams WHERE tenant = $1 AND name >= $2 AND name < $3 ORDER BY name LIMIT $4";
        self.all(tenant, sql, &[&tenant, &text(&names.start), &text(&names.end), &(limit as i64)], |row| row.get(0))
            .await
    }

    async fn tenants(&self) -> Result<Vec<String>> {
        let sql = "WITH RECURSIVE t (tenant) AS (
                SELECT min(tenant) FROM streams UNION ALL SELECT (SELECT min(tenant) FROM streams WHERE tenant > t.tenant) FROM t WHERE tenant IS NOT NULL)
            SELECT tenant FROM t WHERE tenant IS NOT NULL";
        self.all(NOBODY, sql, &[], |row| row.get(0)).await
    }

    async fn due(&self, until: i64, after: Option<(i64, Key)>, limit: usize) -> Result<Vec<(i64, Key)>> {
        let sql = "(SELECT DISTINCT -1::bigint, tenant, stream FROM letters WHERE $2::bigint < 0 AND (tenant, stream) > ($3, $4) ORDER BY 2, 3 LIMIT $5)
            UNION ALL (SELECT wake_at, tenant, name FROM streams WHERE wake_at <= $1 AND (wake_at, tenant, name) > ($2, $3, $4)
                AND (workers = '{}' OR NOT workers <@ ARRAY(SELECT id FROM nodes WHERE id <> $6)) ORDER BY 1, 2, 3 LIMIT $5)
            ORDER BY 1, 2, 3 LIMIT $5";
        let (at, Key { tenant, stream }) = after.unwrap_or((-1, Key::default()));
        let read = |row: &Found| (row.get(0), Key { tenant: row.get(1), stream: row.get(2) });
        self.all(NOBODY, sql, &[&until, &at, &tenant, &stream, &(limit as i64), &self.own()], read).await
    }

    async fn prune(&self, tenant: &str, streams: Vec<String>) -> Result<()> {
        self.all(tenant, "SELECT prune_streams($1, $2)", &[&tenant, &streams], |_| ()).await.map(drop)
    }

    async fn prune_listed(&self, tenant: &str, list: &'static str, until: String, streams: Vec<String>) -> Result<()> {
        let sql = "SELECT prune_listed($1, $2, $3, $4)";
        self.all(tenant, sql, &[&tenant, &list, &until, &streams], |_| ()).await.map(drop)
    }

    async fn prune_counters(&self, tenant: &str, names: Vec<String>) -> Result<()> {
        let sql =
            "DELETE FROM tallies USING (SELECT FROM head FOR UPDATE) locked WHERE tenant = $1 AND name = ANY ($2)";
        self.all(tenant, sql, &[&tenant, &names], |_| ()).await.map(drop)
    }

    async fn erase(
        &self,
        Key { tenant, stream }: &Key,
        Erasure { snapshot: (version, state), commits }: Erasure,
    ) -> Result<()> {
        let (versions, events): (Vec<_>, Vec<_>) =
            commits.into_iter().map(|(version, events)| (version as i64, events)).unzip();
        let sql = "SELECT erase_events($1, $2, $3, $4, $5, $6)";
        self.all(tenant, sql, &[tenant, &text(stream), &(version as i64), &state, &versions, &events], |_| ())
            .await
            .map(drop)
    }

    async fn deciders(&self, Key { tenant, stream }: &Key) -> Result<Vec<i64>> {
        let sql = "SELECT process FROM deciders WHERE tenant = $1 AND stream = $2";
        self.all(tenant, sql, &[tenant, &text(stream)], |row| row.get(0)).await
    }

    async fn note_decider(&self, Key { tenant, stream }: &Key, note: Decider) -> Result<()> {
        let delete = "DELETE FROM deciders WHERE tenant = $1 AND stream = $2 AND process = coalesce($3, process)";
        let (sql, process) = match note {
            Decider::Began(process) => {
                ("INSERT INTO deciders VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", Some(process))
            }
            Decider::Survived(process) => (delete, Some(process)),
            Decider::Progressed => (delete, None),
        };
        self.all(tenant, sql, &[tenant, &text(stream), &process], |_| ()).await.map(drop)
    }

    async fn check(&self) -> Result<Vec<String>> {
        let orphans = |table| {
            format!(
                "(SELECT 'some {table} belong to no stream' FROM {table} t WHERE NOT EXISTS (SELECT FROM streams s WHERE s.sid = t.sid) LIMIT 1)"
            )
        };
        let unused = "(SELECT 'some blobs belong to no stream' FROM blobs b
            WHERE NOT EXISTS (SELECT FROM uses u WHERE u.digest = b.digest AND u.tenant = b.tenant) LIMIT 1)";
        let sql = ["commits", "snapshots", "rows"].map(|table| orphans(table) + " UNION ALL ").concat() + unused;
        Ok(query(&self.pool, Duration::MAX, &sql, &[]).await?.iter().map(|row| row.get(0)).collect())
    }

    async fn backup(&self, _: PathBuf) -> Result<u64> {
        Err(unavailable("this store is in PostgreSQL; copy it with `pg_dump --schema casehive`"))
    }

    fn writable(&self) -> Result<()> {
        if self.full_at.lock().is_some_and(|at| at.elapsed() < FULL_FOR) { Err(Error::Full) } else { Ok(()) }
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(self)
    }
}

#[async_trait]
impl Cluster for Postgres {
    async fn renew(&self, serving: bool, offers: Vec<String>) -> Result<i64> {
        let (sql, lease) = ("SELECT renew($1, make_interval(secs => $2), $3, $4)", LEASE.as_secs_f64());
        let rows = query(&self.for_lease, PATIENCE, sql, &[&self.own(), &lease, &serving, &offers]).await?;
        let id = rows.first().ok_or_else(|| unavailable("the database gave no id"))?.get(0);
        self.own.store(id, Ordering::Relaxed);
        Ok(id)
    }

    async fn leave(&self) -> Result<()> {
        self.all(NOBODY, "DELETE FROM nodes WHERE id = $1 RETURNING pg_notify('casehive', '')", &[&self.own()], |_| ())
            .await
            .map(drop)
    }

    async fn changes(&self, after: Option<i64>) -> Result<Changes> {
        let sql = "SELECT 0 AS kind, position, node, false, '{}'::text[] FROM head
            UNION ALL SELECT 1, 0, id, serving, offers FROM nodes
            UNION ALL SELECT 2, 0, 0, false, ARRAY[tenant, name] FROM streams
                WHERE sid = ANY (ARRAY(SELECT DISTINCT sid FROM commits WHERE position > $1 AND node <> $2))";
        let own = self.own();
        let mut changes = Changes { streams: Vec::new(), position: 0, nodes: Nodes { own, ..Nodes::default() } };
        let read = |row: &Found| match (row.get("kind"), row.get::<_, Vec<String>>(4)) {
            (0, _) => (changes.position, changes.nodes.latest) = (row.get(1), row.get(2)),
            (1, offers) => changes.nodes.alive.push(Peer { id: row.get(2), serving: row.get(3), offers }),
            (_, key) => changes.streams.extend(<[_; 2]>::try_from(key).map(|[tenant, stream]| Key { tenant, stream })),
        };
        self.all(NOBODY, sql, &[&after.unwrap_or(i64::MAX), &own], read).await?;
        changes.nodes.alive.sort_by_key(|peer| peer.id);
        Ok(changes)
    }

    async fn news(&self) {
        self.news.notified().await;
    }

    async fn broadcast(&self, messages: Vec<String>) -> Result<()> {
        let sql = "SELECT count(pg_notify($1, message)) FROM unnest($2::text[]) message";
        self.all(NOBODY, sql, &[&BROADCASTS, &messages], |_| ()).await.map(drop)
    }

    async fn hear(&self) -> String {
        match self.broadcasts.lock().await.recv().await {
            Some(message) => message,
            None => std::future::pending().await,
        }
    }
}
