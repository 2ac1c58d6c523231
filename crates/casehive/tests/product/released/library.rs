//! A program that uses every export of the library 0.1, with the types that it had. It fails by not compiling.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use casehive::{
    Answer, Assessment, Authority, Blame, Briefing, Builder, Candidate, CapabilityArea, Case, Cause, Counts,
    DefaultRouter, Error, GroupMembershipQuery, GroupState, GroupTopology, Health, HealthReport, Hive, Lifecycle,
    LifecycleListener, Measure, Membership, Motion, Name, Position, Presence, ReadyTask, Role, Route, RoutingStrategy,
    Stance, Status, Task, Topology, TopologyProvider, Violations,
};
use serde_json::{Value, json};

use crate::kit::{Project, RUNTIME};

#[derive(Clone, Default)]
struct Plugin {
    heard: Arc<Mutex<Vec<String>>>,
}

impl RoutingStrategy for Plugin {
    fn route(&self, task: &ReadyTask, candidates: &[Candidate]) -> Route {
        let _: (&Name, Option<&str>, u32, u64) = (task.capability, task.domain, task.attempt, task.seed);
        let _: (&Name, &Name, &Vec<&Name>) = (&task.definition.id.name, &task.binding.name, &task.team_mates);
        let _: (usize, bool, f64) = (task.agents[0].1, task.experiences.is_null(), task.settings.trust.margin);
        let Candidate { agent, health, violations, successes, failures, presence, failing, newcomer, trial_due } =
            candidates[0].clone();
        let _: (&Name, usize, f64, bool) =
            (&agent.name, agent.max_concurrent(), successes + failures, failing || newcomer || trial_due);
        let (Health::Ready | Health::BehavioralViolation | Health::EpistemicallyWeak | Health::Degraded) = health;
        let _ = Violations { latency: violations.latency, attestation_rate: 0u32 };
        let _ = Presence { available: true, resting: false, free: presence.free, in_flight: 0usize };
        match DefaultRouter.route(task, candidates) {
            Route::To { candidate, reason, scores } => Route::To { candidate, reason, scores },
            Route::Wait(awaited) => Route::Wait(awaited),
        }
    }
}

impl CapabilityArea for Plugin {
    fn id(&self) -> &str {
        "plugin"
    }

    fn weight(&self) -> f64 {
        1.0
    }

    fn assess(&self, counts: &Counts) -> Option<Measure> {
        let _: (&String, &Option<String>, Vec<Blame>) = (&counts.tenant, &counts.definition, counts.blame("execution"));
        Measure::ratio(counts.good("execution"), counts.bad("execution")).or(Measure::new(1.0, 1))
    }

    fn measures_results(&self) -> bool {
        false
    }

    fn takes_observations(&self) -> bool {
        false
    }

    fn remedy(&self) -> String {
        "run a case".into()
    }
}

impl GroupMembershipQuery for Plugin {
    fn memberships(&self, _tenant: &str, _agent: &str) -> Vec<Membership> {
        let state = GroupState::Active;
        let (GroupState::Forming | GroupState::Active | GroupState::Dissolving | GroupState::Dissolved) = state;
        let topology = Topology::Mesh;
        let (Topology::Hive | Topology::Swarm | Topology::Mesh | Topology::Many) = topology;
        vec![Membership { group: "crew".into(), topology, state, self_determination: 0.5, depth: 0, joined: 1 }]
    }
}

impl TopologyProvider for Plugin {
    fn stance(&self, tenant: &str, agent: &str, groups: &dyn GroupMembershipQuery) -> Option<Stance> {
        let Stance { group, topology, authority, self_determination } = GroupTopology.stance(tenant, agent, groups)?;
        let authority: Authority = authority;
        Some(Stance { group, topology, authority, self_determination })
    }
}

impl LifecycleListener for Plugin {
    fn hear(&self, _tenant: &str, event: &Lifecycle) {
        let said = match event {
            Lifecycle::WorkState { case: _, status } => status.as_str().to_owned(),
            Lifecycle::Assigned { case: _, binding, agent } => format!("{binding} → {agent}"),
            Lifecycle::GroupState { group, state: _ } | Lifecycle::TopologyChanged { group, from: _, to: _ } => {
                group.to_string()
            }
            Lifecycle::RoleAdopted { group: _, agent, role: _ }
            | Lifecycle::RoleReleased { group: _, agent, role: _ } => agent.to_string(),
            Lifecycle::Joined { group: _, agent } | Lifecycle::Left { group: _, agent } => agent.to_string(),
            _ => String::new(),
        };
        self.heard.lock().unwrap().push(said);
    }
}

async fn work(task: Task) -> Answer {
    let Task { input, key, case_id, capability, attempt, last_failure, society, .. } = task;
    let _: (Value, [String; 3], u32, Option<String>) = (input, [key, case_id, capability], attempt, last_failure);
    let Briefing { group, role, .. } = society;
    let _: Option<Role> = role;
    let _: fn(Answer, Motion) -> Answer = Answer::moving;
    let _ = [Answer::decline("no"), Answer::fail("no"), Answer::busy(Duration::ZERO)];
    let _ = Answer::delegate([("work", json!(1))]).depositing("trail", 1.0).posting(None, json!(1)).keeping(json!(1));
    Answer::output(json!({"group": group})).costing(2.0)
}

#[test]
fn a_program_written_against_the_library_0_1_compiles_and_runs() -> Result<(), Error> {
    let project = Project::empty();
    let plugin = Plugin::default();
    let _ = Hive::builder(project.path("")).database("postgres://");
    let builder: Builder = Hive::builder(project.path(""))
        .data(project.path("data"))
        .project("agents: [{name: ada, capabilities: [work]}]")
        .definition("main", "spec: {bindings: [{name: b, capability: work}, {name: c, humanTask: {}}], doneWhen: .go}")
        .agent("ada", work)
        .router(plugin.clone())
        .area(plugin.clone())
        .topology(plugin.clone())
        .membership(plugin.clone())
        .listener(plugin.clone());
    RUNTIME.block_on(async {
        let hive = builder.open().await?;
        let Case { id, status, context, reason, waiting_for, inbox, cost, .. } = hive.run("main", json!({})).await?;
        assert_eq!((status, &context["group"], reason, cost), (Status::Waiting, &json!("crew"), None, 2.0));
        assert!(waiting_for[0].contains("a person") && !status.has_ended() && Status::ALL.contains(&status));
        hive.resolve(&inbox[0], "DONE", Value::Null).await?;
        hive.signal(&id, "go", json!(true)).await?;
        assert_eq!(hive.settle(&id).await?.status, Status::Completed);
        let other = hive.start("main", json!({}), Some("key")).await?;
        match other.status {
            Status::Running | Status::Waiting | Status::Suspended => {}
            Status::Completed | Status::Faulted | Status::Cancelled => panic!("it has ended"),
        }
        assert_eq!(hive.cancel(&other.id).await?.status, Status::Cancelled);
        assert_eq!(hive.case("no such case").await.unwrap_err().status(), 404);

        let report: HealthReport = hive.health().await?;
        let _: (Option<f64>, Option<f64>, Duration) = (report.score, report.result_score, report.window.0);
        let _: (&Option<String>, &Vec<Assessment>) = (&report.definition, &report.areas);
        let area: &Assessment = report.area("plugin").unwrap();
        let _: (&Name, u64, Position, Option<[f64; 2]>) = (&area.id, area.samples, area.position, area.interval);
        let _: (f64, f64, bool, Duration) = (area.score, area.weight, area.measures_results, area.window.0);
        for blame in &area.blame {
            let _: (&Option<Name>, &Option<Name>, u64) = (&blame.definition, &blame.agent, blame.count);
        }
        let _ = [Cause::Expired, Cause::Error, Cause::Unaccepted, Cause::Declined, Cause::Slow, Cause::Overstepped];
        assert_eq!(area.measured(), Some(1.0));
        hive.close().await;
        assert_eq!(plugin.heard.lock().unwrap()[..3], ["RUNNING", "b → ada", "COMPLETED"]);
        Ok(())
    })
}
