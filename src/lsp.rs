//! The language server front end: it translates, and decides nothing.
//!
//! tower-lsp supplies the lifecycle, the routing and the client handle. Its own transport is not
//! used, because that reorders notifications, deadlocks on a full queue, and exits on one bad
//! frame. Here each message is handled to its end before the next. That is safe since no handler
//! can reach the editor: only [`outbox`] talks to it.

mod backend;
mod capabilities;
mod framing;
mod marks;
mod outbox;
mod progress;
mod sync;
mod writer;

use std::{panic::AssertUnwindSafe, process::ExitCode};

use futures::{FutureExt, SinkExt, StreamExt};
use serde_json::Value;
use tower_lsp::{
    LspService,
    jsonrpc::{self, Id, Request, Response},
};
use tower_service::Service;

use self::{backend::Backend, framing::Incoming, writer::Writer};

pub(crate) async fn serve() -> ExitCode {
    let (mut service, socket) = LspService::new(Backend::new);
    let (mut to_editor, mut from_editor) = socket.split();
    let writer = Writer::start();
    let mut incoming = framing::read_stdin();
    let forwarder = writer.clone();
    tokio::spawn(async move {
        while let Some(request) = to_editor.next().await {
            // Waiting for the write is what lets the engine merge deltas for a slow editor.
            forwarder.send(&request);
            forwarder.flushed().await;
        }
    });

    while let Some(message) = incoming.recv().await {
        match message {
            Incoming::Call { method, .. } if method == "exit" => break,
            Incoming::Call { method, id, params } => {
                let handled = AssertUnwindSafe(handle(&mut service, method, id.clone(), params))
                    .catch_unwind()
                    .await;
                let crashed = |_| Some(Response::from_error(id?, jsonrpc::Error::internal_error()));
                if let Some(response) = handled.unwrap_or_else(crashed) {
                    writer.send(&response);
                }
            }
            Incoming::Response(response) => _ = from_editor.send(response).await,
            Incoming::Malformed(response) => writer.send(&response),
            Incoming::LostChange(uri) => {
                if let Some(engine) = service.inner().engine() {
                    sync::lose_track_of(engine, &uri);
                }
            }
        }
    }
    let was_shut_down = service.inner().stop();
    writer.finish().await;
    if was_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn handle(
    service: &mut LspService<Backend>,
    method: String,
    id: Option<Id>,
    params: Value,
) -> Option<Response> {
    if id.is_none() && sync::handles(&method) {
        sync::notification(service.inner().engine()?, &method, params);
        return None;
    }
    service.inner().note_spellings(&method, &params);
    // tower-lsp refuses a `shutdown` that has params, even null ones.
    let has_params = !params.is_null() && method != "shutdown";
    let mut request = Request::build(method);
    if has_params {
        request = request.params(params);
    }
    if let Some(id) = id.clone() {
        request = request.id(id);
    }
    std::future::poll_fn(|context| service.poll_ready(context)).await.ok()?;
    // It also leaves an unknown `$/` request unanswered.
    let unanswered = || Some(Response::from_error(id?, jsonrpc::Error::method_not_found()));
    service.call(request.finish()).await.ok()?.or_else(unanswered)
}
