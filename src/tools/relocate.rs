//! Moving and deleting files, and folders with the files in them.

use parking_lot::Mutex;

use super::{ToolContext, ToolError, ToolResult, search::Area};
use crate::{
    text::counted,
    workspace::{ChangeError, FilePath},
};

/// Each file is a change for the user to review.
const MAX_FILES: usize = 1_000;

/// Moves `from`, or with no `to` deletes it.
pub(super) fn relocate(
    context: &ToolContext,
    from: &FilePath,
    to: Option<&FilePath>,
) -> ToolResult {
    let (view, name) = (&context.view, context.name(from));
    let is_folder =
        from.is_dir() || (view.file(from).is_none() && !from.exists() && view.has(from));
    let (mut files, mut left) = (vec![from.clone()], None);
    if is_folder {
        if view.scope().all_roots().any(|root| root.starts_with(from))
            || to.is_some_and(|to| to.starts_with(from))
        {
            return Err(ToolError(format!(
                "{name} is a folder that holds the workspace or the target, so it must stay"
            )));
        }
        let found = Mutex::new(Vec::new());
        let skipped = view
            .walk(from, &context.cancel, || |path: &FilePath, _| found.lock().push(path.clone()));
        files = found.into_inner();
        files.sort();
        left = Area::new(context, None)?
            .list("These are ignored, secret or links, and stay", skipped.into_keys().collect());
        let problem = match files.len() {
            0 => "has no files to change, and an empty folder cannot be moved or deleted".into(),
            count if count > MAX_FILES => {
                format!("has {count} files, and a call takes {MAX_FILES}")
            }
            _ => String::new(),
        };
        if !problem.is_empty() {
            return Err(ToolError(format!("{name} {problem}. {}", left.unwrap_or_default())));
        }
    }
    let target = |file: &FilePath| {
        let Some(target) = to.and_then(|to| file.moved(from, to)) else { return Ok(None) };
        view.scope().check(&target).map(|()| Some(target))
    };
    let moves = files
        .iter()
        .map(|file| Ok((file.clone(), target(file)?)))
        .collect::<ToolResult<Vec<_>>>()?;
    let read = |file: &FilePath| {
        context.seen.lock().believed(file)?;
        view.file(file)?.text().cloned()
    };
    let texts: Vec<_> = files.iter().map(read).collect();
    view.relocate(&moves)
        .map_err(|(path, error): (FilePath, ChangeError)| context.about(&path)(error))?;
    for ((from, to), text) in moves.iter().zip(texts) {
        match text.filter(|_| to.is_none()).and_then(|text| Some((text, view.users_text(from)?))) {
            // The model's edits are dropped, and what it has read counts if it writes the file again.
            Some((text, users)) => context.seen.lock().edited(from, &text, &users),
            None => context.seen.lock().moved(from, to.as_ref()),
        }
    }

    let size =
        if is_folder { format!(", with {}", counted(files.len(), "file")) } else { String::new() };
    let done = match to {
        Some(to) => format!("Moved {name} to {}{size}.", context.name(to)),
        None => format!("Deleted {name}{size}."),
    };
    Ok([Some(done), left].into_iter().flatten().collect::<Vec<_>>().join("\n"))
}
