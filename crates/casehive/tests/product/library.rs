use std::sync::{Arc, Mutex};

use casehive::{
    Answer, Authority, GroupMembershipQuery, Hive, Lifecycle, LifecycleListener, Stance, Status, Topology,
    TopologyProvider,
};
use serde_json::json;

use crate::kit::{ONE_TASK, Project, RUNTIME};

#[test]
fn a_closure_is_an_agent_and_its_panic_is_a_failure() {
    let project = Project::with_agent("");
    RUNTIME.block_on(async {
        let hive = Hive::builder(project.path("")).agent("ada", async |task| match task.input["n"].as_u64() {
            Some(0) => Answer::decline("zero"),
            Some(n) => Answer::output(json!(n * 2)).costing(0.5),
            None => panic!("no number"),
        });
        let hive = hive.open().await.unwrap();
        let case = hive.run("main", json!({"n": 2})).await.unwrap();
        assert_eq!((case.status, &case.context["result"], case.cost), (Status::Completed, &json!(4), 0.5));
        assert!(hive.run("main", json!({"n": 0})).await.unwrap().reason.unwrap().contains("ada declined: zero"));
        assert!(hive.run("main", json!({})).await.unwrap().reason.unwrap().contains("it panicked: no number"));
        assert_eq!(hive.run("other", json!({})).await.unwrap_err().status(), 404);
        assert!(Hive::builder(project.path("")).open().await.err().unwrap().to_string().contains("another process"));
        hive.close().await;
    });
    project.run("case list").says(0, "COMPLETED");
}

#[test]
fn a_program_can_signal_answer_and_cancel() {
    let project = Project::empty();
    RUNTIME.block_on(async {
        let builder =
            || Hive::builder(project.path("")).data(project.path("data")).definition("ask", crate::kit::APPROVAL);
        let unknown = builder().definition("main", ONE_TASK).agent("nobody", async |_| Answer::fail(""));
        assert!(unknown.open().await.err().unwrap().to_string().contains("the closure `nobody` needs an agent"));
        let hive = builder().open().await.unwrap();
        let case = hive.start("ask", json!({}), Some("key")).await.unwrap();
        assert_eq!(hive.signal(&case.id, "a.b", json!(1)).await.unwrap().context, json!({"a": {"b": 1}}));
        hive.resolve(&case.inbox[0], "REJECTED", json!(null)).await.unwrap();
        hive.cancel(&hive.start("ask", json!({}), Some("key")).await.unwrap().id).await.unwrap();
        assert_eq!(hive.case(&case.id).await.unwrap().status, Status::Cancelled);
    });
}

#[derive(Clone, Default)]
struct Own(Arc<Mutex<Vec<Status>>>);

impl LifecycleListener for Own {
    fn hear(&self, _: &str, event: &Lifecycle) {
        if let Lifecycle::WorkState { status, .. } = event {
            self.0.lock().unwrap().push(*status);
        }
    }
}

impl TopologyProvider for Own {
    fn stance(&self, _: &str, _: &str, _: &dyn GroupMembershipQuery) -> Option<Stance> {
        Some(Stance {
            group: None,
            topology: Some(Topology::Swarm),
            authority: Authority::Distributed,
            self_determination: 0.75,
        })
    }
}

#[test]
fn a_program_can_say_how_agents_stand_and_hear_what_happens() {
    let (project, own) = (Project::with_agent(""), Own::default());
    RUNTIME.block_on(async {
        let hive = Hive::builder(project.path("")).topology(own.clone()).listener(own.clone());
        let hive = hive
            .agent("ada", async |task| Answer::output(json!(task.society.self_determination)))
            .open()
            .await
            .unwrap();
        assert_eq!(hive.run("main", json!({})).await.unwrap().context["result"], 0.75);
    });
    assert_eq!(*own.0.lock().unwrap(), [Status::Running, Status::Completed]);
}
