//! `pairls run`.

use std::{io::IsTerminal, path::PathBuf, sync::Arc};

use serde_json::json;

use super::{
    Exit, ask, print,
    screen::{self, Screen},
};
use crate::{
    engine::{Conversation, Engine, Output, RunArguments, check_advice},
    host::{CheckState, Editor, Event, Level, Request, RunState},
    settings::{ModelName, Review},
    shell::project,
    text::{lines, position::Range},
    workflow::Mode,
    workspace::{DiffStyle, FilePath, path_to_uri},
};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// What to do
    prompt: String,
    /// agent (tools and edits), ask (read-only) or edit (one call that rewrites --file)
    #[arg(long, default_value_t)]
    mode: Mode,
    /// The file that the request is about, with a line or a range: src/a.rs:10-20
    #[arg(long, value_name = "FILE[:LINES]")]
    file: Option<String>,
    /// The model, as provider/name
    #[arg(long, value_parser = super::model_name)]
    model: Option<ModelName>,
    /// Write the changes to the files if the run ends well
    #[arg(long)]
    apply: bool,
    /// Print the events as JSON lines, and then the result with its diff
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(arguments: Arguments) -> Exit {
    let (engine, conversation) = match start(&arguments) {
        Ok(started) => started,
        Err(problem) => {
            screen::error(&problem);
            return Exit::BadInput;
        }
    };
    let mut screen = Screen::new(arguments.mode);
    let mut exit = watch(&engine, &conversation, &mut screen, arguments.json).await;

    let scope = conversation.scope();
    let is_for_reading = std::io::stdout().is_terminal() && !arguments.json;
    let diff = conversation
        .proposal
        .diff(&scope, if is_for_reading { DiffStyle::Reading } else { DiffStyle::Applying });
    let (mut snapshot, items) =
        (json!(engine.snapshot(Some(&conversation))), conversation.proposal.items());
    let applies = exit == Exit::Done
        && !items.is_empty()
        && (arguments.apply || conversation.settings().review == Review::Apply);
    if applies && !engine.apply(&conversation).await {
        exit = Exit::NotApplied;
    }
    let printed = if arguments.json {
        snapshot["type"] = "result".into();
        snapshot["diff"] = json!(String::from_utf8_lossy(&diff));
        snapshot["applied"] = (applies && exit == Exit::Done).into();
        print(format!("{snapshot}\n").as_bytes())
    } else {
        print(&screen::paint_diff(diff))
    };

    while let Some(output) = engine.try_next_output() {
        if let Output::Request(Request::Notify { level, message }) = output
            && applies
        {
            screen.notice(level, &message);
        }
    }
    if exit == Exit::Done && items.is_empty() && arguments.mode != Mode::Ask {
        screen.notice(Level::Info, "No changes were proposed.");
    } else if !applies {
        for conflict in items.iter().filter(|item| item.conflict) {
            let place = format!("{}:{}", scope.name(&conflict.path), conflict.lines.start + 1);
            screen::warning(&format!(
                "{place} changed during the run, so the change proposed there is a conflict"
            ));
        }
        if !items.is_empty() && is_for_reading {
            screen.notice(
                Level::Info,
                "No file was changed. Add --apply, or pipe the diff to `git apply`.",
            );
        }
    }
    let check = conversation.check().filter(|_| !items.is_empty());
    match &check {
        Some(check) => screen::check(check),
        None if !items.is_empty() && project::suggest_check(scope.base()).is_some() => {
            screen.notice(
                Level::Info,
                &format!("Not checked. To have proposals tested, {}.", check_advice(scope.base())),
            );
        }
        None => {}
    }
    engine.shut_down();
    match exit {
        Exit::Done if check.is_some_and(|check| check.state == CheckState::Failed) => {
            Exit::CheckFailed
        }
        Exit::Done => printed,
        other => other,
    }
}

fn start(arguments: &Arguments) -> Result<(Engine, Arc<Conversation>), String> {
    let folder = std::env::current_dir()
        .map_err(|error| format!("cannot use the current folder: {error}"))?;
    let engine = Engine::new(
        Editor { draws_events: true, answers_questions: ask::is_possible(), ..Editor::default() },
        &[path_to_uri(&folder)],
    );
    let mut request = RunArguments {
        prompt: arguments.prompt.clone(),
        mode: arguments.mode,
        model: arguments.model.clone(),
        ..Default::default()
    };
    if let Some(file) = &arguments.file {
        let (path, wanted) = file_and_lines(file)?;
        let path = FilePath::resolve(&folder.join(path));
        let whole = engine
            .workspace()
            .select(&path, None)
            .map_err(|reason| format!("{} {reason}", path.display()))?;
        if let Some(wanted) =
            wanted.as_ref().filter(|wanted| wanted.start >= lines::count(&whole.text).max(1))
        {
            return Err(format!("{} has no line {}", path.display(), wanted.start + 1));
        }
        (request.uri, request.range) =
            (Some(path_to_uri(&path)), wanted.as_ref().map(Range::of_lines));
    } else if arguments.mode == Mode::Edit {
        return Err("--mode edit needs --file".into());
    }
    let conversation = engine.run(request).map_err(|error| error.to_string())?;
    Ok((engine, conversation))
}

fn file_and_lines(given: &str) -> Result<(PathBuf, Option<lines::LineRange>), String> {
    let has_lines =
        |(_, lines): &(&str, &str)| lines.starts_with(|first: char| first.is_ascii_digit());
    let Some((file, numbers)) =
        given.rsplit_once(':').filter(has_lines).filter(|_| !PathBuf::from(given).exists())
    else {
        return Ok((given.into(), None));
    };
    let (first, last) = numbers.split_once('-').unwrap_or((numbers, numbers));
    match (first.parse::<usize>(), last.parse::<usize>()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok((file.into(), Some(first - 1..last))),
        _ => Err(format!("`{numbers}` is not a line or a range of lines, such as 10 or 10-20")),
    }
}

/// Draws the run until it ends.
async fn watch(
    engine: &Engine,
    conversation: &Arc<Conversation>,
    screen: &mut Screen,
    json: bool,
) -> Exit {
    let mut interrupt = std::pin::pin!(tokio::signal::ctrl_c());
    let mut is_interrupted = false;
    loop {
        let output = tokio::select! {
            biased;
            Ok(()) = &mut interrupt, if !is_interrupted => {
                is_interrupted = true;
                conversation.cancel();
                continue;
            }
            output = engine.next_output() => output,
        };
        let envelope = match output {
            Output::Event(envelope) => envelope,
            Output::Request(Request::Notify { level, message }) => {
                screen.notice(level, &message);
                continue;
            }
            Output::Request(_) => continue,
        };
        if json {
            print(format!("{}\n", json!(envelope)).as_bytes());
        }
        if !json || matches!(envelope.event, Event::RunEnd { .. }) {
            screen.draw(&envelope.event);
        }
        if let Event::Question { question: Some(question) } = envelope.event.clone() {
            let conversation = conversation.clone();
            std::thread::spawn(move || {
                conversation.answer(Some(&question.id), ask::ask(&question))
            });
        }
        if let Event::RunEnd { state, failure, .. } = envelope.event {
            return match (state, failure) {
                (RunState::Idle | RunState::Running | RunState::Waiting | RunState::Done, _) => {
                    Exit::Done
                }
                (RunState::Stopped, _) => Exit::Stopped,
                (RunState::Cancelled, _) => Exit::Cancelled,
                (RunState::Failed, failure) => failure.map_or(Exit::Failed, Exit::from),
            };
        }
    }
}
