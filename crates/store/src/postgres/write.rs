//! The one task that writes for this node. It sends all that is waiting as one statement.

use std::collections::HashSet;

use deadpool_postgres::Pool;
use tokio::sync::{mpsc, oneshot};
use tokio_postgres::types::ToSql;

use super::connect::{PATIENCE, query};
use crate::batch::{BATCH_MAX, Sums};
use crate::spans::outdated;
use crate::{Append, Error, Result, unavailable};

/// A batch takes no more appends once it is this large.
const BATCH_BYTES_MAX: usize = 16 << 20;
/// One batch in so many also deletes old counters.
const BATCHES_A_SWEEP: usize = 64;

pub(super) type Request = (Append, oneshot::Sender<Result<()>>);

pub(super) async fn run(pool: Pool, mut requests: mpsc::UnboundedReceiver<Request>) {
    let (mut batch, mut count): (Vec<Request>, _) = (Vec::new(), 0usize);
    loop {
        if batch.is_empty() {
            let Some(first) = requests.recv().await else { return };
            batch.push(first);
        }
        let size = |(append, _): &Request| append.bytes();
        let mut bytes: usize = batch.iter().map(size).sum();
        while let Some(next) =
            (batch.len() < BATCH_MAX && bytes < BATCH_BYTES_MAX).then(|| requests.try_recv().ok()).flatten()
        {
            bytes += size(batch.push_mut(next));
        }
        let (appends, mut seen): (Vec<_>, _) = (batch.iter().map(|it| &it.0).collect(), HashSet::new());
        let doubled: Vec<_> = (1..).zip(&appends).filter(|(_, it)| !seen.insert(&it.key)).map(|(n, _)| n).collect();
        match if doubled.is_empty() {
            commit(&pool, &appends, count.is_multiple_of(BATCHES_A_SWEEP)).await
        } else {
            Ok(doubled)
        } {
            // The rest are sent again, with whatever has come meanwhile.
            Ok(refused) if !refused.is_empty() => {
                let mut numbers = 1..;
                let conflicting = batch.extract_if(.., |_| numbers.next().is_some_and(|n| refused.contains(&n)));
                conflicting.for_each(|(_, reply)| drop(reply.send(Err(Error::Conflict))));
            }
            outcome => batch.drain(..).for_each(|(_, reply)| drop(reply.send(outcome.clone().map(drop)))),
        }
        count += 1;
    }
}

type Column<'a> = Box<dyn ToSql + Send + Sync + 'a>;

fn column<'a, R, T: ToSql + Send + Sync + 'a>(rows: &'a [R], of: impl Fn(&'a R) -> T) -> Column<'a> {
    Box::new(rows.iter().map(of).collect::<Vec<_>>())
}

/// What each append has of something, with the append's number.
fn numbered<'a, T>(appends: &[&'a Append], of: fn(&'a Append) -> &'a [T]) -> Vec<(i64, &'a T)> {
    (1..).zip(appends).flat_map(|(n, append)| of(append).iter().map(move |it| (n, it))).collect()
}

/// Gives the numbers of the appends that are refused.
async fn commit(pool: &Pool, appends: &[&Append], sweeps: bool) -> Result<Vec<i64>> {
    let mut sums = Sums::default();
    appends.iter().for_each(|append| sums.add(append));
    let counters = Vec::from_iter(sums.counters());
    let (consumed, sent) = (numbered(appends, |it| &it.consume), numbered(appends, |it| &it.send));
    let (put, gone) = (numbered(appends, |it| &it.put_rows), numbered(appends, |it| &it.delete_rows));
    let rows: Vec<_> = put
        .into_iter()
        .map(|(n, row)| (n, row, Some(&row.body)))
        .chain(gone.into_iter().map(|(n, row)| (n, row, None)))
        .collect();
    let (blobs, uses) = (numbered(appends, |it| &it.blobs), numbered(appends, |it| &it.uses));
    let tenant_of = |number: i64| &appends[number as usize - 1].key.tenant;
    let oldest = |span: i64, start: i64| outdated(start).find(|it| it.0 == span).map(|it| it.1);
    let columns = [
        column(appends, |it| &it.key.tenant),
        column(appends, |it| &it.key.stream),
        column(appends, |it| it.version as i64),
        column(appends, |it| it.events.as_ref().map_or(0, |(count, _)| *count as i64)),
        column(appends, |it| it.at),
        column(appends, |it| it.events.as_ref().map(|(_, events)| events)),
        column(appends, |it| it.wake_at),
        column(appends, |it| it.node),
        column(appends, |it| format!("{{{}}}", it.workers.iter().map(i64::to_string).collect::<Vec<_>>().join(","))),
        column(appends, |it| &it.snapshot),
        column(&consumed, |it| it.0),
        column(&consumed, |it| it.1),
        column(&sent, |it| it.0),
        column(&sent, |(_, (to, _))| to),
        column(&sent, |(_, (_, body))| body),
        column(&rows, |it| it.0),
        column(&rows, |it| &it.1.list),
        column(&rows, |it| &it.1.key),
        column(&rows, |it| &it.1.status),
        column(&rows, |it| super::text(&it.1.name)),
        column(&rows, |it| it.2),
        column(&counters, |((tenant, ..), _)| tenant),
        column(&counters, |((_, span, ..), _)| span),
        column(&counters, |((.., start, _), _)| start),
        column(&counters, |((.., name), _)| name),
        column(&counters, |(_, amount)| amount),
        column(if sweeps { &counters[..] } else { &[] }, |((_, span, start, _), _)| oldest(*span, *start)),
        column(&blobs, |(number, _)| tenant_of(*number)),
        column(&blobs, |(_, blob)| &blob.digest),
        column(&blobs, |(_, blob)| &blob.body),
        column(&uses, |(number, _)| tenant_of(*number)),
        column(&uses, |(_, (stream, _))| stream),
        column(&uses, |(_, (_, digest))| digest),
    ];
    // The four empty arguments are checkpoints, which are saved apart from commits.
    let sql = "SELECT append_blobs(append_events($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18,
        $19, $20, $21, $22, $23, $24, $25, $26, $27, '{}', '{}', '{}', '{}'), $28, $29, $30, $31, $32, $33)";
    let parameters: Vec<_> = columns.iter().map(|column| &**column as &(dyn ToSql + Sync)).collect();
    let rows = query(pool, PATIENCE, sql, &parameters).await?;
    Ok(rows.first().ok_or_else(|| unavailable("the database gave no outcome"))?.try_get(0)?)
}
