//! The MCP server: each top-level verb is a tool, and each embedded document a resource.

mod call;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListResourcesResult, ListToolsResult,
    PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
    ResourceContents, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::RwLock;

use crate::calls::Context;
use crate::commands::Report;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::studio::{DOCUMENTS, Document};

/// How often cancellation is looked for.
const GLANCE: Duration = Duration::from_millis(25);
/// A main thread's, since the verbs run on one in the shell.
const STACK_BYTES: usize = 8 << 20;
const SCHEME: &str = "ralphy://";
const MARKDOWN: &str = "text/markdown";
const INSTRUCTIONS: &str = "Ralphy makes short videos. Each tool is a verb of the `ralphy` command, and `args` are the \
    words after it, unquoted: `ralphy make cafe --draft` is the tool `make` with [\"cafe\", \"--draft\"]. Add \"--help\" for \
    any verb's options. Start with `briefing`, then `playbook` with [\"show\", \"agents\"], which has the rules and names \
    the playbook for the job. Keys, caps and deletion are the user's, in a terminal. After a timeout, make the same \
    call again: nothing is bought twice.";

#[derive(Args)]
pub struct Arguments {
    #[arg(from_global)]
    workspace: Option<PathBuf>,
}

struct Server {
    /// Unless it was named, each call finds it afresh: `init` may run after the server starts.
    workspace: Option<PathBuf>,
    /// Each call at work holds it for reading.
    at_work: Arc<RwLock<()>>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
        let at_work = Arc::new(RwLock::new(()));
        let serving = runtime.spawn(serve(Server { workspace: self.workspace, at_work: at_work.clone() }));
        let outcome = runtime.block_on(unless_interrupted(serving, &context.progress));
        // Dropping the calls cancels them. An ordinary shutdown would also wait for stdin, perhaps for ever.
        runtime.shutdown_background();
        drop(at_work.blocking_write());
        outcome.map(|()| Report::document(String::new()))
    }
}

async fn serve(server: Server) -> Result<()> {
    let connection = server.serve(rmcp::transport::stdio()).await.map_err(|error| {
        Error::input("no_client", format!("no MCP client spoke on stdin: {error}")).hint("ralphy agent install")
    })?;
    connection.waiting().await.map(drop).map_err(Error::bug)
}

async fn unless_interrupted(mut serving: tokio::task::JoinHandle<Result<()>>, progress: &Progress) -> Result<()> {
    loop {
        match tokio::time::timeout(GLANCE * 4, &mut serving).await {
            Ok(outcome) => return outcome.map_err(Error::bug)?,
            Err(_) => progress.check()?,
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
            .with_server_info(Implementation::new("ralphy", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(call::answer(self, request, context).await.into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let resource = |document: &Document| {
            Resource::new(format!("{SCHEME}{}", document.path), document.name())
                .with_description(document.summary())
                .with_mime_type(MARKDOWN)
        };
        Ok(ListResourcesResult::with_all_items(DOCUMENTS.iter().map(resource).collect()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let document = Document::find(request.uri.trim_start_matches(SCHEME))
            .map_err(|error| ErrorData::resource_not_found(error.message, None))?;
        let contents = ResourceContents::text(document.delivered(), request.uri).with_mime_type(MARKDOWN);
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}
