use casehive_api::{ListTriggers, PruneStore};
use casehive_core::Time;
use casehive_core::case::Status;
use serde_json::json;

use crate::kit::{Cluster, length, pass, virtual_time};

const FAILS: &str = "spec: {completion: {failure: 'true'}}";
const WAITS: &str = "spec: {doneWhen: .closed}";

fn project(schedule: &str) -> String {
    format!("triggers: [{{name: nightly, start: main, context: '{{time}}', schedule: {schedule}}}]")
}

fn ticks(cluster: &Cluster) -> Vec<String> {
    cluster.cases().iter().map(|case| case.context["time"].to_text()).collect()
}

fn jump_to(cluster: &mut Cluster, time: &str) {
    cluster.jump(time.parse::<Time>().unwrap().since(cluster.nodes[0].engine.now()));
}

#[test]
fn a_schedule_ticks_once_on_three_nodes_and_goes_on_after_failed_runs_and_crashes() {
    virtual_time().block_on(async {
        let mut cluster = Cluster::new(0, 3, &[]).await;
        jump_to(&mut cluster, "2031-01-01T00:00:01Z");
        cluster.apply(&project("{cron: '*/20 * * * * *'}"), FAILS).await;
        for index in 0..3 {
            pass("18500ms").await;
            cluster.restart(index);
        }
        pass("20s").await;
        assert_eq!(ticks(&cluster), ["2031-01-01T00:00:20Z", "2031-01-01T00:00:40Z", "2031-01-01T00:01:00Z"]);
        assert!(cluster.cases().iter().all(|case| case.status() == Status::Faulted));

        let prune: PruneStore = serde_json::from_value(json!({"olderThan": "0s"})).unwrap();
        assert_eq!(cluster.call(prune).await.cases, 3);
        pass("10s").await;
        assert_eq!(ticks(&cluster).len(), 4);
        assert_eq!(cluster.finish().await.lock().violations, [""; 0]);
    });
}

#[test]
fn missed_ticks_run_once_as_the_latest_of_them() {
    virtual_time().block_on(async {
        let mut cluster = Cluster::new(0, 1, &[]).await;
        jump_to(&mut cluster, "2031-01-01T12:00:00Z");
        cluster.apply(&project("{cron: '0 0 * * *', timezone: Europe/Paris}"), FAILS).await;
        pass("2s").await;
        cluster.jump(length("400d"));
        cluster.restart(0);
        pass("5s").await;
        assert_eq!(ticks(&cluster), ["2032-02-05T00:00:00+01:00"]);
    });
}

#[test]
fn a_schedule_ticks_once_a_night_when_the_clocks_change() {
    for (eve, wanted) in
        [("2031-03-29T12:00:00Z", "2031-03-30T03:30:00+02:00"), ("2031-10-25T12:00:00Z", "2031-10-26T02:30:00+02:00")]
    {
        virtual_time().block_on(async {
            let mut cluster = Cluster::new(0, 3, &[]).await;
            jump_to(&mut cluster, eve);
            cluster.apply(&project("{cron: '30 2 * * *', timezone: Europe/Paris}"), FAILS).await;
            for _ in 0..48 {
                pass("2s").await;
                cluster.jump(length("30m"));
            }
            assert_eq!(ticks(&cluster), [wanted]);
        });
    }
}

#[test]
fn a_tick_is_skipped_while_the_last_case_is_open_unless_overlap_is_allowed() {
    virtual_time().block_on(async {
        let cluster = Cluster::new(0, 1, &[]).await;
        cluster.apply(&project("{every: 10s}"), WAITS).await;
        pass("35s").await;
        let [first] = &cluster.cases()[..] else { panic!("{:?}", ticks(&cluster)) };
        let listed = cluster.call(ListTriggers {}).await.items.remove(0);
        assert!(listed.last_refusal.unwrap().reason.contains(first.id.short()));
        cluster.signal(&first.id, "closed", json!(true)).await;
        pass("20s").await;
        assert_eq!(ticks(&cluster).len(), 2);

        cluster.apply(&project("{every: 10s}, overlap: ALLOW"), WAITS).await;
        pass("20s").await;
        cluster.apply("", WAITS).await;
        pass("30s").await;
        assert_eq!(ticks(&cluster).len(), 4);
    });
}
