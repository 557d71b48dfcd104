//! The chat's own slash commands. Any other is one of the user's prompt files.

use super::Chat;
use crate::{
    cli::{Exit, ask, fail, model_name, print, request, screen},
    engine::{CommandError, Consent, Conversation, Envelope, Job, Snapshot},
    host::{ContextUse, Event, Level},
    present::{Output, Shown},
    text::counted,
    tools::todos,
    workspace::DiffStyle,
};

pub(super) const COMMANDS: [(&str, &str); 31] = [
    ("/review", "Go through the pending hunks"),
    ("/diff", "Show them"),
    ("/accept", "Write them all"),
    ("/reject [REASON]", "Drop them all"),
    ("/undo [force]", "Take back the last accept or reject"),
    ("/check", "Run the project's check"),
    ("/install", "Install what an accepted manifest lists"),
    ("/job COMMAND", "Run a server or watcher on the proposal"),
    ("/jobs", "List the jobs"),
    ("/open [JOB]", "Open a job's page in the browser"),
    ("/log [JOB]", "Show its output"),
    ("/grant [JOB]", "Restart it with the project's .env"),
    ("/stop [JOB]", "End it"),
    ("/mode [NAME [KEY=VALUE…]]", "List the modes, or choose one"),
    ("/model NAME", "Choose the model"),
    ("/todos", "Edit the todo list"),
    ("/rewind [NUMBER]", "Go back to before a message, by default the last"),
    ("/continue", "Go on with a run that was cut short"),
    ("/attempt NUMBER", "Show an attempt"),
    ("/swap NUMBER", "Make it the proposal"),
    ("/dismiss", "Drop the findings of the last review"),
    ("/bring", "Bring a parked proposal to this branch"),
    ("/compact", "Shorten the history"),
    ("/context", "Show how full the model's window is"),
    ("/cost", "Show the tokens and their cost"),
    ("/history", "List this folder's conversations"),
    ("/resume ID", "Open one"),
    ("/new", "Start another"),
    ("/clear", "The same"),
    ("/help", "Show this list"),
    ("/quit", "Leave"),
];

const KEYS: &str = "!COMMAND runs a command on the proposal, and the model sees its output.\n\
                    Alt-Enter, or \\ and Enter, starts a new line. Ctrl-G opens the message in $EDITOR.";

impl Chat {
    /// Says whether `line` was one of the commands.
    pub(super) async fn command(&mut self, line: &str) -> Result<bool, Exit> {
        let (name, rest) = line
            .split_once(char::is_whitespace)
            .map_or((line, ""), |(name, rest)| (name, rest.trim()));
        let number = || {
            rest.parse::<usize>()
                .map_err(|_| fail(Exit::BadInput, &format!("{name} takes a number")))
        };
        let is_prompt_file =
            || self.engine.catalogs.complete(name).iter().any(|own| own.text == name);
        match name {
            // Users had prompt files of these names first.
            "/context" | "/cost" | "/clear" if is_prompt_file() => return Ok(false),
            "/context" => screen::notice(Level::Info, &match self.conversation.as_ref().and_then(|own| own.snapshot().context) {
                Some(ContextUse { used, window }) => {
                    let percent = used * 100 / window.max(1);
                    format!("{used} of {window} tokens ({percent}%). /compact makes room.")
                }
                None => "Nothing has been sent yet. `pairls context` shows what a first request holds.".into(),
            }),
            "/cost" => {
                let Snapshot { usage, total_usage, .. } = self.current()?.snapshot();
                screen::notice(Level::Info, &format!("The last run: {usage}\nIn all: {total_usage}"));
            }
            "/review" => {
                let conversation = self.current()?;
                // An error in a file with no hunk is shown under none.
                screen::problems(&conversation);
                self.review(&conversation).await?
            }
            "/diff" => {
                let conversation = self.current()?;
                print(&screen::paint_diff(
                    conversation.proposal.diff(&conversation.scope(), DiffStyle::Reading),
                ));
            }
            "/accept" => _ = self.engine.reviews.apply(&self.current()?, &Consent::default()).await,
            "/reject" => {
                let count =
                    self.engine.reviews.reject(&*self.current()?, None, Some(rest.into()))?.len();
                screen::notice(Level::Info, &format!("Rejected {}.", counted(count, "change")));
            }
            "/undo" => self.undo(rest == "force").await?,
            "/job" | "/jobs" | "/open" | "/log" | "/grant" | "/stop" => {
                self.job_command(name, rest).await?
            }
            "/check" | "/compact" | "/install" => {
                let (conversation, runs) = (self.current()?, &self.engine.runs);
                match name {
                    "/install" => runs.install(&conversation, false)?,
                    "/check" => {
                        _ =
                            runs.start(Some(conversation.clone()), Job::Check { accepted: false })?
                    }
                    _ => _ = runs.start(Some(conversation.clone()), Job::Compact)?,
                }
                self.watch(&conversation).await;
                if name == "/check" {
                    conversation.check().iter().for_each(screen::check);
                    screen::problems(&conversation);
                }
            }
            "/continue" => {
                self.engine.runs.go_on(self.current()?, self.request.model.clone())?;
                self.follow().await?;
            }
            "/mode" => self.choose_mode(rest)?,
            "/model" | "/resume" if rest.is_empty() => {
                let list = if name == "/model" { "`pairls models`" } else { "/history" };
                return Err(fail(
                    Exit::BadInput,
                    &format!("{name} takes one of those that {list} lists"),
                ));
            }
            "/model" => {
                self.request.model =
                    Some(model_name(rest).map_err(|problem| fail(Exit::BadInput, &problem))?)
            }
            "/todos" => self.edit_todos(&*self.current()?)?,
            "/rewind" => {
                let number = (!rest.is_empty()).then(number).transpose()?;
                self.draft = self.current()?.rewind(number)?;
                self.show_standing();
            }
            "/attempt" => _ = print(&screen::paint_diff(self.current()?.attempt_diff(number()?)?)),
            "/swap" => self.current()?.swap_in(number()?)?,
            "/dismiss" => {
                let count = self.current()?.dismiss(None)?;
                screen::notice(Level::Info, &format!("Dismissed {}.", counted(count, "finding")));
            }
            "/bring" => {
                self.current()?.bring();
                self.show_standing();
            }
            "/history" => self
                .engine
                .conversations
                .history()?
                .iter()
                .take(20)
                .for_each(|summary| screen::notice(Level::Info, &summary.line())),
            "/resume" => {
                let resumed = self
                    .engine
                    .conversations
                    .resume(&request::id_or_latest(&self.engine, Some(rest.into()))?, false)?;
                if self.conversation.as_ref().is_some_and(|own| own.id != resumed.id) {
                    self.stop_jobs();
                }
                self.conversation = Some(resumed);
                self.show_standing();
            }
            "/new" | "/clear" => {
                self.stop_jobs();
                self.conversation = None;
            }
            "/help" => {
                let own = COMMANDS
                    .iter()
                    .map(|(usage, help)| vec![(*usage).to_owned(), (*help).to_owned()]);
                let users = self
                    .engine
                    .catalogs
                    .complete("/")
                    .into_iter()
                    .map(|command| vec![command.text, command.detail]);
                screen::notice(
                    Level::Info,
                    screen::table(&own.chain(users).collect::<Vec<_>>(), 2).trim_end(),
                );
                screen::notice(Level::Info, KEYS);
            }
            // A path may start a prompt too.
            _ if name.strip_prefix('/').is_some_and(|word| !word.contains(['/', '.']))
                && !is_prompt_file() =>
            {
                return Err(fail(
                    Exit::BadInput,
                    &format!("there is no command {name}; /help lists them"),
                ));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn choose_mode(&mut self, words: &str) -> Result<(), Exit> {
        let (library, mut words) = (self.engine.catalogs.library(), words.split_whitespace());
        let Some(mode) = words.next() else {
            let rows: Vec<_> = library
                .modes()
                .into_iter()
                .map(|(name, description, _)| vec![name.into(), description.into()])
                .collect();
            screen::notice(Level::Info, screen::table(&rows, 2).trim_end());
            return Ok(());
        };
        let options: Vec<_> = words
            .map(request::option)
            .collect::<Result<_, _>>()
            .map_err(|problem| fail(Exit::BadInput, &problem))?;
        library
            .options(mode, &options.iter().cloned().collect())
            .map_err(|problem| fail(Exit::BadInput, &problem))?;
        (self.request.mode, self.request.options) = (Some(mode.to_owned()), options);
        Ok(())
    }

    pub(super) fn edit_todos(&self, conversation: &Conversation) -> Result<(), CommandError> {
        let old = todos::render(&conversation.snapshot().todos);
        let text = ask::compose(if old.is_empty() { "- [ ] " } else { &old });
        if text.is_empty() || text.trim() == old.trim() {
            return Ok(());
        }
        conversation.edit_todos(todos::as_edited(&text))
    }

    /// Waits for what it comes to.
    async fn undo(&self, force: bool) -> Result<(), Exit> {
        self.engine.reviews.undo(self.current()?, force);
        loop {
            match self.presenter.next_output().await {
                Output::Shown(Shown::Message { level, message }) => screen::notice(level, &message),
                Output::Shown(Shown::File { path }) => {
                    print(&screen::paint_diff(std::fs::read(path).unwrap_or_default()));
                }
                Output::Event(Envelope { event: Event::Outcome { .. }, .. }) => return Ok(()),
                _ => {}
            }
        }
    }
}
