//! One MCP server, over its standard streams or streamable HTTP. Every wait has a limit.

use std::{path::Path, process::Stdio, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, OptionFuture, Shared},
};
use rmcp::{
    Peer, RoleClient, ServiceError, ServiceExt,
    model::{CancelledNotificationParam, ClientConfig, ClientRequest, Implementation, RequestId},
    service::{PeerRequestOptions, RunningService},
    transport::{
        StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::{Value, json};
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
};

use crate::{
    model,
    settings::{McpServer, Settings},
    shell,
    text::{ellipsize, one_line},
};

const DEFAULT_TIMEOUT_S: u64 = 60;
const MAX_PAGES: usize = 100;
const LAST_WORDS: Duration = Duration::from_millis(500);

pub(super) struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    process: Option<Process>,
}

/// A server's process, which takes those that it started with it.
struct Process {
    child: Child,
    id: u32,
    /// The last line of its standard error, once that has ended.
    last_words: Shared<BoxFuture<'static, String>>,
}

/// Tells the server of a request that was given up.
struct Pending(Option<(Peer<RoleClient>, RequestId)>);

impl Connection {
    pub(super) async fn open(
        server: &McpServer,
        root: &Path,
        settings: &Settings,
    ) -> Result<Self, String> {
        let mut client = ClientConfig::default();
        client.client_info = Implementation::new("pairls", env!("CARGO_PKG_VERSION"));
        let failed = |cause: String| format!("it did not start: {cause}");
        let (service, process) = match (&server.command, &server.url) {
            (Some(program), None) => {
                let mut command = {
                    // On Windows `npx` is `npx.cmd`, which only such a search finds.
                    let found = cfg!(windows).then(|| which::which_global(program).ok()).flatten();
                    Command::new(found.unwrap_or_else(|| program.into()))
                };
                command
                    .args(&server.args)
                    .current_dir(root)
                    .env_clear()
                    .envs(shell::environment(settings))
                    .envs(&server.env);
                // Ctrl-C in the terminal is for the run.
                #[cfg(unix)]
                command.process_group(0);
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
                let child = command
                    .spawn()
                    .map_err(|error| format!("`{program}` cannot be run: {error}"))?;
                let mut process = Process::new(child).ok_or("it has ended")?;
                let pipes = process
                    .child
                    .stdout
                    .take()
                    .zip(process.child.stdin.take())
                    .ok_or("it has no pipes")?;
                (in_time(server, client.serve(pipes)).await?, Some(process))
            }
            (None, Some(url)) => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.0.as_str());
                if let Some(variable) = &server.token_env {
                    config = config.auth_header(
                        std::env::var(variable).map_err(|_| format!("{variable} is not set"))?,
                    );
                }
                let http = model::http_client(&url.0).map_err(|error| failed(error.to_string()))?;
                (
                    in_time(
                        server,
                        client.serve(StreamableHttpClientTransport::with_client(http, config)),
                    )
                    .await?,
                    None,
                )
            }
            _ => return Err("give it either a `command` or a `url`".into()),
        };
        match service {
            Ok(service) => Ok(Self { service, process }),
            Err(error) => Err(failed(explain(&error.to_string(), process.as_ref()).await)),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
    }

    pub(super) fn has(&self, capability: &str) -> bool {
        self.service
            .peer_info()
            .is_some_and(|info| json!(info.capabilities)[capability].is_object())
    }

    /// Every page of the `tools` or `resources`.
    pub(super) async fn list(&self, what: &str, server: &McpServer) -> Result<Vec<Value>, String> {
        let (mut all, mut params) = (Vec::new(), json!({}));
        for _ in (0..MAX_PAGES).filter(|_| self.has(what)) {
            let page = self.request(&format!("{what}/list"), params.clone(), server).await?;
            all.extend(page[what].as_array().into_iter().flatten().cloned());
            match page["nextCursor"].as_str().filter(|next| params["cursor"] != *next) {
                Some(next) => params = json!({ "cursor": next }),
                None => break,
            }
        }
        Ok(all)
    }

    pub(super) async fn request(
        &self,
        method: &str,
        params: Value,
        server: &McpServer,
    ) -> Result<Value, String> {
        let request: ClientRequest =
            serde_json::from_value(json!({ "method": method, "params": params }))
                .map_err(|error| error.to_string())?;
        let exchange = async {
            let handle = self
                .service
                .send_cancellable_request(request, PeerRequestOptions::no_options())
                .await?;
            let mut pending = Pending(Some((handle.peer.clone(), handle.id.clone())));
            let response = handle.await_response().await;
            pending.0 = None;
            response
        };
        match in_time(server, exchange).await? {
            Ok(response) => Ok(json!(response)),
            Err(ServiceError::McpError(error)) => Err(error.to_string()),
            Err(error) => Err(explain(&error.to_string(), self.process.as_ref()).await),
        }
    }
}

impl Process {
    fn new(mut child: Child) -> Option<Self> {
        let mut errors = child.stderr.take()?;
        let last_words = tokio::spawn(async move {
            let (mut tail, mut buffer) = (Vec::new(), [0; 4096]);
            while let Ok(count @ 1..) = errors.read(&mut buffer).await {
                tail.drain(..tail.len().saturating_sub(buffer.len()));
                tail.extend(&buffer[..count]);
            }
            let tail = crate::text::decode(&tail).text;
            let mut lines = tail.trim().lines();
            lines
                .clone()
                .rfind(|line| line.contains("Error"))
                .or(lines.next_back())
                .unwrap_or_default()
                .to_owned()
        });
        let last_words = last_words.map(Result::unwrap_or_default).boxed().shared();
        Some(Self { id: child.id()?, child, last_words })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        shell::kill_group(self.id);
    }
}

/// What a server that has ended said last, and otherwise the error without rmcp's type names.
async fn explain(error: &str, process: Option<&Process>) -> String {
    let ended = process.map(|process| tokio::time::timeout(LAST_WORDS, process.last_words.clone()));
    let cause = match OptionFuture::from(ended).await {
        Some(Ok(words)) if words.is_empty() => "it has ended".into(),
        Some(Ok(words)) => format!("it has ended, saying: {words}"),
        _ => error
            .rsplit("] error: ")
            .next()
            .unwrap_or(error)
            .split('<')
            .next()
            .unwrap_or(error)
            .to_owned(),
    };
    ellipsize(&one_line(&cause), 300)
}

async fn in_time<T>(server: &McpServer, work: impl Future<Output = T>) -> Result<T, String> {
    let seconds = server.timeout_s.map_or(DEFAULT_TIMEOUT_S, u64::from);
    let outcome = tokio::time::timeout(Duration::from_secs(seconds), work).await;
    outcome.map_err(|_| format!("it did not answer in {seconds} s, which is its `timeout_s`"))
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(((peer, id), runtime)) =
            self.0.take().zip(tokio::runtime::Handle::try_current().ok())
        {
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await
            });
        }
    }
}
