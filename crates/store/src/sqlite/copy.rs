//! SQLite as one end of a copy.

use std::path::Path;

use async_trait::async_trait;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use tokio::sync::mpsc::{Receiver, Sender};

use super::{checksum, open};
use crate::copy::{Cell, End, Kind, NOT_CURRENT, NOT_EMPTY, Record, Role, Table};
use crate::{Error, Result, postgres, unavailable};

pub(crate) fn open(path: &Path, role: Role) -> Result<Connection> {
    let is_current = open::inspect(path)?;
    // A file that has no tables yet is empty too.
    let has_streams = || open::reader(path).ok()?.prepare("SELECT 1 FROM streams").ok()?.exists([]).ok();
    let db = match role {
        Role::Source if !is_current => return Err(role.refuse(NOT_CURRENT)),
        Role::Source => open::reader(path)?,
        Role::Target if has_streams() == Some(true) => return Err(role.refuse(NOT_EMPTY)),
        Role::Target => open::writer(path)?,
    };
    db.execute_batch("BEGIN")?;
    Ok(db)
}

/// Whether its last column has a checksum.
fn is_checked(table: Table) -> bool {
    matches!(table, Table::Commits | Table::Snapshots | Table::Blobs)
}

#[async_trait(?Send)]
impl End for Connection {
    async fn count(&self, table: Table) -> Result<u64> {
        Ok(self.query_row(&format!("SELECT count(*) FROM {}", table.name()), [], |row| row.get::<_, i64>(0))? as u64)
    }

    async fn read(&self, table: Table, records: Sender<Record>) -> Result<()> {
        let (columns, kinds) = table.columns();
        let mut select = self.prepare(&match table {
            Table::Uses => "SELECT u.tenant, stream, digest FROM uses u JOIN blobs ON id = blob".into(),
            _ if is_checked(table) => format!("SELECT {columns}, checksum FROM {}", table.name()),
            _ => format!("SELECT {columns} FROM {}", table.name()),
        })?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let cell = |(index, kind): (usize, &Kind)| match kind {
                Kind::Integer => row.get(index).map(Cell::Integer),
                Kind::Real => row.get(index).map(|it: f64| Cell::Real((it + 0.0).to_bits())),
                Kind::Text => row.get(index).map(Cell::Text),
            };
            let mut record = kinds.iter().enumerate().map(cell).collect::<rusqlite::Result<Record>>()?;
            match &mut record[..] {
                [.., Cell::Text(text)] if is_checked(table) && row.get::<_, u32>(kinds.len())? != checksum(text) => {
                    return Err(Error::Damaged("a record does not match its checksum".into()));
                }
                [.., Cell::Text(name), _] if table == Table::Rows => *name = postgres::text(name).into_owned(),
                _ => {}
            }
            records.send(record).await.map_err(unavailable)?;
        }
        Ok(())
    }

    async fn write(&self, table: Table, mut records: Receiver<Record>) -> Result<()> {
        let (columns, kinds) = table.columns();
        let marks = vec!["?"; kinds.len()].join(", ");
        let mut insert = self.prepare(&match table {
            Table::Uses => "INSERT INTO uses SELECT ?1, ?2, id FROM blobs WHERE tenant = ?1 AND digest = ?3".into(),
            _ if is_checked(table) => format!("INSERT INTO {} ({columns}, checksum) VALUES ({marks}, ?)", table.name()),
            _ => format!("INSERT INTO {} ({columns}) VALUES ({marks})", table.name()),
        })?;
        while let Some(mut record) = records.recv().await {
            if let (Some(Cell::Text(text)), true) = (record.last(), is_checked(table)) {
                record.push(Cell::Integer(Some(checksum(text).into())));
            }
            insert.execute(params_from_iter(record.into_iter().map(value)))?;
        }
        Ok(())
    }

    async fn head(&self) -> Result<i64> {
        let sql = "SELECT max(coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'commits'), 0),
            coalesce((SELECT max(sid) FROM streams), 0))";
        Ok(self.query_row(sql, [], |row| row.get(0))?)
    }

    async fn commit(&self, head: i64) -> Result<()> {
        Ok(self.execute_batch(&format!(
            "DELETE FROM sqlite_sequence WHERE name = 'commits'; INSERT INTO sqlite_sequence VALUES ('commits', {head}); COMMIT"
        ))?)
    }
}

fn value(cell: Cell) -> Value {
    match cell {
        Cell::Integer(number) => number.into(),
        Cell::Real(bits) => f64::from_bits(bits).into(),
        Cell::Text(text) => text.into(),
    }
}
