//! casehive runs cases durably across a team of AI agents. This library embeds its engine in your program, and lets a
//! closure be an agent.
//!
//! ```
//! use casehive::{Answer, Hive, Status};
//! use serde_json::json;
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! # let folder = tempfile::tempdir()?;
//! let hive = Hive::builder(folder.path())
//!     .project("agents: [{name: greeter, capabilities: [greet]}]")
//!     .definition("hello", "spec: {bindings: [{name: greet, capability: greet}], doneWhen: .greeting != null}")
//!     .agent("greeter", async |task| Answer::output(json!({"greeting": format!("Hello, {}", task.input["n"])})))
//!     .open()
//!     .await?;
//! let case = hive.run("hello", json!({"n": 1})).await?;
//! assert_eq!((case.status, &case.context["greeting"]), (Status::Completed, &json!("Hello, 1")));
//! hive.close().await;
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![deny(missing_docs)]

mod agent;
mod builder;
mod hive;

pub use agent::{Answer, Task};
pub use builder::Builder;
pub use casehive_core::case::Status;
pub use casehive_core::health::{Assessment, Blame, CapabilityArea, Cause, Counts, HealthReport, Measure, Position};
pub use casehive_core::lifecycle::{Lifecycle, LifecycleListener};
pub use casehive_core::routing::{
    Appraisal, Candidate, DefaultRouter, Health, Presence, ReadyTask, Route, RoutingStrategy, Violations,
};
pub use casehive_core::society::{
    GroupMembershipQuery, GroupState, GroupTopology, Membership, Stance, TopologyProvider,
};
pub use casehive_spec::{Authority, Briefing, Motion, Name, Role, Topology};
pub use hive::{Case, Error, Hive};
