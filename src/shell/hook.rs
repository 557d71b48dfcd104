//! Running a hook: a command of the user's own, so that nothing asks.

use std::{fs::File, io::Read, sync::Arc};

use super::{Invocation, Refusal, Shell, Stream, launch::Redirect, process::Exit};
use crate::{settings::stored, workspace::View};

const MAX_OUTPUT_LINES: usize = 10_000;
const MAX_ERROR_BYTES: u64 = 64 << 10;

impl Shell {
    /// Runs `command` in the shadow with `input`. Returns its standard output, or how it failed.
    pub(crate) async fn run_hook(
        &self,
        view: &View,
        command: &str,
        timeout_s: u64,
        input: &str,
    ) -> Result<Result<String, String>, Refusal> {
        let folder = stored::scratch_dir("hook-")?;
        let files =
            Redirect { input: folder.path().join("input"), errors: folder.path().join("errors") };
        std::fs::write(&files.input, input)?;
        let invocation = Invocation {
            command: command.to_owned(),
            timeout_s: Some(timeout_s),
            redirect: Some(files.clone()),
            ..Invocation::default()
        };
        let silence: Stream = Arc::new(|_| {});
        let outcome =
            self.run_in_shadow(view, &invocation, &self.method(view).await?, &silence).await?;
        let lines = self.memory.logs.lines(outcome.output.log).into_iter().flatten();
        let output = lines.take(MAX_OUTPUT_LINES).collect::<Vec<_>>().join("\n");
        let failure = match outcome.exit {
            Exit::Code(0) => return Ok(Ok(output)),
            Exit::TimedOut(_) => {
                format!("Still running after {timeout_s} s, which is the hook's limit")
            }
            exit => exit.to_string(),
        };
        let mut errors = Vec::new();
        File::open(&files.errors)?.take(MAX_ERROR_BYTES).read_to_end(&mut errors)?;
        let said = format!("{output}\n{}", crate::text::decode(&errors).text);
        Ok(Err(format!("{failure}. {}", said.trim()).trim_end().to_owned()))
    }
}
