//! What is true in an episode, kept apart from the server, and the checks that always hold.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde_json::{Value, json};

use super::code::{self, Author, Change, Line, Style, is_header};
use crate::support::{Editor, Kind, Project, Reply};

/// Texts by file name.
pub type Files = BTreeMap<String, String>;

pub struct World<'a> {
    pub project: &'a Project,
    pub editor: Editor<'a>,
    pub kind: Kind,
    pub author: Author,
    pub story: Vec<String>,
    /// As of the last check.
    pub hunks: Vec<Value>,
    /// Buffers that matched the disk until it changed.
    pub outdated: BTreeSet<String>,
    /// The lines that the agent has set out to remove.
    pub doomed: BTreeSet<String>,
    /// The lines on either side of a conflict that the user has taken. They were shown what it would
    /// remove, and that it might repeat a line.
    pub overruled: BTreeSet<String>,
    /// For a line that the agent wrote inside a function, that function's first line.
    pub homes: BTreeMap<String, String>,
    /// By id, what each hunk replaced when it was last shown as no conflict.
    pub replaced: BTreeMap<String, String>,
    written: BTreeSet<String>,
    /// The disk and the buffers, as the user and their accepts have left them.
    expected: (Files, Files),
}

/// Bytes of a text to replace.
pub struct Edit {
    pub lines: Range<usize>,
    pub bytes: Range<usize>,
    pub new: String,
}

impl<'a> World<'a> {
    pub fn new(project: &'a Project, kind: Kind) -> Self {
        let (story, hunks, outdated, doomed, overruled, homes, replaced, written, expected) =
            Default::default();
        let (editor, author) =
            (Editor::start_as(project, kind, |_| {}), Author::new(Style::Rust, false));
        let mut world = Self {
            project,
            editor,
            kind,
            author,
            story,
            hunks,
            outdated,
            doomed,
            overruled,
            homes,
            replaced,
            written,
            expected,
        };
        project.write("unix.txt", world.new_file(&[0, 1, 0], "\n"));
        project.write("dos.txt", format!("\u{feff}{}", world.new_file(&[2, 2, 1], "\r\n")));
        // Neovim's buffers always end in a newline.
        let open = world.new_file(&[0, 0], "\n");
        project.write("sub é/open.txt", if kind == Kind::Neovim { &open } else { open.trim_end() });
        world.agree();
        project.model.script([Reply::text("Ready.")]);
        world.editor.run(json!({ "prompt": "Begin" }));
        world
    }

    pub fn note(&mut self, what: String) {
        self.story.push(what);
    }

    pub fn new_file(&mut self, bodies: &[usize], ending: &str) -> String {
        let text = code::text(&self.author.file(bodies), ending);
        self.written.extend(text.lines().map(String::from));
        text
    }

    /// What `change` does to `text`. A function keeps its first line, by which it is known here.
    pub fn edit_of(&mut self, text: &str, change: Change, writer: &str) -> Option<Edit> {
        let code = parse(text);
        let splice = (0..4).find_map(|offset| {
            let change = Change { line: change.line + offset, ..change };
            let splice = self.author.splice(&code, change, writer, |_| true)?;
            let has_header = code[splice.lines.clone()].iter().any(|line| is_header(&line.text));
            (!has_header || change.kind == code::Kind::RemoveFunction).then_some(splice)
        })?;
        let ending = if text.contains('\r') { "\r\n" } else { "\n" };
        let offset = |line: usize| text.split_inclusive('\n').take(line).map(str::len).sum();
        let bytes = offset(splice.lines.start)..offset(splice.lines.end);
        let mut new = code::text(&splice.new, ending);
        self.written.extend(new.lines().map(String::from));
        if bytes.is_empty() && bytes.start == text.len() && !text.ends_with('\n') {
            new.insert_str(0, ending);
        }
        Some(Edit { lines: splice.lines, bytes, new })
    }

    pub fn disk(&self) -> Files {
        let text =
            |bytes| String::from_utf8(bytes).unwrap().trim_start_matches('\u{feff}').to_owned();
        let files = self.project.contents().into_iter();
        files.map(|(path, bytes)| (path.to_str().unwrap().to_owned(), text(bytes))).collect()
    }

    /// The user's own version of every file.
    pub fn files(&self) -> Files {
        let buffers = self.editor.texts().into_iter();
        let mut files = self.disk();
        files.extend(buffers.filter(|(name, _)| !self.outdated.contains(name)));
        files
    }

    /// What the agent should see.
    pub fn view(&self) -> Files {
        self.applied(self.files(), self.hunks.iter().filter(|hunk| hunk["conflict"] == false))
    }

    /// What the hunks say that accepting them makes of `files`.
    pub fn applied<'b>(&self, mut files: Files, hunks: impl Iterator<Item = &'b Value>) -> Files {
        let (edits, operations): (Vec<_>, Vec<_>) = hunks.partition(|hunk| hunk["kind"] == "edit");
        let before = files.clone();
        for hunk in edits.iter().rev() {
            let name = text(&hunk["path"]);
            let (bytes, file) = (self.bytes(&before[name], hunk), files.get_mut(name).unwrap());
            // Each hunk at the end of an open last line is shown as if it were the only one there.
            let separator =
                if bytes.end == before[name].len() && bytes.end < file.len() { "\n" } else { "" };
            let separator = if before[name].ends_with('\n') { "" } else { separator };
            file.replace_range(bytes, &format!("{}{separator}", text(&hunk["newText"])));
        }
        for hunk in operations {
            let old = files.remove(text(&hunk["path"]));
            match text(&hunk["kind"]) {
                "create" => files.insert(text(&hunk["path"]).into(), text(&hunk["newText"]).into()),
                "rename" => files.insert(text(&hunk["newPath"]).into(), old.unwrap()),
                _ => None,
            };
        }
        files
    }

    fn bytes(&self, text: &str, hunk: &Value) -> Range<usize> {
        let [start, end] =
            ["start", "end"].map(|side| self.kind.offset(text, &hunk["range"][side]));
        start..end
    }

    /// The files are now as the user wants them.
    pub fn agree(&mut self) {
        self.expected = (self.disk(), self.editor.texts());
    }

    pub fn check(&mut self) {
        self.hunks = self.editor.hunks();
        let (files, hunks) = (self.files(), self.hunks.iter().map(brief).collect::<Vec<_>>());
        self.note(format!("  files {}\n  hunks {}", json!(files), hunks.join(", ")));
        assert_eq!((self.disk(), self.editor.texts()), self.expected, "nobody accepted this");
        for (name, text) in &files {
            let is_written = |line: &str| self.written.contains(line);
            assert!(text.lines().all(is_written), "{name} has a line that nobody wrote");
            let crlf = text.matches("\r\n").count();
            assert!(crlf == 0 || crlf == text.matches('\n').count(), "{name} has mixed endings");
        }
        for hunk in self.hunks.iter().filter(|hunk| hunk["conflict"] == false) {
            let (old, new) = (text(&hunk["oldText"]), text(&hunk["newText"]));
            self.replaced.insert(text(&hunk["id"]).into(), old.into());
            if hunk["kind"] == "edit" {
                let file = &files[text(&hunk["path"])];
                assert_eq!(&file[self.bytes(file, hunk)], old, "{hunk} is out of place");
            }
            for line in old.lines().filter(|line| is_unique(line) && !new.contains(line)) {
                assert!(self.doomed.contains(line), "{hunk} would take the user's {line}");
            }
        }
        for (name, text) in files.iter().chain(&self.view()) {
            self.check_unique_lines(name, text);
        }
    }

    /// None comes twice, and none of the agent's has strayed into another function.
    fn check_unique_lines(&self, name: &str, text: &str) {
        let (mut seen, mut header) = (BTreeSet::new(), "");
        for line in text.lines().filter(|line| is_unique(line)) {
            header = if is_header(line) { line } else { header };
            if !self.overruled.contains(line) {
                assert!(seen.insert(line), "{name} has {line:?} twice");
            }
            let is_proposed = |hunk: &Value| {
                hunk["kind"] == "edit" && self::text(&hunk["newText"]).contains(line)
            };
            if let Some(home) = self.homes.get(line).filter(|_| self.hunks.iter().any(is_proposed))
            {
                let is_overruled =
                    [line, header, home].iter().any(|line| self.overruled.contains(*line));
                assert!(
                    is_overruled || header == home,
                    "{line:?} has moved from {home:?} to {header:?}"
                );
            }
        }
    }
}

/// Tags each line with the number of its function in the text.
pub fn parse(text: &str) -> Vec<Line> {
    let lines: Vec<_> = text.lines().collect();
    let mut function = 0;
    let tag = |(at, line): (usize, &&str)| {
        let has_attribute = at > 0 && lines[at - 1] == "#[test]";
        let is_attribute =
            *line == "#[test]" && lines.get(at + 1).is_some_and(|next| is_header(next));
        function += usize::from(is_attribute || (is_header(line) && !has_attribute));
        Line { text: (*line).into(), function }
    };
    lines.iter().enumerate().map(tag).collect()
}

/// Such a line was written once, by one writer.
pub fn is_unique(line: &str) -> bool {
    line.contains('_')
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Ignores line endings and blank lines, which differ where several hunks end an open last line.
#[track_caller]
pub fn assert_same_lines(found: &Files, expected: &Files, problem: &str) {
    for name in found.keys().chain(expected.keys()) {
        let [found, expected] = [found, expected].map(|files| {
            Some(
                files
                    .get(name)?
                    .lines()
                    .filter(|line| !line.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n"),
            )
        });
        assert_eq!(found, expected, "{name}: {problem}");
    }
}

fn brief(hunk: &Value) -> String {
    let mark = if hunk["conflict"] == true { "!" } else { "" };
    let [id, kind, path] = ["id", "kind", "path"].map(|key| text(&hunk[key]));
    let line = &hunk["range"]["start"]["line"];
    format!("{id}{mark} {kind} {path}:{line} {}>{}", hunk["oldText"], hunk["newText"])
}
