//! Running a hook: a command of the user's own, so that nothing asks.

use std::sync::Arc;

use super::{Job, Refusal, Shell, Stream};
use crate::{settings::stored, workspace::View};

const MAX_OUTPUT_LINES: usize = 10_000;

impl Shell {
    /// Runs `command` in the shadow with `input`. Returns its output, and why it failed if it did.
    pub(crate) async fn run_hook(
        &self,
        view: &View,
        command: &str,
        timeout_s: u64,
        input: &str,
    ) -> Result<(String, Option<String>), Refusal> {
        let folder = stored::scratch_dir("hook-")?;
        let file = folder.path().join("input");
        std::fs::write(&file, input)?;
        let job = Job {
            command: command.to_owned(),
            timeout_s: Some(timeout_s),
            input: Some(file),
            ..Job::default()
        };
        let silence: Stream = Arc::new(|_| {});
        let outcome = self.run_in_shadow(view, &job, &self.method(view).await?, &silence).await?;
        let lines = self.memory.logs.lines(outcome.output.log).into_iter().flatten();
        let output = lines.take(MAX_OUTPUT_LINES).collect::<Vec<_>>().join("\n");
        Ok((output, (!outcome.exit.is_success()).then(|| outcome.exit.to_string())))
    }
}
