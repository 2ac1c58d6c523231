#![allow(clippy::unwrap_used)]

use std::path::PathBuf;

use casehive_store::{Append, Error, Key, Query, Row, Sqlite, Store};
use tempfile::TempDir;

const HOUR: i64 = 3_600_000;

fn key(tenant: &str, stream: &str) -> Key {
    Key { tenant: tenant.into(), stream: stream.into() }
}

/// One event.
fn append(key: &Key, version: u64) -> Append {
    let events = Some((1, format!("[\"event {version} of {}\"]", key.stream)));
    let (put_rows, delete_rows, send, consume, tallies, marks) = Default::default();
    Append {
        key: key.clone(),
        version,
        at: 0,
        events,
        wake_at: None,
        snapshot: None,
        put_rows,
        delete_rows,
        send,
        consume,
        tallies,
        marks,
    }
}

fn row(status: &str, name: &str) -> Row {
    Row { list: "things".into(), status: status.into(), name: name.into(), ..Row::default() }
}

fn open() -> (TempDir, PathBuf, Sqlite) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("store.db");
    (folder, path.clone(), Sqlite::open(&path).unwrap())
}

async fn listed(store: &dyn Store, tenant: &str, query: Query) -> Vec<String> {
    let query = Query { list: "things", limit: 10, ..query };
    store.rows(tenant, query).await.unwrap().into_iter().map(|listed| listed.stream).collect()
}

#[tokio::test]
async fn of_two_appends_to_one_version_one_wins_and_the_other_writes_nothing() {
    let ((_folder, _, store), a) = (open(), key("t", "a"));
    let loser = Append { send: vec![("b".into(), "hi".into())], put_rows: vec![row("", "")], ..append(&a, 0) };
    let (won, lost) = tokio::join!(store.commit(append(&a, 0)), store.commit(loser));
    assert!(won.is_ok() && matches!(lost, Err(Error::Conflict)));
    assert!(
        store.letters(&key("t", "b")).await.unwrap().is_empty()
            && listed(&store, "t", Query::default()).await.is_empty()
    );
}

#[tokio::test]
async fn a_stream_loads_from_its_snapshot_on() {
    let ((_folder, _, store), a) = (open(), key("t", "a"));
    store.commit(Append { snapshot: Some("state".into()), ..append(&a, 0) }).await.unwrap();
    store.commit(append(&a, 1)).await.unwrap();
    let loaded = store.load(&a).await.unwrap();
    assert_eq!((loaded.version, loaded.snapshot, loaded.commits.len()), (2, Some((1, "state".into())), 1));
    assert_eq!(store.commits(&a, 0, 10).await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_letter_makes_its_receiver_due_and_is_consumed_once() {
    let ((_folder, _, store), a, b) = (open(), key("t", "a"), key("t", "b"));
    store.commit(Append { send: vec![("b".into(), "hi".into())], wake_at: Some(50), ..append(&a, 0) }).await.unwrap();
    assert_eq!(store.due(49, None, 10).await.unwrap(), [(-1, b.clone())]);
    assert_eq!(store.due(50, Some((-1, b.clone())), 10).await.unwrap(), [(50, a)]);
    let consume = vec![store.load(&b).await.unwrap().letters[0].id];
    store.commit(Append { consume: consume.clone(), ..append(&b, 0) }).await.unwrap();
    assert!(matches!(store.commit(Append { consume, ..append(&b, 1) }).await, Err(Error::Conflict)));
    assert!(store.due(49, None, 10).await.unwrap().is_empty());
}

#[tokio::test]
async fn rows_are_filtered_and_paged_and_no_tenant_sees_another_s() {
    let (_folder, _, store) = open();
    for (tenant, stream, status, name) in
        [("t", "a", "on", "x"), ("u", "z", "on", "x"), ("t", "b", "off", "x"), ("t", "c", "on", "y")]
    {
        store.commit(Append { put_rows: vec![row(status, name)], ..append(&key(tenant, stream), 0) }).await.unwrap();
    }
    let (on, x) = (Some("on".to_owned()), Some("x".to_owned()));
    assert_eq!(
        listed(&store, "t", Query { status: on.clone(), newest_first: true, ..Query::default() }).await,
        ["c", "a"]
    );
    assert_eq!(listed(&store, "t", Query { name: x.clone(), ..Query::default() }).await, ["a", "b"]);
    assert_eq!(listed(&store, "t", Query { status: on, name: x, ..Query::default() }).await, ["a"]);
    let first = store.rows("t", Query { list: "things", limit: 1, ..Query::default() }).await.unwrap().remove(0);
    assert_eq!(listed(&store, "t", Query { after: Some(first.cursor), ..Query::default() }).await, ["b", "c"]);
    assert_eq!(store.row_names("t", "things").await.unwrap(), ["x", "y"]);
    assert_eq!(store.load(&key("u", "a")).await.unwrap().version, 0);
    assert_eq!(store.feed("u", Some(0), 10).await.unwrap().commits.len(), 1);

    store.prune("u", vec!["a".into()]).await.unwrap();
    store.prune("t", vec!["c".into()]).await.unwrap();
    assert_eq!(listed(&store, "t", Query::default()).await, ["a", "b"]);
    assert!(store.check().await.unwrap().is_empty());
}

#[tokio::test]
async fn tallies_add_up_to_the_second_while_recent_and_to_the_hour_for_good() {
    let ((_folder, _, store), a, now) = (open(), key("t", "a"), 30 * HOUR + 90_500);
    let times = [HOUR + 5, now - 2 * HOUR, now - 100_000, now - 2000, now];
    for (version, at) in times.into_iter().enumerate() {
        let tallies = vec![("n".into(), 10f64.powi(version as i32))];
        store.commit(Append { at, tallies, ..append(&a, version as u64) }).await.unwrap();
    }
    let start = |time| casehive_store::tally_start(time, now);
    for (span, sum) in [
        (0..casehive_store::EVER, 11111.0),
        (start(HOUR + 9000)..start(now - 2000), 111.0),
        (start(now - 2 * HOUR + 60_000)..start(now), 1100.0),
        (start(now - 1000)..casehive_store::EVER, 10000.0),
    ] {
        assert_eq!(store.tallies("t", "n", span).await.unwrap(), [("n".to_owned(), sum)]);
    }
}

#[tokio::test]
async fn a_newer_a_foreign_and_a_damaged_file_are_refused_and_left_untouched() {
    let (_folder, path, store) = open();
    store.commit(append(&key("t", "a"), 0)).await.unwrap();
    drop(store);
    let sound = std::fs::read(&path).unwrap();
    let patched = |at: usize, bytes: &[u8]| [&sound[..at], bytes, &sound[at + bytes.len()..]].concat();
    // SQLite's header has the format version at byte 60 and the application's id at 68.
    for (bytes, cause) in [
        (patched(60, &[0, 0, 0, 99]), "format 99, from a newer casehive"),
        (patched(68, b"else"), "another program's"),
        (patched(4096, &[0xFF; 4096]), "damaged"),
        (sound[..sound.len() / 2].to_vec(), "damaged"),
        (b"not a database at all".repeat(100), "damaged"),
    ] {
        std::fs::write(&path, &bytes).unwrap();
        let error = Sqlite::open(&path).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
        assert!(std::fs::read(&path).unwrap() == bytes, "{cause}");
    }
}

#[tokio::test]
async fn a_changed_byte_in_an_event_is_noticed_and_stops_all_writing() {
    let ((_folder, path, store), a) = (open(), key("t", "a"));
    store.commit(append(&a, 0)).await.unwrap();
    drop(store);
    let mut bytes = std::fs::read(&path).unwrap();
    let at = bytes.windows(7).position(|window| window == b"event 0").unwrap();
    bytes[at] = b'E';
    std::fs::write(&path, bytes).unwrap();
    let store = Sqlite::open(&path).unwrap();
    assert!(matches!(store.load(&a).await, Err(Error::Damaged(_))));
    assert!(matches!(store.commit(append(&key("t", "b"), 0)).await, Err(Error::Damaged(_))));
}
