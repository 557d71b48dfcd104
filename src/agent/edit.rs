//! The fast path: one call with no tools, whose code block replaces the selection.

use super::{Halt, Task, check::Checker, unless_refused, user_message};
use crate::{
    context::rewrite::{self, Rewrite, RewriteError},
    model::{Finish, Part, Prompt},
    tools::ToolContext,
};

pub(crate) async fn edit(task: &Task) -> Result<(), Halt> {
    let mut checker = Checker::new(&task.context, task.settings.check());
    task.session.note_request(&task.prompt);
    let mut instruction = task.prompt.clone();
    for number in 1.. {
        rewrite(task, number, &instruction).await?;
        let Some(failure) = checker.failure(&task.context).await else { break };
        instruction = format!("{failure}\nFix the code. The task was: {}", task.prompt);
    }
    Ok(())
}

async fn rewrite(task: &Task, number: u32, instruction: &str) -> Result<(), Halt> {
    let Task { session, context, .. } = task;
    let failed = |error: RewriteError| Halt::Failed(error.to_string());
    let selection = task.selection_in_view().await?;
    let selection = selection
        .ok_or_else(|| Halt::Failed("mode `edit` needs a file that the model may see".into()))?;
    let rewrite = Rewrite::new(&selection, context.budget()).map_err(failed)?;

    let notes = task.review_notes().await?;
    let message = rewrite.message(&context.name(&selection.path), instruction);
    let message = if notes.is_empty() { message } else { format!("{notes}\n{message}") };
    session.say(vec![message.clone()]);
    let prompt = Prompt {
        system: rewrite::SYSTEM.into(),
        messages: vec![user_message(message)],
        tools: Vec::new(),
    };
    let mut reply = unless_refused(task.ask_model(number, &prompt).await?)?;
    if reply.finish == Finish::Cut {
        return Err(Halt::Failed(
            "the model's reply was cut off at the token limit; select less".into(),
        ));
    }
    let wanted = rewrite.apply(&reply.turn.text()).map_err(failed)?;
    // The rest was made for a prompt that later runs do not have.
    reply.turn.parts.retain(|part| matches!(part, Part::Text { .. }));
    session.add_turn(reply.turn);

    let propose = move |context: &ToolContext| {
        context
            .view
            .edit(&selection.path, &selection.text, &wanted)
            .map_err(context.about(&selection.path))?;
        context.seen.lock().edited(&selection.path, &selection.text, &wanted);
        Ok(())
    };
    Ok(context.blocking(propose).await?)
}
