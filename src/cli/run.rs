//! `pairls run`.

use std::{io::IsTerminal, sync::Arc};

use serde_json::json;

use super::{
    Exit, ask, fail,
    piped::Piped,
    print,
    request::{Request as Flags, Resume},
    screen,
    watching::Screen,
};
use crate::{
    engine::{Consent, Conversation, RunArguments},
    host::{Answer, CheckState, Choice, Event, Level, RunState},
    present::{Output, Presenter, Shown},
    settings::Review,
    shell::project::{self, check_advice},
    text::fence,
    workspace::DiffStyle,
};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// What to do. Piped input joins it. With --resume and no prompt, a run that was cut short goes on; otherwise its proposal is printed.
    #[arg(num_args = 1..=2)]
    prompt: Vec<String>,
    #[command(flatten)]
    request: Flags,
    #[command(flatten)]
    resume: Resume,
    #[command(flatten)]
    piped: Piped,
    /// Write the changes to the files if the run ends well
    #[arg(long)]
    apply: bool,
    /// Print the events as JSON lines, and then the result with its diff
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(mut arguments: Arguments) -> Result<Exit, Exit> {
    let presenter = super::presenter()?;
    let engine = presenter.engine.clone();
    let resumed = arguments.resume.open(&engine, &mut arguments.prompt)?;
    if resumed.is_none() || !arguments.prompt.is_empty() {
        let piped = arguments.piped.read(arguments.prompt.is_empty());
        let piped = piped.map_err(|problem| fail(Exit::BadInput, &problem))?;
        match arguments.prompt.first_mut() {
            _ if piped.trim().is_empty() => {}
            Some(prompt) => *prompt += &format!("\n\n{}", fence::wrap(&piped, "")),
            None => arguments.prompt.push(piped),
        }
    }
    let (conversation, is_running) = match (&arguments.prompt[..], resumed) {
        ([prompt], resumed) => {
            resumed.iter().for_each(|resumed| arguments.request.go_on_from(resumed));
            let conversation = resumed.map(|resumed| resumed.id.clone());
            (
                engine.runs.run(RunArguments {
                    conversation,
                    ..arguments.request.with_prompt(&engine, prompt)?
                })?,
                true,
            )
        }
        ([], Some(resumed)) if resumed.snapshot().state == RunState::Done => (resumed, false),
        ([], Some(_)) if arguments.request.mode.is_some() => {
            return Err(fail(
                Exit::BadInput,
                &"a run goes on in its own mode; --mode needs a prompt",
            ));
        }
        ([], Some(resumed)) => (engine.runs.go_on(resumed, arguments.request.model.clone())?, true),
        _ => return Err(fail(Exit::BadInput, &"give the prompt as one argument, in quotes")),
    };
    let mut screen = Screen::new(conversation.traits(), true);
    let mut exit = if is_running {
        watch(&presenter, &conversation, &mut screen, arguments.json).await
    } else {
        Exit::Done
    };
    conversation.at_rest().await;
    // What they have changed belongs in the diff.
    for job in conversation.jobs().running() {
        screen::warning(&format!(
            "job {} ends with this run; `pairls chat` keeps jobs going",
            job.id
        ));
        job.stop_and_wait().await;
    }

    let scope = conversation.scope();
    let is_for_reading = std::io::stdout().is_terminal() && !arguments.json;
    let diff = conversation
        .proposal
        .diff(&scope, if is_for_reading { DiffStyle::Reading } else { DiffStyle::Applying });
    let (mut snapshot, items) =
        (json!(engine.snapshot(Some(&conversation))), conversation.proposal.items());
    let is_parked = conversation.parked().is_some();
    let applies = exit == Exit::Done
        && (!items.is_empty() || is_parked)
        && (arguments.apply || conversation.settings().review == Review::Apply);
    if applies && !engine.reviews.apply(&conversation, &Consent::default()).await {
        exit = Exit::NotApplied;
    }
    let printed = if arguments.json {
        snapshot["type"] = "result".into();
        snapshot["diff"] = json!(crate::text::decode(&diff).text);
        snapshot["applied"] = (applies && exit == Exit::Done).into();
        print(format!("{snapshot}\n").as_bytes())
    } else {
        print(&screen::paint_diff(diff))
    };

    while let Some(output) = presenter.try_next_output() {
        if let Output::Shown(Shown::Message { level, message }) = output
            && (applies || !is_running)
        {
            screen.notice(level, &message);
        }
    }
    if is_parked {
        screen.notice(Level::Info, "`/bring` in `pairls chat --resume` brings it to this branch.");
    } else if exit == Exit::Done && items.is_empty() && conversation.traits().edits {
        screen.notice(Level::Info, "No changes were proposed.");
    } else if !applies {
        for conflict in items.iter().filter(|item| item.conflict) {
            let place = format!("{}:{}", scope.name(&conflict.path), conflict.lines.start + 1);
            screen::warning(&format!(
                "{place} has changed since, so the change proposed there is a conflict"
            ));
        }
        if !items.is_empty() && is_for_reading {
            screen.notice(
                Level::Info,
                "No file was changed. `pairls run --resume --apply` writes this, and `pairls chat --resume` goes through it.",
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
    screen::problems(&conversation);
    presenter.shut_down();
    screen::notices_of(&presenter);
    Ok(match exit {
        Exit::Done if check.is_some_and(|check| check.state == CheckState::Failed) => {
            Exit::CheckFailed
        }
        Exit::Done => printed,
        other => other,
    })
}

/// Draws the run until it ends.
async fn watch(
    presenter: &Presenter,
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
            output = presenter.next_output() => output,
        };
        let envelope = match output {
            Output::Event(envelope) => envelope,
            Output::Shown(Shown::Message { level, message }) => {
                screen.notice(level, &message);
                continue;
            }
            Output::Request(_) | Output::Shown(_) => continue,
        };
        if json {
            print(format!("{}\n", json!(envelope)).as_bytes());
        }
        if !json || matches!(envelope.event, Event::RunEnd { .. }) {
            screen.draw(&envelope);
        }
        if let Event::Question { question: Some(question) } = envelope.event.clone() {
            let conversation = conversation.clone();
            std::thread::spawn(move || {
                let answer = ask::ask(&question, &mut ask::read_after);
                conversation.answer(
                    Some(&question.id),
                    answer.unwrap_or(Answer { choice: Choice::Stop, text: None }),
                )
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
