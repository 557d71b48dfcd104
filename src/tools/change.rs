//! The way of every change of text into the proposal, with the checks that keep text from being lost.

use ropey::Rope;

use super::{ToolContext, ToolError, ToolResult, seen};
use crate::{
    context,
    host::FileChange,
    syntax,
    text::{
        counted,
        diff::{self, FinalNewline, LineEdit},
        ellipsize, excerpt,
        lines::{self, LineRange},
        matching::MatchError,
        notebook::{self, Notebook},
        placeholder,
    },
    workspace::{ChangeError, FilePath, path_to_uri},
};

/// A refusal shows this many lines that the model lacked. For more, it says what to read.
const MAX_SHOWN_LINES: usize = 60;
/// A failed match shows this many lines that the model may have meant.
const MAX_NEARBY_LINES: usize = 40;

/// A file that a tool is about to change.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) path: FilePath,
    pub(super) name: String,
    /// As the model reads it. Empty if there is no such file.
    pub(super) text: Rope,
    pub(super) exists: bool,
    /// For a notebook, whose `text` is its cells.
    json: Option<Rope>,
}

/// A change that has passed the checks.
pub(super) struct Checked {
    pub(super) target: Target,
    /// The text that the model wrote it for.
    before: Rope,
    pub(super) after: Rope,
    pub(super) edits: Vec<LineEdit>,
    /// The whole of a notebook, with the change.
    json: Option<Rope>,
}

/// Creates a file, or replaces its text. Deleting it first makes no difference, since for the user
/// the two come to the same.
pub(super) fn write_whole(
    context: &ToolContext,
    given: &str,
    content: &str,
    deletes_code: bool,
) -> ToolResult {
    let path = context.resolve(given)?;
    let was_deleted = context.view.undelete(&path).map_err(context.about(&path))?;
    let change = Target::at(context, path)?.rewrite(context, content, deletes_code);
    let preface = if was_deleted { "writing the file takes back its deletion, and " } else { "" };
    change.map_err(|ToolError(problem)| ToolError(format!("{preface}{problem}")))?.write(context)
}

impl Target {
    pub(super) fn existing(context: &ToolContext, given: &str) -> ToolResult<Self> {
        let target = Self::at(context, context.resolve(given)?)?;
        if target.exists {
            Ok(target)
        } else {
            Err(context.about(&target.path)(ChangeError::Missing))
        }
    }

    pub(super) fn at(context: &ToolContext, path: FilePath) -> ToolResult<Self> {
        let name = context.name(&path);
        let Some(file) = context.view.file(&path) else { return Ok(Self::new_file(context, path)) };
        let text = file.require_text().map_err(|reason| match context.view.read(&path) {
            Ok(_) => ToolError(format!("{name} is not UTF-8, so it can be read but not edited")),
            Err(_) => ToolError(format!("{name} {reason}")),
        })?;
        let cells = context::as_shown(&path, text);
        let json = cells.as_ref().map(|_| text.clone());
        Ok(Self { path, name, text: cells.unwrap_or_else(|| text.clone()), exists: true, json })
    }

    pub(super) fn new_file(context: &ToolContext, path: FilePath) -> Self {
        Self { name: context.name(&path), path, text: Rope::new(), exists: false, json: None }
    }

    /// For a change that the model made by quoting or numbering lines.
    pub(super) fn edit(self, after: Rope, deletes_code: bool) -> ToolResult<Checked> {
        let before = self.text.clone();
        self.check(before, after, deletes_code)
    }

    /// For a whole new text. It is compared with what the model has seen, which may be older than the file.
    pub(super) fn rewrite(
        mut self,
        context: &ToolContext,
        content: &str,
        deletes_code: bool,
    ) -> ToolResult<Checked> {
        if content.contains('\0') {
            return Err("only text files can be written, not folders or binary data".into());
        }
        // The file's own BOM stays, so one in the text would be a second.
        let mut wanted = Rope::from(content.trim_start_matches('\u{feff}'));
        if self.json.is_some() {
            wanted = context::as_shown(&self.path, &wanted).unwrap_or(wanted);
        } else if !self.exists
            && notebook::is_notebook(&self.path)
            && !content.trim_start().starts_with('{')
        {
            self.json = Some(notebook::EMPTY.into());
        }
        let believed = context.seen.lock().believed(&self.path).filter(|_| self.exists);
        // Cells are not merged.
        let believed =
            believed.filter(|_| self.json.is_none()).unwrap_or_else(|| self.text.clone());
        // Models add and drop the final newline by habit. Adding one is meant if nothing else changes.
        if !(lines::is_terminated(&wanted) && lines::same_file(&believed, &wanted)) {
            wanted = lines::ending_like(&believed, wanted);
        }
        let edits = diff::diff_ropes(&believed, &wanted, FinalNewline::Ignored);
        self.require_seen(context, &believed, edits.iter().flat_map(|edit| edit.old.clone()))?;
        self.check(believed, wanted, deletes_code)
    }

    /// Fails unless the model has had these lines of `text`, and then shows them or says what to read.
    pub(super) fn require_seen(
        &self,
        context: &ToolContext,
        text: &Rope,
        wanted: impl Iterator<Item = usize>,
    ) -> ToolResult<()> {
        let (name, unknown) = (&self.name, context.seen.lock().unknown(&self.path, text, wanted));
        let Some((first, last)) = unknown.first().zip(unknown.last()) else { return Ok(()) };
        let since = diff::diff_ropes(text, &self.text, FinalNewline::Ignored);
        let now = |lines: LineRange| diff::map_range(&lines, &since);
        if let Some(long) = unknown.iter().find(|line| !seen::fits(text, **line)) {
            return Err(ToolError(format!(
                "this would replace line {} of {name}, which is too long for you to have seen whole. Nothing was changed. \
                 Edit the file by quoting the text to change",
                now(*long..long + 1).start + 1
            )));
        }
        let lines = now(*first..last + 1);
        let problem = format!(
            "this would replace lines of {name} that you have not read, between {} and {}. Nothing was changed.",
            lines.start + 1,
            lines.end
        );
        let (listing, shown) = context::numbered(&self.text, &lines, context.budget());
        if lines.len() > MAX_SHOWN_LINES || shown != lines {
            return Err(ToolError(format!(
                "{problem} Read them with read_file from offset={}, or change only what you mean to",
                lines.start + 1
            )));
        }
        context.seen.lock().show(&self.path, &self.text, Some(shown));
        Err(ToolError(format!(
            "{problem} Here they are as read_file gives them; try again, and keep what should stay:\n{listing}"
        )))
    }

    fn check(self, before: Rope, after: Rope, deletes_code: bool) -> ToolResult<Checked> {
        let edits = diff::diff_ropes(&before, &after, FinalNewline::Counts);
        let notice = context::cut_notice();
        let brings_notice = |edit: &LineEdit| {
            lines::slice(&after, &edit.new).contains(&notice)
                && !lines::slice(&before, &edit.old).contains(&notice)
        };
        if edits.iter().any(brings_notice) {
            return Err("the text has read_file's notice of a cut line, which is not part of any file. Nothing was changed".into());
        }
        if let Some(found) =
            placeholder::find(&self.path, &before, &after, &edits).filter(|_| !deletes_code)
        {
            return Err(ToolError(format!(
                "`{}` looks like a placeholder: it would take the place of {} of code. Nothing was changed. \
                 Write that code out, or edit only the lines that change. If the code is to go, call again with `deletes_code` set",
                ellipsize(&found.line, 200),
                counted(found.lost, "line")
            )));
        }
        let json = self.json.as_ref().map(|json| {
            let json = lines::to_lf(&String::from(json)).into_owned();
            Notebook::parse(&json)
                .ok_or("it is no notebook".to_owned())?
                .with_text(&String::from(&after))
        });
        let json = json.transpose().map_err(ToolError)?.map(Rope::from);
        Ok(Checked { target: self, before, after, edits, json })
    }

    /// Words a failed match, and shows the lines that the model may have meant.
    pub(super) fn explain(
        &self,
        context: &ToolContext,
        error: MatchError,
        if_ambiguous: &str,
    ) -> ToolError {
        let (name, total) = (&self.name, lines::count(&self.text));
        let (message, nearby) = match error {
            MatchError::Ambiguous { lines } => {
                let numbers: Vec<_> =
                    lines.iter().take(50).map(|line| (line + 1).to_string()).collect();
                let places = ellipsize(&numbers.join(", "), 120);
                (
                    format!(
                        "the text occurs more than once in {name}, at lines {places}; {if_ambiguous}"
                    ),
                    None,
                )
            }
            MatchError::Indentation { lines } => (
                format!(
                    "the indentation does not fit {name}; use the file's own, as in these lines:"
                ),
                Some(lines),
            ),
            MatchError::NotFound { nearest: None } if (1..=MAX_NEARBY_LINES).contains(&total) => {
                (format!("no match in {name}; copy the text from its lines:"), Some(0..total))
            }
            MatchError::NotFound { nearest: None } => {
                (format!("no match in {name}; read the file and copy the text from it"), None)
            }
            MatchError::NotFound { nearest } => {
                (format!("no match in {name}. The nearest lines are:"), nearest)
            }
        };
        let Some(nearby) = nearby else { return ToolError(message) };
        let (listing, shown) = context::numbered(
            &self.text,
            &(nearby.start..nearby.end.min(nearby.start + MAX_NEARBY_LINES)),
            context.budget(),
        );
        context.seen.lock().show(&self.path, &self.text, Some(shown));
        ToolError(format!("{message}\n{listing}"))
    }
}

impl Checked {
    /// Returns how many conflicts with the user's changes that made.
    fn propose(&mut self, context: &ToolContext, is_whole: bool) -> ToolResult<usize> {
        let Target { path, exists, json, .. } = &self.target;
        let (before, after) =
            json.as_ref().zip(self.json.as_ref()).unwrap_or((&self.before, &self.after));
        let conflicts = match is_whole {
            true => context.view.write(path, exists.then_some(before), after),
            false => context.view.edit(path, before, after),
        };
        let conflicts = conflicts.map_err(context.about(path))?;
        // The cells have new numbers.
        if let Some(cells) = self.json.as_ref().and_then(|json| context::as_shown(path, json)) {
            (self.edits, self.after) =
                (diff::diff_ropes(&self.before, &cells, FinalNewline::Counts), cells);
        }
        context.call.changes.lock().extend(self.for_user());
        Ok(conflicts)
    }

    fn for_user(&self) -> Option<FileChange> {
        let Self { target: Target { path, name, exists, .. }, before, after, edits, .. } = self;
        Some(FileChange {
            uri: path_to_uri(path),
            path: name.clone(),
            created: !exists,
            line: edits.first()?.new.start,
            added: edits.iter().map(|edit| edit.new.len()).sum(),
            removed: edits.iter().map(|edit| edit.old.len()).sum(),
            diff: excerpt::unified(before, after, edits),
        })
    }

    /// Proposes a change from [`Target::rewrite`], and says what came of it.
    pub(super) fn write(mut self, context: &ToolContext) -> ToolResult {
        let conflicts = self.propose(context, true)?;
        let Self { target: Target { path, name, text, exists, .. }, before, after, .. } = &self;
        context.seen.lock().wrote(path, after);
        let size = counted(lines::count(after), "line");
        let result = match exists {
            false => format!("Created {name} with {size}."),
            true if conflicts > 0 => format!("Wrote {name}. {}", conflict_notice(conflicts)),
            true if !lines::same_file(before, text) => format!(
                "Wrote {name}, but what the user changed or rejected since you read it stays as they left it. Read it again before more edits."
            ),
            true => format!("Wrote {size} to {name}."),
        };
        Ok(format!("{result}\n{}", self.syntax_notice()).trim_end().to_owned())
    }

    /// Proposes a change from [`Target::edit`]. Returns how many conflicts that made.
    pub(super) fn add(&mut self, context: &ToolContext) -> ToolResult<usize> {
        let conflicts = self.propose(context, false)?;
        context.seen.lock().edited(&self.target.path, &self.before, &self.after);
        Ok(conflicts)
    }

    /// As [`Self::add`], and shows the changed lines. `times` follows the file's name.
    pub(super) fn apply(mut self, context: &ToolContext, times: &str) -> ToolResult {
        let conflicts = self.add(context)?;
        let Self { target: Target { path, name, .. }, after, edits, .. } = &self;
        if conflicts > 0 {
            return Ok(format!("Edited {name}{times}. {}", conflict_notice(conflicts)));
        }
        let total = lines::count(after);
        let mut numbers: Vec<_> = edits
            .iter()
            .flat_map(|edit| edit.new.start.saturating_sub(1)..total.min(edit.new.end + 1))
            .collect();
        numbers.dedup();
        let listing = numbers
            .iter()
            .take(40)
            .map(|line| format!("{}\t{}", line + 1, context::line_from(after, *line, 0)));
        let (mut listing, shown) = context.budget().take(listing);
        if shown < numbers.len() {
            listing +=
                &format!("[The whole edit was made. It goes on at line {}.]\n", numbers[shown] + 1);
        }
        context.seen.lock().show(path, after, numbers[..shown].iter().map(|line| *line..line + 1));
        Ok(format!("Edited {name}{times}. It now reads:\n{listing}{}", self.syntax_notice()))
    }

    /// Empty unless the change breaks a file that parsed before.
    fn syntax_notice(&self) -> String {
        let line = syntax::new_error(&self.target.path, &self.before, &self.after, &self.edits);
        line.map(|line| {
            format!(
                "Warning: this leaves a syntax error near line {}, where there was none.\n",
                line + 1
            )
        })
        .unwrap_or_default()
    }
}

fn conflict_notice(conflicts: usize) -> String {
    format!(
        "The user has changed the same lines meanwhile, so their text stays in {}, for them to decide. Read the file again before more edits.",
        counted(conflicts, "conflict")
    )
}
