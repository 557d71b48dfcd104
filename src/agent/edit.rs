//! The fast path: one call with no tools, whose code block replaces the selection.

use std::sync::Arc;

use super::{
    Halt, Preview, Task, check::Checker, guard::Watch, replies::unless_refused, user_message,
};
use crate::{
    context::{
        piece::Piece,
        rewrite::{Rewrite, RewriteError},
    },
    model::{Finish, Message, Part, Prompt},
    tools::ToolContext,
    workspace::Selection,
};

/// How often a hook can send the edit back.
const MAX_REFUSALS: u32 = 2;

pub(crate) async fn edit(task: &Task) -> Result<serde_json::Value, Halt> {
    task.model.look_up().await;
    let mut checker = Checker::new(task);
    let mut said = task.before_agent().await?;
    task.session.note_request(&task.prompt);
    let (mut instruction, mut number, mut refusals) = (task.prompt.clone(), 0, 0);
    let mut may_ask = true;
    loop {
        number += 1;
        said.extend(task.before_iteration(number).await?);
        let reply =
            match rewrite(task, number, request(task, &said, &instruction).await?, &mut may_ask)
                .await?
            {
                Ok(reply) => reply,
                Err(guidance) => {
                    said.push(guidance);
                    continue;
                }
            };
        let failure = match checker.failure(&task.context).await {
            Some(failure) => failure,
            None => match task.result(&reply).await? {
                Ok(value) => return Ok(value),
                Err(problem) if refusals == MAX_REFUSALS => return Err(Halt::Failed(problem)),
                Err(problem) => {
                    refusals += 1;
                    problem
                }
            },
        };
        instruction = format!("{failure}\nFix the code. The task was: {}", task.prompt);
    }
}

/// What one call would send.
pub(crate) async fn preview_edit(task: &Task) -> Result<Preview, Halt> {
    let Request { prompt, message, .. } = request(task, &[], &task.prompt).await?;
    Ok(vec![
        ("prefix", "system prompt".into(), prompt.system),
        ("request", "prompt and code".into(), message),
    ])
}

struct Request {
    selection: Selection,
    message: String,
    prompt: Prompt,
}

fn failed(error: RewriteError) -> Halt {
    Halt::Failed(error.to_string())
}

fn rewrite_of<'a>(task: &'a Task, selection: &'a Selection) -> Result<Rewrite<'a>, Halt> {
    let rewrite = Rewrite::new(selection, task.context.budget()).map_err(failed)?;
    Ok(rewrite.of_definition(task.role.symbol.as_deref()).suspecting(task.role.suspect_line))
}

async fn request(task: &Task, said: &[String], instruction: &str) -> Result<Request, Halt> {
    let context = &task.context;
    let selection = task.selection_in_view().await?;
    let selection = selection
        .ok_or_else(|| Halt::Failed("mode `edit` needs a file that the model may see".into()))?;
    let rewrite = rewrite_of(task, &selection)?;

    // Each call stands alone, so it needs the instructions again.
    let mut alone = Task { session: Arc::default(), ..task.clone() };
    // With no tools, a map or a list of skills would only distract the model.
    alone.context.permits = Arc::default();
    let room = context.budget().bytes() / 2;
    let (pieces, images) = alone.layers(&task.prompt, Some(selection.clone()), room).await?;
    let mut parts = vec![task.review_notes().await?];
    // The surroundings show the definition already.
    parts.extend(
        pieces.iter().filter(|piece| !piece.name.starts_with("definition")).map(Piece::text),
    );
    parts.extend(
        said.iter().cloned().chain([rewrite.message(&context.name(&selection.path), instruction)]),
    );
    parts.retain(|part| !part.is_empty());
    let message = parts.join("\n");
    let images =
        images.into_iter().chain(task.images.clone()).map(|image| Message::Image(image).into());
    let prompt = Prompt {
        system: format!("{} {}", rewrite.system(), task.role.instruction.trim())
            .trim_end()
            .to_owned(),
        messages: [user_message(message.clone())].into_iter().chain(images).collect(),
        tools: Vec::new(),
    };
    Ok(Request { selection, message, prompt })
}

/// Returns the reply, or what to tell the model before it tries again. It `may_ask` once what a
/// comment was meant for.
async fn rewrite(
    task: &Task,
    number: u32,
    request: Request,
    may_ask: &mut bool,
) -> Result<Result<String, String>, Halt> {
    let (Task { session, context, .. }, Request { selection, message, prompt }) = (task, request);
    let rewrite = rewrite_of(task, &selection)?;
    session.say(vec![message]);
    let mut reply = unless_refused(task.ask_model(number, &prompt).await?)?;
    if reply.finish == Finish::Cut {
        return Err(Halt::Failed(
            "the model's reply was cut off at the token limit; select less, or raise the model's `max_output_tokens`".into(),
        ));
    }
    let text = reply.turn.text();
    let mut wanted = match rewrite.apply(&text) {
        Ok(wanted) => wanted,
        Err(error) => {
            let question = error.question().filter(|_| std::mem::take(may_ask));
            return question.map(Err).ok_or_else(|| failed(error));
        }
    };
    // The rest was made for a prompt that later runs do not have.
    reply.turn.parts.retain(|part| matches!(part, Part::Text { .. }));
    session.add_turn(reply.turn);

    if let Some(guidance) = Watch::default().reply(task, &text).await? {
        return Ok(Err(guidance));
    }
    task.unless_paused().await?;
    let propose = move |context: &ToolContext| {
        let (path, view) = (&selection.path, &context.view);
        let proposed = match selection.text.len_bytes() {
            0 => {
                if !crate::text::lines::is_terminated(&wanted) {
                    wanted.insert_char(wanted.len_chars(), '\n');
                }
                view.write(path, Some(&selection.text), &wanted)
            }
            _ => view.edit(path, &selection.text, &wanted),
        };
        proposed.map_err(context.about(path))?;
        context.seen.lock().edited(&selection.path, &selection.text, &wanted);
        Ok(())
    };
    context.blocking(propose).await?;
    Ok(Ok(text))
}
