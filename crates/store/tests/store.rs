//! One suite for both stores, and then what is particular to each.
#![allow(clippy::unwrap_used)]

mod postgres;

use std::path::PathBuf;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use casehive_store::{
    Append, Blob, Checkpoint, Cluster, Decider, Erasure, Error, Key, LEASE, Match, PAGE_BYTES_MAX, PageSize, Postgres,
    Query, Row, Shares, Sqlite, Store,
};
use postgres::Database;
use tempfile::TempDir;

const HOUR: i64 = 3_600_000;

fn key(tenant: &str, stream: &str) -> Key {
    Key { tenant: tenant.into(), stream: stream.into() }
}

/// One event.
fn append(key: &Key, version: u64) -> Append {
    let events = Some((1, format!("[\"event {version} of {}\"]", key.stream)));
    Append { key: key.clone(), version, events, node: 1, ..Append::default() }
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

async fn of_two_appends_to_one_version_one_wins_and_the_other_writes_nothing(store: &dyn Store) {
    let a = key("t", "a");
    let loser = Append { send: vec![("b".into(), "hi".into())], put_rows: vec![row("", "")], ..append(&a, 0) };
    let (won, lost) = tokio::join!(store.commit(append(&a, 0)), store.commit(loser));
    assert!(won.is_ok() && matches!(lost, Err(Error::Conflict)));
    assert!(
        store.messages(&key("t", "b")).await.unwrap().is_empty()
            && listed(store, "t", Query::default()).await.is_empty()
    );
}

async fn erased_events_are_gone_and_the_stream_goes_on_from_a_snapshot(store: &dyn Store) {
    let a = key("t", "a");
    for version in 0..3 {
        store.commit(append(&a, version)).await.unwrap();
    }
    let erasure = |version, state: &str| Erasure {
        snapshot: (version, state.into()),
        commits: vec![(1, None), (2, Some("[null]".into()))],
    };
    for (version, state) in [(4, "of a later stream"), (3, "state"), (2, "older")] {
        store.erase(&a, erasure(version, state)).await.unwrap();
    }
    store.commit(append(&a, 3)).await.unwrap();

    let commits = store.commits(&a, 0, 10).await.unwrap();
    assert_eq!((commits.len(), commits[0].version, &*commits[0].events), (3, 2, "[null]"));
    let loaded = store.load(&a, 1).await.unwrap();
    assert_eq!((loaded.snapshot, loaded.commits.len()), (Some((3, "state".into())), 1));
}

async fn pruning_a_counter_leaves_the_others_and_other_tenants(store: &dyn Store) {
    for tenant in ["t", "u"] {
        let counters = vec![("a".into(), 1.0), ("ab".into(), 2.0)];
        store.commit(Append { counters, ..append(&key(tenant, "s"), 0) }).await.unwrap();
    }
    store.prune_counters("t", vec!["a".into()]).await.unwrap();
    assert_eq!(store.counters("t", "", 0..HOUR).await.unwrap(), [("ab".into(), 2.0)]);
    assert_eq!(store.counters("u", "", 0..HOUR).await.unwrap().len(), 2);
}

async fn a_stream_loads_from_its_snapshot_on(store: &dyn Store) {
    let a = key("t", "a");
    store.commit(Append { snapshot: Some("state".into()), ..append(&a, 0) }).await.unwrap();
    store.commit(append(&a, 1)).await.unwrap();
    let loaded = store.load(&a, 0).await.unwrap();
    assert_eq!((loaded.version, loaded.snapshot, loaded.commits.len()), (2, Some((1, "state".into())), 1));
    assert_eq!(store.commits(&a, 0, 10).await.unwrap().len(), 2);
    for (known, commits) in [(1, 1), (2, 0)] {
        let rest = store.load(&a, known).await.unwrap();
        assert_eq!((rest.version, rest.snapshot, rest.commits.len()), (2, None, commits));
    }
}

async fn a_blob_stays_until_its_last_user_is_pruned_and_is_its_tenant_s_alone(store: &dyn Store) {
    let blob = Blob { digest: "d".into(), body: "body".into() };
    let uses = vec![("a".into(), "d".into()), ("b".into(), "d".into())];
    store.commit(Append { blobs: vec![blob.clone()], uses, ..append(&key("t", "a"), 0) }).await.unwrap();
    store.commit(append(&key("t", "b"), 0)).await.unwrap();
    let found = async |tenant| store.blobs(tenant, vec!["d".into()]).await.unwrap();
    assert_eq!(found("u").await, []);
    store.prune("t", vec!["a".into()]).await.unwrap();
    assert_eq!(found("t").await, [blob]);
    store.prune("t", vec!["b".into()]).await.unwrap();
    assert_eq!(found("t").await, []);
}

async fn a_decider_is_kept_until_it_survives_or_the_stream_moves_on(store: &dyn Store) {
    let a = key("t", "a");
    for (note, left) in [
        (Decider::Began(7), &[7][..]),
        (Decider::Began(8), &[7, 8]),
        (Decider::Survived(8), &[7]),
        (Decider::Progressed, &[]),
    ] {
        store.note_decider(&a, note).await.unwrap();
        assert_eq!(store.deciders(&a).await.unwrap(), left);
    }
}

async fn pages_of_rows_and_of_messages_are_bounded_in_bytes(store: &dyn Store) {
    let body = "x".repeat(PAGE_BYTES_MAX / 2);
    let put_rows = ["1", "2", "3"].map(|key| Row { key: key.into(), body: body.clone(), ..row("", "") }).into();
    store.commit(Append { put_rows, send: vec![("b".into(), body); 3], ..append(&key("t", "a"), 0) }).await.unwrap();
    assert_eq!(listed(store, "t", Query::default()).await.len(), 2);
    assert_eq!(store.load(&key("t", "b"), 0).await.unwrap().messages.len(), 2);
}

async fn a_message_makes_its_receiver_due_and_is_consumed_once(store: &dyn Store) {
    let (a, b) = (key("t", "a"), key("t", "b"));
    store.commit(Append { send: vec![("b".into(), "hi".into())], wake_at: Some(50), ..append(&a, 0) }).await.unwrap();
    assert_eq!(store.due(49, None, 10).await.unwrap(), [(-1, b.clone())]);
    assert_eq!(store.due(50, Some((-1, b.clone())), 10).await.unwrap(), [(50, a)]);
    let consume = vec![store.load(&b, 0).await.unwrap().messages[0].id];
    store.commit(Append { consume: consume.clone(), ..append(&b, 0) }).await.unwrap();
    assert!(matches!(store.commit(Append { consume, ..append(&b, 1) }).await, Err(Error::Conflict)));
    assert!(store.due(49, None, 10).await.unwrap().is_empty());
}

async fn rows_are_filtered_and_paged_and_no_tenant_sees_another_s(store: &dyn Store) {
    for (tenant, stream, status, name) in
        [("t", "a", "on", "x"), ("u", "z", "on", "x"), ("t", "b", "off", "x"), ("t", "c", "on", "y")]
    {
        store.commit(Append { put_rows: vec![row(status, name)], ..append(&key(tenant, stream), 0) }).await.unwrap();
    }
    let (on, x) = (Some("on".to_owned()), Some("x".to_owned()));
    assert_eq!(
        listed(store, "t", Query { status: on.clone(), newest_first: true, ..Query::default() }).await,
        ["c", "a"]
    );
    assert_eq!(listed(store, "t", Query { name: x.clone(), ..Query::default() }).await, ["a", "b"]);
    assert_eq!(listed(store, "t", Query { status: on, name: x, ..Query::default() }).await, ["a"]);
    let first = store.rows("t", Query { list: "things", limit: 1, ..Query::default() }).await.unwrap().remove(0);
    assert_eq!(listed(store, "t", Query { after: Some(first.cursor), ..Query::default() }).await, ["b", "c"]);
    assert_eq!(store.row_names("t", "things").await.unwrap(), ["x", "y"]);
    assert_eq!(store.load(&key("u", "a"), 0).await.unwrap().version, 0);
    assert_eq!(store.feed("u", Some(0), PageSize::of(10)).await.unwrap().commits.len(), 1);

    store.prune("u", vec!["a".into()]).await.unwrap();
    store.prune("t", vec!["c".into()]).await.unwrap();
    assert_eq!(listed(store, "t", Query::default()).await, ["a", "b"]);
    assert!(store.check().await.unwrap().is_empty());
}

async fn counters_add_up_to_the_second_while_recent_and_to_the_hour_for_good(store: &dyn Store) {
    let (a, now) = (key("t", "a"), 30 * HOUR + 90_500);
    let times = [HOUR + 5, now - 2 * HOUR, now - 100_000, now - 2000, now];
    for (version, at) in times.into_iter().enumerate() {
        let counters = vec![("n".into(), 10f64.powi(version as i32))];
        store.commit(Append { at, counters, ..append(&a, version as u64) }).await.unwrap();
    }
    let start = |time| casehive_store::counter_start(time, now);
    for (span, sum) in [
        (0..casehive_store::EVER, 11111.0),
        (start(HOUR + 9000)..start(now - 2000), 111.0),
        (start(now - 2 * HOUR + 60_000)..start(now), 1100.0),
        (start(now - 1000)..casehive_store::EVER, 10000.0),
    ] {
        assert_eq!(store.counters("t", "n", span).await.unwrap(), [("n".to_owned(), sum)]);
    }
}

async fn the_later_checkpoint_stays_and_any_name_is_safe_to_ask_for(store: &dyn Store) {
    let long: String = (0..2000).map(|n| format!("{:x}", n * 7919)).collect();
    for (version, saved) in [(7, &["m"][..]), (7, &[]), (3, &[])] {
        let checkpoint = Checkpoint { name: "m".into(), version, body: version.to_string() };
        assert_eq!(store.save_checkpoints("t", vec![checkpoint]).await.unwrap(), saved);
    }
    store.commit(Append { put_rows: vec![row("", &long)], ..append(&key("t", "a"), 0) }).await.unwrap();
    assert_eq!(store.checkpoints("t").await.unwrap()[0].body, "7");
    assert_eq!(listed(store, "t", Query { name: Some(long), ..Query::default() }).await, ["a"]);
    assert!(listed(store, "t", Query { name: Some("\0'".into()), ..Query::default() }).await.is_empty());
    assert_eq!(
        (store.load(&key("t", "a\0"), 0).await.unwrap().version, store.tenants().await.unwrap()),
        (0, vec!["t".to_owned()])
    );
}

#[tokio::test]
async fn a_tenant_gets_half_of_a_pool_and_what_comes_free_goes_to_whoever_has_least() {
    let pool = Shares::new(8);
    let all_it_can = |tenant| std::iter::from_fn(|| pool.try_take(tenant, 1)).collect::<Vec<_>>();
    let mut held = ["a", "b", "c", "d"].map(all_it_can);
    assert_eq!(held.each_ref().map(Vec::len), [4, 2, 1, 1]);

    let (mut greedy, mut newcomer) = (pin!(pool.take("a", 1)), pin!(pool.take("e", 1)));
    assert!(now(&mut greedy).is_none() && now(pin!(pool.take("gone", 1))).is_none() && now(&mut newcomer).is_none());
    held[0].pop();
    assert!(now(&mut newcomer).is_some() && now(&mut greedy).is_none());
    held.fill_with(Vec::new);
    assert!(now(&mut greedy).is_some());
    assert_eq!(all_it_can("a").len(), 4);
}

fn now<T>(future: impl Future<Output = T>) -> Option<T> {
    if let Poll::Ready(value) = pin!(future).poll(&mut Context::from_waker(Waker::noop())) { Some(value) } else { None }
}

async fn joined(url: &str) -> Postgres {
    let store = Postgres::open(url).await.unwrap();
    store.renew(true, Vec::new()).await.unwrap();
    store
}

async fn streams_are_found_by_several_of_their_rows(store: &dyn Store) {
    for (tenant, stream, text, status) in
        [("t", "a", "50% off", "x"), ("t", "b", "500", "x"), ("t", "c", "50%", "y"), ("u", "d", "50%", "x")]
    {
        let words = Row { list: "words".into(), key: stream.into(), body: text.into(), ..Row::default() };
        store
            .commit(Append { put_rows: vec![row(status, ""), words], ..append(&key(tenant, stream), 0) })
            .await
            .unwrap();
    }
    let found = |matching| listed(store, "t", Query { matching, newest_first: true, ..Query::default() });
    let words = Match { list: "words", containing: Some("0%".into()), ..Match::default() };
    assert_eq!(found(vec![words.clone()]).await, ["c", "a"]);
    assert_eq!(found(vec![words, Match { list: "things", status: Some("x".into()), ..Match::default() }]).await, ["a"]);
    let between = Match { list: "words", from: Some("b".into()), before: Some("c".into()), ..Match::default() };
    assert_eq!(found(vec![between]).await, ["b"]);
}

async fn a_listed_stream_is_spared_if_its_row_is_late_or_gone_or_it_has_a_message(store: &dyn Store) {
    for (stream, until) in [("old", Some("1")), ("late", Some("3")), ("unlisted", None), ("written to", Some("1"))] {
        let put_rows = Vec::from_iter(until.map(|key| Row { key: key.into(), ..row("", "") }));
        let send = vec![("written to".into(), "hi".into())];
        store.commit(Append { put_rows, send, ..append(&key("t", stream), 0) }).await.unwrap();
    }
    let all = || store.streams("t", String::new().."z".into(), 10);
    store.prune_listed("t", "things", "2".into(), all().await.unwrap()).await.unwrap();
    assert_eq!(all().await.unwrap(), ["late", "unlisted", "written to"]);
}

macro_rules! on_both_stores {
    ($($test:ident),*) => {
        mod on_sqlite {$(
            #[tokio::test]
            async fn $test() {
                super::$test(&super::open().2).await;
            }
        )*}

        mod on_postgres {$(
            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn $test() {
                let database = super::Database::new();
                super::$test(&super::joined(&database.url).await).await;
            }
        )*}
    };
}

on_both_stores!(
    of_two_appends_to_one_version_one_wins_and_the_other_writes_nothing,
    a_stream_loads_from_its_snapshot_on,
    a_listed_stream_is_spared_if_its_row_is_late_or_gone_or_it_has_a_message,
    streams_are_found_by_several_of_their_rows,
    erased_events_are_gone_and_the_stream_goes_on_from_a_snapshot,
    pruning_a_counter_leaves_the_others_and_other_tenants,
    a_blob_stays_until_its_last_user_is_pruned_and_is_its_tenant_s_alone,
    a_decider_is_kept_until_it_survives_or_the_stream_moves_on,
    pages_of_rows_and_of_messages_are_bounded_in_bytes,
    a_message_makes_its_receiver_due_and_is_consumed_once,
    rows_are_filtered_and_paged_and_no_tenant_sees_another_s,
    counters_add_up_to_the_second_while_recent_and_to_the_hour_for_good,
    the_later_checkpoint_stays_and_any_name_is_safe_to_ask_for
);

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_s_work_is_due_once_it_is_evicted_and_then_it_writes_nothing() {
    let (database, a) = (Database::new(), key("t", "a"));
    let opened =
        tokio::join!(Postgres::open(&database.url), Postgres::open(&database.url), Postgres::open(&database.url));
    let (frozen, other) = (opened.0.unwrap(), opened.1.and(opened.2).unwrap());
    for store in [&frozen, &other] {
        store.renew(true, Vec::new()).await.unwrap();
    }
    frozen.commit(Append { wake_at: Some(0), workers: vec![1], ..append(&a, 0) }).await.unwrap();
    assert_eq!(
        (other.changes(Some(0)).await.unwrap().streams, other.due(0, None, 9).await.unwrap()),
        (vec![a.clone()], vec![])
    );
    // As if the database had been out of reach of both.
    tokio::time::sleep(LEASE).await;
    other.renew(true, Vec::new()).await.unwrap();
    assert!(!other.changes(None).await.unwrap().nodes.is_dead(1));
    for _ in 0..8 {
        tokio::time::sleep(LEASE / 8).await;
        other.renew(true, Vec::new()).await.unwrap();
    }
    assert!(
        other.changes(None).await.unwrap().nodes.is_dead(1) && other.due(0, None, 9).await.unwrap() == [(0, a.clone())]
    );
    assert!(frozen.commit(append(&a, 1)).await.is_err());
    frozen.renew(true, Vec::new()).await.unwrap();
    assert!(
        frozen.commit(append(&a, 1)).await.is_err() && frozen.commit(Append { node: 3, ..append(&a, 1) }).await.is_ok()
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn no_amount_overflows_and_a_database_that_hangs_is_given_up_on() {
    let (database, a) = (Database::new(), key("t", "a"));
    let store = Postgres::open(&database.url).await.unwrap();
    store.renew(true, Vec::new()).await.unwrap();
    for version in 0..2 {
        store.commit(Append { counters: vec![("cost".into(), f64::MAX)], ..append(&a, version) }).await.unwrap();
    }
    let (blocker, connection) = tokio_postgres::connect(&database.url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    blocker.batch_execute("BEGIN; LOCK casehive.head").await.unwrap();
    assert!(store.commit(append(&a, 2)).await.unwrap_err().to_string().contains("has not answered"));
    drop(blocker);
    store.commit(append(&key("t", "b"), 0)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL and openssl"]
async fn tls_is_used_and_verified_as_the_url_says_and_a_newer_format_is_refused() {
    let database = Database::new();
    let open = async |query: &str| {
        Postgres::open(&format!("{}?{query}", database.url)).await.map(drop).map_err(|error| error.to_string())
    };
    assert!(open("sslmode=require").await.unwrap_err().contains("TLS"));
    let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout data/server.key -out data/server.crt -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    assert!(database.run("openssl", &certificate.split_whitespace().collect::<Vec<_>>()) && database.stop());
    database.start("-c ssl=on");
    let root = database.folder.path().join("data/server.crt");
    assert_eq!(
        [open("sslmode=require").await, open(&format!("sslmode=verify-full&sslrootcert={}", root.display())).await],
        [Ok(()), Ok(())]
    );
    assert!(open("sslmode=verify-full").await.unwrap_err().contains("certificate"));
    assert!(database.run("psql", &[&database.url, "-c", "UPDATE casehive.format SET version = 99"]));
    assert!(open("").await.unwrap_err().contains("format 99, from a newer casehive"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL and openssl"]
async fn each_sslmode_connects_where_psql_does_or_names_the_way_out() {
    let database = Database::new();
    let shell = |line: &str| assert!(database.run("sh", &["-c", line]), "{line}");
    let new = |name: &str| format!("openssl req -newkey rsa:2048 -nodes -subj /CN=elsewhere-{name} -keyout {name}.key");
    shell(&format!(
        "{} -x509 -out root.crt && {} -x509 -out other.crt && {} -out it.csr",
        new("root"),
        new("other"),
        new("it")
    ));
    let signed = |more: &str| {
        format!(
            "printf '{more}' >more; openssl x509 -req -in it.csr -CA root.crt -CAkey root.key -extfile more -out it.crt"
        )
    };
    let old = "openssl x509 -req -in it.csr -key it.key -out it.crt; cp it.crt root.crt";
    let own_root = "openssl req -x509 -key it.key -subj /CN=it -addext subjectAltName=IP:127.0.0.1 -out it.crt; cp it.crt root.crt";
    let folder = database.folder.path().display().to_string();
    let mut connected = 0;
    for certificate in [&signed("subjectAltName=IP:127.0.0.1"), &signed("subjectAltName=DNS:elsewhere"), old, own_root]
    {
        shell(&format!("{certificate}; cp it.crt data/server.crt; cp it.key data/server.key"));
        assert!(database.stop());
        database.start("-c ssl=on");
        for mode in ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] {
            let mut more = vec!["gssencmode=disable".to_owned(), format!("sslrootcert={folder}/root.crt")];
            // With a root that does not fit, libpq's `allow` and `prefer` go on without TLS.
            more.extend((!["allow", "prefer"].contains(&mode)).then(|| format!("sslrootcert={folder}/other.crt")));
            for url in more.iter().map(|more| format!("{}?sslmode={mode}&{more}", database.url)) {
                let ours = Postgres::open(&url).await.map(drop).map_err(|error| error.to_string());
                assert_eq!(
                    ours.is_ok(),
                    database.run("psql", &[&url, "-c", "SELECT"]),
                    "{url} with {certificate}: {ours:?}"
                );
                assert!(ours.as_ref().err().is_none_or(|said| said.contains("sslrootcert")), "{ours:?}");
                connected += usize::from(ours.is_ok());
            }
        }
    }

    assert_eq!(connected, 42);
    shell(&format!("cp other.crt data/ca.crt; {}", signed("keyUsage=digitalSignature").replace("root.", "other.")));
    shell("echo 'hostssl all all all trust clientcert=verify-ca' >data/pg_hba.conf");
    assert!(database.stop());
    database.start("-c ssl=on -c ssl_ca_file=ca.crt");
    assert!(Postgres::open(&database.url).await.is_err());
    Postgres::open(&format!("{}?sslcert={folder}/it.crt&sslkey={folder}/it.key", database.url)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn pgbouncer_works_by_session_and_is_refused_by_transaction_with_nothing_leaked() {
    let database = Database::new();
    let direct: tokio_postgres::Config = database.url.parse().unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let pool = |mode| {
        format!("{mode} = host=127.0.0.1 port={} dbname=postgres user=test pool_mode={mode}", direct.get_ports()[0])
    };
    let own = format!(
        "listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\nlogfile = b.log\npidfile = b.pid"
    );
    std::fs::write(
        database.folder.path().join("b.ini"),
        format!("[databases]\n{}\n{}\n[pgbouncer]\n{own}\n", pool("session"), pool("transaction")),
    )
    .unwrap();
    assert!(database.run("/usr/sbin/pgbouncer", &["-d", "b.ini"]));
    let url = |mode| format!("postgres://test@127.0.0.1:{port}/{mode}");
    let is_clean = || {
        database.run("psql", &[&url("transaction"), "-c", "SELECT 1 / (current_setting('enable_seqscan') = 'on')::int"])
    };
    let is_up = (0..100).any(|_| is_clean() || !database.run("sleep", &["0.1"]));
    let refused = Postgres::open(&url("transaction")).await.map(drop);
    let has_leaked = !is_clean();
    let leased = async { Postgres::open(&url("session")).await?.renew(true, Vec::new()).await }.await;
    assert!(database.run("sh", &["-c", "kill -QUIT $(cat b.pid)"]) && is_up && !has_leaked);
    assert!(refused.unwrap_err().to_string().contains("pool_mode = session"));
    leased.unwrap();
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
    assert!(matches!(store.load(&a, 0).await, Err(Error::Damaged(_))));
    assert!(matches!(store.commit(append(&key("t", "b"), 0)).await, Err(Error::Damaged(_))));
}
