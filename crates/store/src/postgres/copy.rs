//! PostgreSQL as one end of a copy.

use std::pin::pin;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use tokio::sync::mpsc::{Receiver, Sender};
use tokio_postgres::Client;
use tokio_postgres::types::ToSql;

use super::connect::{self, MIGRATIONS, Target};
use crate::copy::{Cell, End, IN_USE, Kind, NOT_CURRENT, NOT_EMPTY, Record, Role, Table};
use crate::{Error, PageSize, Result, unavailable};

const BATCH: PageSize = PageSize::of(2000);

pub(crate) async fn open(url: &str, role: Role) -> Result<Client> {
    let target = Target::parse(url)?;
    target.refuse_shared_sessions().await?;
    let db = target.client().await?;
    db.batch_execute("SET search_path = casehive; SET synchronous_commit = on").await?;
    let has =
        async |rows: &str| Ok::<_, Error>(!db.query(&format!("SELECT FROM {rows} LIMIT 1"), &[]).await?.is_empty());
    let is_store = has("pg_tables WHERE schemaname = 'casehive' AND tablename = 'format'").await?;
    match role {
        Role::Source if !is_store => return Err(role.refuse("is not there: that database holds no store")),
        Role::Source if !has(&format!("format WHERE version = {}", MIGRATIONS.len())).await? => {
            return Err(role.refuse(NOT_CURRENT));
        }
        Role::Source => db.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?,
        Role::Target if is_store && has("streams").await? => return Err(role.refuse(NOT_EMPTY)),
        Role::Target => {
            connect::migrate(&target.pool(1)?).await?;
            // No node can join or write until the copy has ended.
            db.batch_execute("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT FROM head FOR UPDATE").await?;
            if has("streams").await? {
                return Err(role.refuse(NOT_EMPTY));
            }
        }
    }
    if has("nodes WHERE expires_at > now()").await? { Err(role.refuse(IN_USE)) } else { Ok(db) }
}

#[async_trait(?Send)]
impl End for Client {
    async fn count(&self, table: Table) -> Result<u64> {
        Ok(self.query_one(&format!("SELECT count(*) FROM {}", table.name()), &[]).await?.try_get::<_, i64>(0)? as u64)
    }

    async fn read(&self, table: Table, records: Sender<Record>) -> Result<()> {
        let (columns, kinds) = table.columns();
        let select = format!("SELECT {columns} FROM {}", table.name());
        let mut rows = pin!(self.query_raw(&select, [0; 0]).await?);
        while let Some(row) = rows.try_next().await? {
            let cell = |(index, kind): (usize, &Kind)| match kind {
                Kind::Integer => row.try_get(index).map(Cell::Integer),
                Kind::Real => row.try_get(index).map(|it: f64| Cell::Real((it + 0.0).to_bits())),
                Kind::Text => row.try_get(index).map(Cell::Text),
            };
            let record = kinds.iter().enumerate().map(cell).collect::<std::result::Result<_, _>>()?;
            records.send(record).await.map_err(unavailable)?;
        }
        Ok(())
    }

    async fn write(&self, table: Table, mut records: Receiver<Record>) -> Result<()> {
        let insert = self.prepare(&insert(table)).await?;
        loop {
            let (mut columns, mut count, mut bytes): (Vec<_>, _, _) =
                (table.columns().1.iter().map(|_| Column::default()).collect(), 0, 0);
            while count < BATCH.entries
                && bytes < BATCH.bytes
                && let Some(record) = records.recv().await
            {
                bytes += columns.iter_mut().zip(record).map(|(column, cell)| column.push(cell)).sum::<usize>();
                count += 1;
            }
            if count == 0 {
                return Ok(());
            }
            let arrays: Vec<_> = columns.iter().zip(table.columns().1).map(|(it, kind)| it.array(*kind)).collect();
            self.execute(&insert, &arrays).await?;
        }
    }

    async fn head(&self) -> Result<i64> {
        Ok(self.query_one("SELECT position FROM head", &[]).await?.try_get(0)?)
    }

    /// Events may name the nodes of an earlier database. Ids go on from the time in seconds, so those all count as dead.
    async fn commit(&self, head: i64) -> Result<()> {
        let sql = format!(
            "UPDATE head SET position = {head}, node = greatest(node, extract(epoch FROM now())::bigint);
            SELECT setval(pg_get_serial_sequence('letters', 'id'), max(id)) FROM letters; COMMIT"
        );
        Ok(self.batch_execute(&sql).await?)
    }
}

/// Takes an array for each column.
fn insert(table: Table) -> String {
    let (columns, kinds) = table.columns();
    let array = |(number, kind): (usize, &Kind)| match kind {
        Kind::Integer => format!("${number}::bigint[]"),
        Kind::Real => format!("${number}::float8[]"),
        Kind::Text => format!("${number}::text[]"),
    };
    let arrays = (1..).zip(kinds).map(array).collect::<Vec<_>>().join(", ");
    let (further, values) = match table {
        Table::Streams => (", workers", ", '{}'"),
        Table::Commits => (", node", ", 0"),
        Table::Rows => (", hash", ", hashtextextended(name, 0)"),
        _ => ("", ""),
    };
    format!(
        "INSERT INTO {} ({columns}{further}) OVERRIDING SYSTEM VALUE SELECT *{values} FROM unnest({arrays}) given ({columns})",
        table.name()
    )
}

/// Only the list of its own kind is filled.
#[derive(Default)]
struct Column {
    integers: Vec<Option<i64>>,
    reals: Vec<f64>,
    texts: Vec<String>,
}

impl Column {
    /// Gives the bytes of text that it has added.
    fn push(&mut self, cell: Cell) -> usize {
        match cell {
            Cell::Integer(number) => self.integers.push(number),
            Cell::Real(bits) => self.reals.push(f64::from_bits(bits)),
            Cell::Text(text) => self.texts.push(text),
        }
        self.texts.last().map_or(0, String::len)
    }

    fn array(&self, kind: Kind) -> &(dyn ToSql + Sync) {
        match kind {
            Kind::Integer => &self.integers,
            Kind::Real => &self.reals,
            Kind::Text => &self.texts,
        }
    }
}
