use std::time::Duration;

use casehive_core::case::Status;
use serde_json::json;
use tokio::time::sleep;

use crate::kit::{Cluster, check_seeds, event, length, pass, virtual_time};

const JOB: &str = "
spec:
  bindings: [{name: done, on: {cloudEvent: {type: done, filter: .data.job == $context.job}}, signal: {done: true}}]
  doneWhen: .done";

#[test]
fn an_early_event_is_kept_for_ten_minutes_for_the_cases_that_were_open() {
    virtual_time().block_on(async {
        let mut cluster = Cluster::new(0, 1, &[]).await;
        cluster.apply("", JOB).await;
        let (prompt, slow) = (cluster.start(json!({})).await, cluster.start(json!({})).await);
        assert_eq!(cluster.call(event("done", 1, json!({"job": 7}))).await.cases, 0);
        let later = cluster.start(json!({})).await;
        for (id, wait, status) in
            [(prompt, "9m", Status::Completed), (later, "1s", Status::Waiting), (slow, "1m", Status::Waiting)]
        {
            cluster.jump(length(wait));
            cluster.signal(&id, "job", json!(7)).await;
            pass("1s").await;
            assert_eq!(cluster.case(&id).status(), status);
        }
    });
}

#[test]
fn an_event_and_the_id_that_it_is_about_meet_however_close_they_come() {
    let run = async |seed| {
        let cluster = Cluster::new(seed, 1 + seed as usize % 3, &[]).await;
        cluster.apply("", JOB).await;
        let id = cluster.start(json!({})).await;
        // Longer than the nodes' clocks are apart.
        pass("300ms").await;
        let pause = || sleep(Duration::from_millis(cluster.draw(40) as u64));
        let publish = async {
            pause().await;
            cluster.call(event("done", 1, json!({"job": 7}))).await
        };
        let signal = async {
            pause().await;
            cluster.signal(&id, "job", json!(7)).await;
        };
        let (published, ()) = tokio::join!(publish, signal);
        cluster.journal.lock().count(if published.cases == 0 { "early" } else { "in time" });
        pass("1s").await;
        if cluster.case(&id).status() != Status::Completed {
            cluster.journal.lock().violation("the event was lost");
        }
        cluster.finish().await
    };
    check_seeds(0..60, &["early", "in time"], |seed| virtual_time().block_on(run(seed)));
}
