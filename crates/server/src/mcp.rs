//! The operations as the tools of an MCP server, on stdin and stdout.

use std::sync::Arc;

use casehive_api::{Described, Method, Problem, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::generate::SchemaSettings;
use serde_json::Value;

const INSTRUCTIONS: &str = "casehive runs cases across a team of agents. listDefinitions says what can be started. Give startCase \
a `wait` such as \"30s\" to get the result. explainCase says why a case stands where it does, listInbox what waits for a person, and \
getHealth how the project is doing.";

/// Whatever carries out an operation, from JSON to JSON text.
pub trait Invoker: Send + Sync + 'static {
    fn invoke(&self, operation: &'static Described, input: Value) -> impl Future<Output = Result<Vec<u8>>> + Send;
}

struct Tools<I> {
    offered: Vec<&'static Described>,
    invoker: I,
}

/// Serves until stdin closes.
pub async fn serve(offered: Vec<&'static Described>, invoker: impl Invoker) -> Result<()> {
    let running =
        Tools { offered, invoker }.serve(rmcp::transport::stdio()).await.map_err(|error| Problem::new(400, error))?;
    running.waiting().await.map(drop).map_err(|error| Problem::new(500, error))
}

fn tool(operation: &Described) -> Tool {
    // Not every assistant follows a `$ref`.
    let mut generator = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator();
    let mut schema = (operation.input)(&mut generator).ensure_object().clone();
    let description =
        schema.shift_remove("description").and_then(|it| it.as_str().map(str::to_owned)).unwrap_or_default();
    schema.entry("properties").or_insert(Value::Object(Default::default()));
    Tool::new(operation.route.name, description, Arc::new(schema))
        .annotate(ToolAnnotations::new().read_only(operation.route.method == Method::Get))
}

impl<I: Invoker> ServerHandler for Tools<I> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("casehive", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.offered.iter().copied().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let answer = match self.offered.iter().find(|it| it.route.name == request.name) {
            Some(operation) => self.invoker.invoke(operation, request.arguments.unwrap_or_default().into()).await,
            None => Err(Problem::not_found(format_args!("this token has no tool `{}`", request.name))),
        };
        let result = match answer
            .and_then(|json| casehive_expr::from_trusted_slice(&json).map_err(|error| Problem::new(500, error)))
        {
            Ok(value) => CallToolResult::structured(value),
            Err(problem) => CallToolResult::structured_error(serde_json::to_value(problem).unwrap_or_default()),
        };
        Ok(result.into())
    }
}
