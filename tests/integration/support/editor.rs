//! A fake editor, with the habits of the real ones.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    ops::Range,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Project, Server};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// Counts UTF-16, and reports an edit after answering it.
    VsCode,
    /// Counts UTF-8, and calls a stale edit applied though it skips it.
    Neovim,
    /// Reports an edit before answering it, and keeps a deleted file's buffer open.
    Helix,
    /// Counts UTF-32, and has no file operations.
    Eglot,
}

/// What the editor does with `workspace/applyEdit`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Apply,
    /// Applies it to buffers that the server is not attached to.
    ApplyUnreported,
    Refuse,
    Lie,
    /// Leaves it for the test to pass to [`Editor::apply`].
    Later,
}

pub struct Editor<'a> {
    pub server: Server,
    pub answer: Answer,
    /// Presses the first button of a message.
    pub agrees: bool,
    pub capabilities: Value,
    project: &'a Project,
    kind: Kind,
    buffers: HashMap<PathBuf, Buffer>,
    log: Vec<Value>,
    /// The messages that a wait has already returned.
    taken: Vec<usize>,
    next_id: u64,
}

struct Buffer {
    uri: String,
    text: String,
    version: i64,
    is_reported: bool,
    /// What would take back each change, and each undo.
    undo: Vec<Replacements>,
    redo: Vec<Replacements>,
}

/// Sorted ranges of bytes, with their new texts.
type Replacements = Vec<(Range<usize>, String)>;

impl Kind {
    pub const ALL: [Self; 4] = [Self::VsCode, Self::Neovim, Self::Helix, Self::Eglot];

    fn initialize_params(self) -> Value {
        let operations = ["create", "rename", "delete"];
        let (name, encoding, edit) = match self {
            Self::VsCode => (
                "code-server",
                "utf-16",
                json!({ "documentChanges": true, "resourceOperations": operations }),
            ),
            Self::Neovim => ("Neovim", "utf-8", json!({ "resourceOperations": operations })),
            Self::Helix => (
                "helix",
                "utf-8",
                json!({ "documentChanges": true, "resourceOperations": operations }),
            ),
            Self::Eglot => ("Eglot", "utf-32", json!({ "documentChanges": true })),
        };
        let capabilities = json!({
            "general": { "positionEncodings": [encoding] },
            "window": { "workDoneProgress": true },
            "workspace": { "applyEdit": true, "workspaceEdit": edit },
            "textDocument": { "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } } },
        });
        json!({ "clientInfo": { "name": name }, "capabilities": capabilities, "initializationOptions": { "eventToken": "events" } })
    }

    fn width(self, character: char) -> usize {
        match self {
            Self::VsCode => character.len_utf16(),
            Self::Neovim | Self::Helix => character.len_utf8(),
            Self::Eglot => 1,
        }
    }

    pub fn offset(self, text: &str, position: &Value) -> usize {
        let number = |key: &str| position[key].as_u64().unwrap() as usize;
        let start: usize = text.split_inclusive('\n').take(number("line")).map(str::len).sum();
        let mut column = 0;
        let before =
            text[start..].lines().next().unwrap_or_default().chars().take_while(|character| {
                column += self.width(*character);
                column <= number("character")
            });
        start + before.map(char::len_utf8).sum::<usize>()
    }

    fn position(self, text: &str, offset: usize) -> Value {
        let column: usize =
            text[..offset].rsplit('\n').next().unwrap().chars().map(|char| self.width(char)).sum();
        json!({ "line": text[..offset].matches('\n').count(), "character": column })
    }
}

impl<'a> Editor<'a> {
    pub fn start(project: &'a Project) -> Self {
        Self::start_as(project, Kind::VsCode, |_| {})
    }

    /// With no plugin, and so no event token.
    pub fn start_plain(project: &'a Project) -> Self {
        Self::start_as(project, Kind::Helix, |params| params["initializationOptions"] = json!({}))
    }

    pub fn start_as(project: &'a Project, kind: Kind, adjust: impl FnOnce(&mut Value)) -> Self {
        let mut editor = Self {
            server: Server::start(project.pairls()),
            answer: Answer::Apply,
            agrees: false,
            capabilities: Value::Null,
            project,
            kind,
            buffers: HashMap::new(),
            log: Vec::new(),
            taken: Vec::new(),
            next_id: 0,
        };
        let mut params = kind.initialize_params();
        params["workspaceFolders"] = json!([{ "name": "project", "uri": project.uri("") }]);
        adjust(&mut params);
        editor.capabilities = editor.request("initialize", params).unwrap()["capabilities"].take();
        editor.notify("initialized", json!({}));
        editor
    }

    /// Kills the server, and starts another that is told of every buffer.
    pub fn restart(&mut self) {
        self.server.kill();
        let buffers = std::mem::take(&mut self.buffers);
        *self = Self::start_as(self.project, self.kind, |_| {});
        self.buffers = buffers;
        let uris: Vec<_> = self.buffers.values().map(|buffer| buffer.uri.clone()).collect();
        uris.iter().for_each(|uri| self.open_uri(uri));
    }

    /// Drops the messages so far.
    pub fn forget(&mut self) {
        (self.log, self.taken) = Default::default();
    }

    /// Waits for all that the server has queued, and forgets it. Returns what the user was shown.
    pub fn drain(&mut self) -> Vec<String> {
        self.command("playbook", json!({}));
        self.wait(|message| {
            message["params"]["uri"].as_str().is_some_and(|uri| uri.contains("playbook"))
        });
        let shown =
            [self.seen("window/showMessage"), self.seen("window/showMessageRequest")].concat();
        self.forget();
        shown.iter().map(|params| params["message"].as_str().unwrap().to_owned()).collect()
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.server.send(json!({ "method": method, "params": params }));
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.next_id += 1;
        let id = self.next_id;
        self.server.send(json!({ "id": id, "method": method, "params": params }));
        let mut response = self.wait(|message| message["id"] == id && message["method"].is_null());
        if response["error"].is_null() {
            Ok(response["result"].take())
        } else {
            Err(response["error"].take())
        }
    }

    #[track_caller]
    pub fn try_command(&mut self, name: &str, argument: Value) -> Result<Value, Value> {
        self.request(
            "workspace/executeCommand",
            json!({ "command": format!("pairls.{name}"), "arguments": [argument] }),
        )
    }

    #[track_caller]
    pub fn command(&mut self, name: &str, argument: Value) -> Value {
        self.try_command(name, argument).unwrap()
    }

    /// The first matching message, past or future, that no wait has returned yet.
    #[track_caller]
    pub fn wait(&mut self, matches: impl Fn(&Value) -> bool) -> Value {
        for index in 0.. {
            if index == self.log.len() {
                let message = self.server.receive();
                self.react(&message);
                self.log.push(message);
            }
            if matches(&self.log[index]) && !self.taken.contains(&index) {
                self.taken.push(index);
                break;
            }
        }
        self.log[*self.taken.last().unwrap()].clone()
    }

    #[track_caller]
    pub fn wait_event(&mut self, kind: &str) -> Value {
        self.wait(|message| {
            message["params"]["token"] == "events" && message["params"]["value"]["type"] == kind
        })["params"]["value"]
            .take()
    }

    #[track_caller]
    pub fn wait_message(&mut self, part: &str) -> String {
        let text =
            |message: &Value| message["params"]["message"].as_str().unwrap_or_default().to_owned();
        text(&self.wait(|message| {
            message["method"] == "window/showMessage" && text(message).contains(part)
        }))
    }

    /// Waits for a document to be shown, and returns its text.
    #[track_caller]
    pub fn wait_page(&mut self) -> String {
        fs::read_to_string(path_of(
            &self.wait(|message| message["method"] == "window/showDocument")["params"]["uri"],
        ))
        .unwrap()
    }

    /// The params of every message so far with this method.
    pub fn seen(&self, method: &str) -> Vec<Value> {
        self.log
            .iter()
            .filter(|message| message["method"] == method)
            .map(|message| message["params"].clone())
            .collect()
    }

    pub fn events(&self) -> Vec<Value> {
        let progress = self.seen("$/progress").into_iter();
        progress
            .filter(|params| params["token"] == "events")
            .map(|mut params| params["value"].take())
            .collect()
    }

    #[track_caller]
    pub fn status(&mut self) -> Value {
        self.command("status", json!({}))
    }

    #[track_caller]
    pub fn hunks(&mut self) -> Vec<Value> {
        serde_json::from_value(self.status()["hunks"].take()).unwrap()
    }

    /// Waits for a run to end, and returns the status.
    #[track_caller]
    pub fn finish(&mut self) -> Value {
        self.wait_event("run-end");
        self.status()
    }

    #[track_caller]
    pub fn run(&mut self, argument: Value) -> Value {
        self.command("run", argument);
        self.finish()
    }

    /// Has the model make these calls in the latest conversation, and returns their results.
    #[track_caller]
    pub fn call(&mut self, calls: impl IntoIterator<Item = (&'static str, Value)>) -> Vec<String> {
        let count = self.begin_calls(calls);
        self.finish_calls(count)
    }

    #[track_caller]
    pub fn begin_calls(&mut self, calls: impl IntoIterator<Item = (&'static str, Value)>) -> usize {
        let calls: Vec<_> = calls.into_iter().collect();
        self.project.model.will_call(calls.clone());
        let conversation = self.status()["conversation"].take();
        self.command("run", json!({ "prompt": "go", "conversation": conversation }));
        calls.len()
    }

    #[track_caller]
    pub fn finish_calls(&mut self, count: usize) -> Vec<String> {
        let status = self.finish();
        assert_eq!(status["state"], "done", "{}", status["reason"]);
        let mut results = self.project.model.heard("tool");
        results.split_off(results.len() - count)
    }

    /// Waits for a question, answers it, and returns it.
    #[track_caller]
    pub fn answer_question(&mut self, choice: &str, text: Option<&str>) -> Value {
        let question = self.wait_question();
        self.command(
            "answer",
            json!({ "choice": choice, "text": text, "question": question["id"] }),
        );
        question
    }

    #[track_caller]
    pub fn accept(&mut self, argument: Value) -> String {
        self.command("accept", argument);
        self.wait_message("Accepted")
    }

    #[track_caller]
    pub fn undo(&mut self) {
        self.command("undo", json!({}));
        self.wait_message("Undid");
    }

    #[track_caller]
    pub fn actions(&mut self, name: &str, range: Value, context: Value) -> Vec<Value> {
        let params = json!({ "textDocument": { "uri": self.project.uri(name) }, "range": range, "context": context });
        serde_json::from_value(self.request("textDocument/codeAction", params).unwrap()).unwrap()
    }

    pub fn open(&mut self, name: &str) {
        self.open_uri(&self.project.uri(name));
    }

    pub fn open_uri(&mut self, uri: &str) {
        self.load(uri, true);
    }

    fn load(&mut self, uri: &str, is_reported: bool) {
        let path = path_of(&json!(uri));
        let text =
            self.buffers.remove(&path).map_or_else(|| text_on_disk(&path), |hidden| hidden.text);
        let version = i64::from(self.kind == Kind::VsCode);
        if is_reported {
            self.notify("textDocument/didOpen", json!({ "textDocument": { "uri": uri, "languageId": "text", "version": version, "text": text } }));
        }
        let (uri, undo, redo) = (uri.to_owned(), Vec::new(), Vec::new());
        self.buffers.insert(path, Buffer { uri, text, version, is_reported, undo, redo });
    }

    /// Opens it, unless the server knows of its buffer.
    pub fn show(&mut self, name: &str) {
        if !self.is_reported(name) {
            self.open(name);
        }
    }

    pub fn is_reported(&self, name: &str) -> bool {
        self.buffers.get(&self.project.path(name)).is_some_and(|buffer| buffer.is_reported)
    }

    /// Every buffer's text, by its name.
    pub fn texts(&self) -> BTreeMap<String, String> {
        let name = |path: &PathBuf| {
            path.strip_prefix(&self.project.root).unwrap().to_str().unwrap().to_owned()
        };
        self.buffers.iter().map(|(path, buffer)| (name(path), buffer.text.clone())).collect()
    }

    pub fn text(&self, name: &str) -> &str {
        &self.buffers[&self.project.path(name)].text
    }

    /// Replaces the first `old` in a buffer.
    #[track_caller]
    pub fn type_over(&mut self, name: &str, old: &str, new: &str) {
        let start = self.text(name).find(old).unwrap();
        self.replace(name, start..start + old.len(), new);
    }

    pub fn replace(&mut self, name: &str, bytes: Range<usize>, new: &str) {
        let change = self.change(&self.project.path(name), vec![(bytes, new.to_owned())]);
        self.server.send(change);
    }

    pub fn reload(&mut self, name: &str) {
        self.replace(name, 0..self.text(name).len(), &text_on_disk(&self.project.path(name)));
    }

    /// The editor's own undo, or its redo. Says whether there was anything to take back.
    pub fn travel(&mut self, name: &str, is_back: bool) -> bool {
        let path = self.project.path(name);
        let buffer = self.buffers.get_mut(&path).unwrap();
        let Some(edits) = if is_back { &mut buffer.undo } else { &mut buffer.redo }.pop() else {
            return false;
        };
        let mut redo = std::mem::take(&mut buffer.redo);
        let change = self.change(&path, edits);
        self.server.send(change);
        let buffer = self.buffers.get_mut(&path).unwrap();
        redo.extend(buffer.undo.pop_if(|_| is_back));
        buffer.redo = redo;
        true
    }

    /// Renames a file in the explorer. Its buffer goes with it.
    pub fn rename(&mut self, name: &str, to: &str) {
        let [old_uri, new_uri] = [name, to].map(|name| self.project.uri(name));
        self.move_file(&self.project.path(name), &new_uri);
        let files = json!([{ "oldUri": old_uri, "newUri": new_uri }]);
        self.notify("workspace/didRenameFiles", json!({ "files": files }));
    }

    fn move_file(&mut self, from: &PathBuf, uri: &str) {
        let to = path_of(&json!(uri));
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::rename(from, &to).unwrap();
        if let Some(buffer) = self.buffers.remove(from) {
            self.close(from.to_str().unwrap());
            self.buffers.insert(to, buffer);
            self.open_uri(uri);
        }
    }

    pub fn save(&mut self, name: &str) {
        let had_bom = fs::read(self.project.path(name))
            .is_ok_and(|bytes| bytes.starts_with("\u{feff}".as_bytes()));
        self.project
            .write(name, format!("{}{}", if had_bom { "\u{feff}" } else { "" }, self.text(name)));
        self.notify(
            "textDocument/didSave",
            json!({ "textDocument": { "uri": self.project.uri(name) } }),
        );
    }

    /// Accepts every hunk, and saves every buffer.
    #[track_caller]
    pub fn accept_and_save(&mut self) {
        self.accept(json!({}));
        self.texts().keys().for_each(|name| self.save(name));
    }

    pub fn close(&mut self, name: &str) {
        self.buffers.remove(&self.project.path(name));
        self.notify(
            "textDocument/didClose",
            json!({ "textDocument": { "uri": self.project.uri(name) } }),
        );
    }

    /// Makes sorted replacements, and returns their `didChange`.
    fn change(&mut self, path: &PathBuf, edits: Replacements) -> Value {
        let buffer = self.buffers.get_mut(path).unwrap();
        let (mut added, mut removed) = (0, 0);
        let inverse = edits.iter().map(|(bytes, text)| {
            let start = bytes.start + added - removed;
            (added, removed) = (added + text.len(), removed + bytes.len());
            (start..start + text.len(), buffer.text[bytes.clone()].to_owned())
        });
        buffer.undo.push(inverse.collect());
        buffer.redo.clear();
        buffer.version += if self.kind == Kind::Neovim { 3 } else { 1 };
        let changes = edits.into_iter().rev().map(|(bytes, text)| {
            let [start, end] =
                [bytes.start, bytes.end].map(|offset| self.kind.position(&buffer.text, offset));
            buffer.text.replace_range(bytes, &text);
            json!({ "range": { "start": start, "end": end }, "text": text })
        });
        let changes: Value = changes.collect();
        let params = json!({ "textDocument": { "uri": buffer.uri, "version": buffer.version }, "contentChanges": changes });
        json!({ "method": "textDocument/didChange", "params": params })
    }

    fn react(&mut self, message: &Value) {
        let result = match (message["method"].as_str(), self.answer) {
            (Some("workspace/applyEdit"), Answer::Apply | Answer::ApplyUnreported) => {
                return self.apply(message);
            }
            (Some("workspace/applyEdit"), Answer::Refuse) => {
                json!({ "applied": false, "failureReason": "read-only" })
            }
            (Some("workspace/applyEdit"), Answer::Lie) => json!({ "applied": true }),
            (Some("window/workDoneProgress/create"), _) => Value::Null,
            (Some("pairls/save"), _) => {
                for uri in message["params"]["uris"].as_array().unwrap() {
                    self.save(path_of(uri).to_str().unwrap());
                }
                Value::Null
            }
            (Some("window/showDocument"), _) => json!({ "success": true }),
            (Some("window/showMessageRequest"), _) if self.agrees => {
                message["params"]["actions"][0].clone()
            }
            (Some("window/showMessageRequest"), _) => Value::Null,
            _ => return,
        };
        self.server.send(json!({ "id": message["id"], "result": result }));
    }

    /// Like the real editors, it overwrites and deletes without a check.
    pub fn apply(&mut self, request: &Value) {
        let (mut reports, mut applied) = (Vec::new(), true);
        for step in request["params"]["edit"]["documentChanges"].as_array().unwrap() {
            assert!(step["kind"].is_null() || self.kind != Kind::Eglot);
            match step["kind"].as_str() {
                Some("create") => self.project.write(path_of(&step["uri"]).to_str().unwrap(), ""),
                Some("delete") => {
                    fs::remove_file(path_of(&step["uri"])).unwrap();
                    if self.kind != Kind::Helix && self.buffers.contains_key(&path_of(&step["uri"]))
                    {
                        self.close(path_of(&step["uri"]).to_str().unwrap());
                    }
                }
                Some(_) => {
                    reports.drain(..).for_each(|report| self.server.send(report));
                    self.move_file(&path_of(&step["oldUri"]), step["newUri"].as_str().unwrap())
                }
                None => match self.edit_text(step) {
                    Some(report) => reports.extend(report),
                    None => applied = self.kind == Kind::Neovim,
                },
            }
        }
        let at = if self.kind == Kind::Helix { reports.len() } else { 0 };
        reports.insert(at, json!({ "id": request["id"], "result": { "applied": applied } }));
        reports.into_iter().for_each(|message| self.server.send(message));
    }

    /// `None` if the edit is stale, and otherwise the `didChange` if there is to be one.
    fn edit_text(&mut self, step: &Value) -> Option<Option<Value>> {
        let (uri, version) =
            (&step["textDocument"]["uri"], step["textDocument"]["version"].as_i64());
        let path = path_of(uri);
        if !self.buffers.contains_key(&path) {
            self.load(uri.as_str().unwrap(), self.answer != Answer::ApplyUnreported);
        }
        let buffer = &self.buffers[&path];
        let is_stale = version.is_some_and(|version| match self.kind {
            Kind::Neovim => version > 0 && version < buffer.version,
            _ => version != buffer.version,
        });
        let edits = step["edits"].as_array().unwrap().iter().map(|edit| {
            let [start, end] =
                ["start", "end"].map(|side| self.kind.offset(&buffer.text, &edit["range"][side]));
            (start..end, edit["newText"].as_str().unwrap().to_owned())
        });
        let (edits, is_reported) = (edits.collect(), buffer.is_reported);
        (!is_stale).then(|| Some(self.change(&path, edits)).filter(|_| is_reported))
    }
}

fn path_of(uri: &Value) -> PathBuf {
    url::Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap()
}

fn text_on_disk(path: &PathBuf) -> String {
    fs::read_to_string(path).unwrap_or_default().trim_start_matches('\u{feff}').to_owned()
}
