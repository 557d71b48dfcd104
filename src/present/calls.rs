//! A tool call in a few words: what it is doing, and then what came of it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::{
    host::{CallEnd, CallFacts, CallKind, CallResult, FileChange},
    text::{counted, ellipsize, one_line},
    tools,
};

const MAX_SUBJECT_CHARS: usize = 80;
/// Test runners sum up at the end.
const TALLY_LINES: usize = 30;

/// A verb as it goes, as it is done, and bare.
type Verb = [&'static str; 3];

const READ: Verb = ["Reading", "Read", "read"];
const EDIT: Verb = ["Editing", "Edited", "edit"];
const WRITE: Verb = ["Writing", "Wrote", "write"];
const RUN: Verb = ["Running", "Ran", "run"];
const CHECK: Verb = ["Checking", "Checked", "check"];
const UPDATE: Verb = ["Updating", "Updated", "update"];
const USE: Verb = ["Using", "Used", "use"];

static TALLY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b([1-9]\d*) (fail|pass)(?:ed|ing)\b|\b(fail|pass)(?:ures=| )([1-9]\d*)\)?$")
        .ok()
});

pub(super) fn title(CallFacts { name, arguments, result }: &CallFacts) -> String {
    let ([going, done, bare], subject) = phrase(name, arguments);
    let subject = ellipsize(&one_line(&subject), MAX_SUBJECT_CHARS);
    let title = match result {
        None => format!("{going} {subject}"),
        Some(CallResult { end: CallEnd::Cut, .. }) => {
            format!("Stopped {} {subject}", going.to_lowercase())
        }
        Some(CallResult { end: CallEnd::TimedOut, .. }) => format!("{done} {subject}: timed out"),
        Some(CallResult { end: CallEnd::Exited(code), output, .. }) => {
            let verdict = tally(output, *code == 0)
                .or_else(|| (*code != 0).then(|| format!("exit code {code}")))
                .map(|verdict| format!(": {verdict}"));
            format!("{done} {subject}{}", verdict.unwrap_or_default())
        }
        Some(CallResult { ok: false, .. }) => format!("Could not {bare} {subject}"),
        Some(CallResult { changes: [], .. }) => format!("{done} {subject}"),
        Some(CallResult { changes, .. }) => {
            let lead = match changes {
                _ if *name == "rename_symbol" => format!("{done} {subject}"),
                [only] if only.created => format!("Created {}", only.path),
                [only] => format!("Edited {}", only.path),
                several => format!("Edited {}", counted(several.len(), "file")),
            };
            format!("{lead} {}", counts(changes))
        }
    };
    title.trim_end().to_owned()
}

fn phrase(name: &str, arguments: &Value) -> (Verb, String) {
    let field = |key: &str| match &arguments[key] {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let after = |word: &str, key: &str| match field(key) {
        text if text.is_empty() => text,
        text => format!(" {word} {text}"),
    };
    let files = || match tools::paths_in(arguments).join(", ") {
        names if names.is_empty() => "a file".to_owned(),
        names => names,
    };
    match name {
        "read_file" => match arguments["offset"].as_u64().filter(|line| *line > 1) {
            Some(line) => (READ, format!("{}:{line}", files())),
            None => (READ, files()),
        },
        "edit_file" if arguments["preview_only"] == true => {
            (["Trying", "Tried", "try"], format!("an edit of {}", files()))
        }
        "edit_file" | "apply_patch" => (EDIT, files()),
        "write_file" => (WRITE, files()),
        "delete_file" => (["Deleting", "Deleted", "delete"], files()),
        "move_file" => (["Moving", "Moved", "move"], field("file_path") + &after("to", "to")),
        "rename_symbol" => {
            (["Renaming", "Renamed", "rename"], field("symbol") + &after("to", "new_name"))
        }
        "grep" => (
            ["Searching", "Searched", "search"],
            format!("for {}{}", field("pattern"), after("in", "path")),
        ),
        "find_files" => (
            ["Looking", "Looked", "look"],
            format!("for {}{}", field("pattern"), after("in", "path")),
        ),
        "lookup" => (["Looking up", "Looked up", "look up"], field("symbol")),
        "outline" => (READ, format!("the outline of {}", field("path"))),
        "diagnostics" => (CHECK, format!("for errors{}", after("in", "file_path"))),
        "bash_run" if arguments["background"] == true => {
            (["Starting", "Started", "start"], field("command"))
        }
        _ if CallKind::of(name) == CallKind::Command => (RUN, field("command")),
        "bash_log" => (READ, format!("the log of command {}", field("id"))),
        "bash_stop" => (["Ending", "Ended", "end"], format!("job {}", field("id"))),
        "write_todos" => (UPDATE, "the todos".into()),
        "ask_user" => (["Asking", "Asked", "ask"], "you".into()),
        "use_skill" => (USE, format!("the skill {}", field("name"))),
        "read_notes" => (READ, "the project's notes".into()),
        "write_notes" => (UPDATE, "the project's notes".into()),
        "web_fetch" => (["Fetching", "Fetched", "fetch"], field("url")),
        "delegate" => (
            ["Asking", "Asked", "get an answer from"],
            format!("{}: {}", field("agent"), field("task")),
        ),
        "exit_loop" => (["Ending", "Ended", "end"], "the loop".into()),
        "read_artifact" => (READ, field("name")),
        "write_artifact" => (WRITE, field("name")),
        "update_task" => (
            ["Marking", "Marked", "mark"],
            format!("task {}{}", field("id"), after("as", "status").replace('_', " ")),
        ),
        "check_coverage" => (CHECK, "which requirements are covered".into()),
        "compact" => (["Compacting", "Compacted", "compact"], "the conversation".into()),
        "playbook" => (UPDATE, "the playbook".into()),
        _ => match name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
            Some((server, tool)) => (USE, format!("{tool} from {server}")),
            None => (USE, name.to_owned()),
        },
    }
}

/// Such as `+3 −1`.
fn counts(changes: &[FileChange]) -> String {
    let added = changes.iter().map(|change| change.added).sum::<usize>();
    let removed = changes.iter().map(|change| change.removed).sum::<usize>();
    let parts = [('+', added), ('−', removed)].into_iter().filter(|(_, count)| *count > 0);
    parts.map(|(sign, count)| format!("{sign}{count}")).collect::<Vec<_>>().join(" ")
}

/// A test runner's count of what failed, or of what passed if the command did. With several counts
/// of passes, as from one suite after another, none stands for the whole.
fn tally(output: &str, has_passed: bool) -> Option<String> {
    let (pattern, wanted) = (TALLY.as_ref()?, if has_passed { "pass" } else { "fail" });
    let lines = output.lines().rev().take(if has_passed { usize::MAX } else { TALLY_LINES });
    let mut counts = lines.flat_map(|line| pattern.captures_iter(line)).filter_map(|found| {
        let (count, word) = (found.get(1).or(found.get(4))?, found.get(2).or(found.get(3))?);
        (word.as_str() == wanted).then_some(count.as_str())
    });
    let last = counts.next()?;
    (!has_passed || counts.next().is_none()).then(|| format!("{last} {wanted}ed"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_is_summed_up_by_its_tests_or_its_code() {
        for (output, code, expected) in [
            ("==== 2 failed, 3 passed in 0.1s ====\n", 1, ": 2 failed"),
            ("==== 3 passed in 0.1s ====\n", 0, ": 3 passed"),
            ("Test Suites: 1 failed, 1 total\nTests: 4 failed, 9 total\n", 1, ": 4 failed"),
            ("test result: FAILED. 7 passed; 1 failed; 0 ignored\n", 101, ": 1 failed"),
            ("test result: ok. 7 passed; 0 failed\ntest result: ok. 2 passed; 0 failed\n", 0, ""),
            ("Ran 3 tests\n\nFAILED (failures=2)\n", 1, ": 2 failed"),
            ("# pass 5\n# fail 1\n", 1, ": 1 failed"),
            ("1 passed\nSegmentation fault\n", 139, ": exit code 139"),
            ("hello\n", 0, ""),
        ] {
            let end = CallEnd::Exited(code);
            let result = Some(CallResult { ok: code == 0, end, output, changes: &[] });
            let arguments = &json!({ "command": "make\n  test" });
            let title = title(&CallFacts { name: "bash_run", arguments, result });
            assert_eq!(title, format!("Ran make test{expected}"));
        }
    }

    #[test]
    fn no_tool_is_called_by_its_own_name() {
        for tool in tools::docs::reference_json()["tools"].as_array().unwrap() {
            let name = tool["name"].as_str().unwrap();
            let title = title(&CallFacts { name, arguments: &json!({}), result: None });
            assert_ne!(title, format!("Using {name}"));
        }
    }
}
