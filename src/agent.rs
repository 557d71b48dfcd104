//! The loop between the model and its tools, and the one-call edit.
//!
//! A run is cancelled by dropping its future, at any await. [`Session`] keeps the history sound
//! when that happens.

mod asking;
mod calls;
pub(crate) mod check;
pub(crate) mod compact;
mod edit;
mod guard;
pub(crate) mod hooks;
mod opening;
mod problems;
pub(crate) mod reflect;
mod replies;
mod session;
mod turns;
mod written_calls;

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::Value;

pub(crate) use self::{
    edit::{edit, preview_edit},
    guard::Guard,
    opening::Preview,
    replies::json_in,
    session::{SavedSteering, Session, SessionState},
    turns::tool_loop,
};
use crate::{
    host::Failure,
    model::{Image, Message, Model, ModelError},
    tools::{Offer, ToolContext, ToolError},
    workspace::Selection,
};

/// One request to one agent, with all that carrying it out needs.
#[derive(Clone)]
pub(crate) struct Task {
    pub(crate) prompt: String,
    pub(crate) selection: Option<Selection>,
    pub(crate) images: Vec<Image>,
    /// An earlier run began this request.
    pub(crate) is_resumed: bool,
    pub(crate) session: Arc<Session>,
    /// The conversation's own, where the user's messages arrive.
    pub(crate) main: Arc<Session>,
    pub(crate) model: Model,
    pub(crate) context: ToolContext,
    pub(crate) guard: Guard,
    pub(crate) role: Arc<Role>,
    /// The run's MCP tools.
    pub(crate) external: Arc<[Offer]>,
}

/// What a workflow asks of an agent.
#[derive(Default)]
pub(crate) struct Role {
    pub(crate) name: String,
    pub(crate) instruction: String,
    /// Whether the project's check runs before it finishes.
    pub(crate) is_checked: bool,
    /// The definition that a one-call edit is of.
    pub(crate) symbol: Option<String>,
    /// The one line of the file that a one-call edit is to correct.
    pub(crate) suspect_line: Option<usize>,
    pub(crate) validate: Option<Validator>,
    pub(crate) team: Option<Box<dyn Team>>,
}

/// Turns the last reply into the agent's result, or says what is wrong with it.
pub(crate) type Validator = Box<dyn Fn(&str) -> Result<Value, String> + Send + Sync>;

/// The agents that one can delegate to.
pub(crate) trait Team: Send + Sync {
    /// Returns the report. Unless it works alone, the agent gets a fork of the proposal.
    fn delegate<'a>(
        &'a self,
        from: &'a Task,
        agent: &'a str,
        task: &'a str,
        is_alone: bool,
    ) -> BoxFuture<'a, Result<String, Halt>>;
}

/// How an agent finished.
pub(crate) enum Outcome {
    Done(Value),
    /// With the agent's last reply, if it has made one.
    ExitLoop {
        reason: String,
        reply: Option<Value>,
    },
    HandOver {
        agent: String,
        task: String,
    },
}

/// Why a run ended before its work did.
#[derive(Debug)]
pub(crate) enum Halt {
    /// It reached a limit, or the user or a hook ended it.
    Stopped(String),
    Failed(String),
    /// It cannot go on until the user has set something up.
    Unready(Failure, String),
}

impl Task {
    fn is_main(&self) -> bool {
        Arc::ptr_eq(&self.session, &self.main)
    }

    /// Waits while the user is on another git branch.
    async fn unless_paused(&self) -> Result<(), Halt> {
        match self.context.user.may_go_on().await {
            true => Ok(()),
            false => Err(Halt::Stopped("the git branch changed".into())),
        }
    }
}

impl Halt {
    pub(crate) fn by_user() -> Self {
        Self::Stopped("the user stopped it".into())
    }

    pub(crate) fn reason(&self) -> &str {
        let (Self::Stopped(reason) | Self::Failed(reason) | Self::Unready(_, reason)) = self;
        reason
    }
}

fn user_message(text: String) -> Arc<Message> {
    Arc::new(Message::User(text))
}

impl From<ModelError> for Halt {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Budget { .. } => Self::Stopped(error.to_string()),
            _ if error.status() == Some(401) => Self::Unready(Failure::BadKey, error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<ToolError> for Halt {
    fn from(error: ToolError) -> Self {
        Self::Failed(error.0)
    }
}
