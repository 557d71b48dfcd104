//! What is true in an episode, kept apart from the server, and the checks that always hold.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Editor, Kind, Project};

/// Texts by file name.
pub type Files = BTreeMap<String, String>;

pub struct World<'a> {
    pub project: &'a Project,
    pub editor: Editor<'a>,
    pub kind: Kind,
    pub random: fastrand::Rng,
    pub story: Vec<String>,
    /// As of the last check.
    pub hunks: Vec<Value>,
    /// Buffers that matched the disk until it changed.
    pub outdated: BTreeSet<String>,
    /// The lines that the agent or the user has set out to remove.
    doomed: BTreeSet<String>,
    /// The lines on either side of a conflict, at any time.
    pub contested: BTreeSet<String>,
    lines: BTreeSet<String>,
    count: usize,
    /// The disk and the buffers, as the user and their accepts have left them.
    expected: (Files, Files),
}

impl<'a> World<'a> {
    pub fn new(project: &'a Project, kind: Kind, seed: u64) -> Self {
        let mut world = Self {
            editor: Editor::start_as(project, kind, |_| {}),
            random: fastrand::Rng::with_seed(seed),
            project,
            kind,
            story: Vec::new(),
            hunks: Vec::new(),
            outdated: BTreeSet::new(),
            doomed: BTreeSet::new(),
            contested: BTreeSet::new(),
            lines: BTreeSet::new(),
            count: 0,
            expected: Default::default(),
        };
        // Neovim's buffers always end in a newline.
        let last = if kind == Kind::Neovim { "\n" } else { "" };
        for (bom, ending, last) in
            [("", "\n", "\n"), ("\u{feff}", "\r\n", "\r\n"), ("", "\n", last)]
        {
            let lines: Vec<_> = (0..8).map(|_| world.line("old")).collect();
            project.write(&world.name(), format!("{bom}{}{last}", lines.join(ending)));
        }
        world.agree();
        project.model.script([crate::support::Reply::text("Ready.")]);
        world.editor.run(json!({ "prompt": "Begin" }));
        world
    }

    pub fn note(&mut self, what: String) {
        self.story.push(what);
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        self.random.choice(items).cloned()
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    pub fn pick_file(&mut self, files: &Files) -> Option<(String, String)> {
        let files: Vec<_> = files.iter().filter(|(_, text)| !text.is_empty()).collect();
        self.random.choice(files).map(|(name, text)| (name.clone(), text.clone()))
    }

    pub fn line(&mut self, author: &str) -> String {
        self.count += 1;
        let line = format!("{author}{}{};", self.count, ["", "é", "😀"][self.count % 3]);
        self.lines.insert(line.clone());
        line
    }

    pub fn doom(&mut self, old: &str, new: &str) {
        self.doomed.extend(old.lines().filter(|line| !new.contains(line)).map(String::from));
    }

    pub fn name(&mut self) -> String {
        self.count += 1;
        format!("{}f{}.txt", ["", "", "sub é/"][self.count % 3], self.count)
    }

    /// Replaces up to two neighbouring lines by up to two new ones. Returns the old and new lines.
    pub fn change_in(&mut self, text: &str, author: &str) -> (String, String) {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let start = self.random.usize(..lines.len());
        let old = &lines[start..lines.len().min(start + self.random.usize(1..=2))];
        let mut new: Vec<_> = old.iter().flat_map(|line| line.lines()).map(String::from).collect();
        match self.random.usize(..4) {
            0 if lines.len() > 4 && start + old.len() < lines.len() => {
                return (old.concat(), String::new());
            }
            1 => new = (0..self.random.usize(1..=2)).map(|_| self.line(author)).collect(),
            _ => new.insert(self.random.usize(..=new.len()), self.line(author)),
        }
        let (old, ending) = (old.concat(), if text.contains('\r') { "\r\n" } else { "\n" });
        let new = new.join(ending) + if old.ends_with('\n') { ending } else { "" };
        (old, new)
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
            file.replace_range(bytes, text(&hunk["newText"]));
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

    fn bytes(&self, text: &str, hunk: &Value) -> std::ops::Range<usize> {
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
        self.note(format!("  files {files:?}\n  hunks {}", hunks.join(", ")));
        assert_eq!((self.disk(), self.editor.texts()), self.expected, "nobody accepted this");
        for (name, text) in &files {
            let distinct: BTreeSet<_> = text.lines().map(String::from).collect();
            assert!(distinct.is_subset(&self.lines), "{name} has a line that nobody wrote");
            assert_eq!(distinct.len(), text.lines().count(), "{name} has a line twice");
            let crlf = text.matches("\r\n").count();
            assert!(crlf == 0 || crlf == text.matches('\n').count(), "{name} has mixed endings");
        }
        for hunk in &self.hunks {
            let (old, new) = (text(&hunk["oldText"]), text(&hunk["newText"]));
            if hunk["conflict"] == true {
                self.contested.extend(new.lines().chain(old.lines()).map(String::from));
                continue;
            }
            if hunk["kind"] == "edit" {
                let file = &files[text(&hunk["path"])];
                assert_eq!(&file[self.bytes(file, hunk)], old, "{hunk} is out of place");
            }
            for line in old.lines().filter(|line| !new.contains(line)) {
                assert!(self.doomed.contains(line), "{hunk} would take the user's {line}");
            }
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Ignores line endings, and so the blank line between two hunks that end an open line.
#[track_caller]
pub fn assert_same_lines(found: &Files, expected: &Files, problem: &str) {
    for name in found.keys().chain(expected.keys()) {
        let [found, expected] = [found, expected]
            .map(|files| Some(files.get(name)?.split_whitespace().collect::<Vec<_>>().join(" ")));
        assert_eq!(found, expected, "{name}: {problem}");
    }
}

fn brief(hunk: &Value) -> String {
    let mark = if hunk["conflict"] == true { "!" } else { "" };
    let [id, kind, path] = ["id", "kind", "path"].map(|key| text(&hunk[key]));
    let line = &hunk["range"]["start"]["line"];
    format!("{id}{mark} {kind} {path}:{line} {}>{}", hunk["oldText"], hunk["newText"])
}
