use anyhow::{Result, bail};
use casehive_api::{ApplyProject, Described, GetSession, Method, Need, OPERATIONS, Problem};
use casehive_core::access::Role;
use casehive_server::mcp::{self, Invoker};
use casehive_spec::Sources;
use serde_json::Value;

use super::Exit;
use crate::client::{Client, Intent};
use crate::home::Options;

pub async fn run(options: &Options) -> Result<Exit> {
    let (home, client) = (options.home()?, Client::connect(options, Intent::Write).await?);
    let role = match client.call(GetSession {}).await {
        Err(Problem { status: 403, .. }) if options.tenant.is_none() => Some(Role::Agent),
        other => other?.role,
    };
    if role.is_none() && options.token().is_some() && matches!(client, Client::Local { .. }) {
        bail!("the token is not one from `casehive token create`; to act as the operator, give none");
    }
    if home.is_project && role.is_none() && !client.is_shared() {
        client.call(ApplyProject::new(Sources::read(&home.folder, &[])?, false)).await?;
    }
    client.close().await;
    // The operator could do a remote agent's tasks too, but an assistant has no use for those tools.
    let is_offered =
        |it: &&Described| it.route.need.is_met_by(role) && (it.route.need != Need::Agent || role.is_some());
    mcp::serve(OPERATIONS.iter().filter(is_offered).collect(), options.clone()).await?;
    Ok(Exit::Done)
}

/// Each call connects as a command would, so the store is not kept from others, and a server may come and go.
impl Invoker for Options {
    async fn invoke(&self, operation: &'static Described, input: Value) -> Result<Vec<u8>, Problem> {
        let intent =
            if operation.route.method == Method::Get && input["wait"].is_null() { Intent::Read } else { Intent::Write };
        let connected = Client::connect(self, intent).await;
        let client = connected
            .map_err(|error| error.downcast().unwrap_or_else(|error| Problem::new(503, format_args!("{error:#}"))))?;
        let answer = match &client {
            Client::Local { session, .. } => operation.invoke(session, input).await,
            Client::Remote(server) => server.invoke(&operation.route, &input.into()).await,
        };
        if intent == Intent::Write {
            client.finish().await;
        }
        client.close().await;
        answer
    }
}
