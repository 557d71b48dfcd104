//! Runs that need no model: the check on request, and installing what an accepted manifest lists.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::oneshot;

use super::{CommandError, Conversation, Engine, job::Job};
use crate::{host::Request, shell::project, workspace::FilePath};

impl Engine {
    pub(super) fn check(
        &self,
        conversation: Arc<Conversation>,
        accepted: bool,
    ) -> Result<Value, CommandError> {
        self.start(Some(conversation), Job::Check { accepted })
            .map(|conversation| conversation.ids())
    }

    pub(super) fn install(
        &self,
        conversation: Arc<Conversation>,
        is_agreed: bool,
    ) -> Result<Value, CommandError> {
        let command = conversation.offered_install().ok_or_else(|| {
            CommandError::Refused("no accepted manifest awaits an install".into())
        })?;
        self.start(Some(conversation.clone()), Job::Install { command, is_agreed })?;
        conversation.offer_install(None);
        Ok(conversation.ids())
    }

    /// What was installed in the shadow stays there, so the user's own folder now lacks it.
    pub(super) fn offer_install(&self, conversation: &Arc<Conversation>, accepted: &[FilePath]) {
        let root = conversation.scope().base().clone();
        let mut commands: Vec<_> = accepted
            .iter()
            .filter(|path| path.exists())
            .filter_map(|path| project::install_command(&root, path))
            .collect();
        commands.dedup();
        let command = match &commands[..] {
            [] => return,
            [only] => only.clone(),
            several => several
                .iter()
                .map(|command| format!("({command})"))
                .collect::<Vec<_>>()
                .join(" && "),
        };
        conversation.offer_install(Some(command.clone()));
        if !self.editor.is_interactive {
            let message = format!(
                "The dependencies have changed, and what was installed for them is only in the shadow. Run `{command}`, or in a chat /install."
            );
            return self.notify(crate::host::Level::Warning, message);
        }
        let (reply, pressed) = oneshot::channel();
        let message = format!(
            "You accepted a change to the dependencies. Save your files and run `{command}` in your real workspace?"
        );
        self.outbox.request(Request::Offer { message, buttons: vec!["Install".into()], reply });
        let (engine, conversation) = (self.clone(), conversation.clone());
        tokio::spawn(async move {
            if pressed.await.is_ok()
                && let Err(error) = engine
                    .install(conversation.clone(), conversation.offered_install() == Some(command))
            {
                engine.notify(crate::host::Level::Error, error.to_string());
            }
        });
    }
}

pub(crate) fn check_advice(root: &FilePath) -> String {
    let command = project::suggest_check(root).unwrap_or_else(|| "YOUR TEST COMMAND".into());
    format!("put `check = \"{command}\"` in .pairls/config.toml")
}
