//! Arguments of other agents' tools that differ from ours in more than their names.

use ignore::types::TypesBuilder;
use serde_json::{Map, Value};

pub(super) fn translate(tool: &str, fields: &mut Map<String, Value>) {
    let mut names: Vec<_> = fields.keys().cloned().collect();
    // A command is made text before its folder is put in front of it.
    names.sort_by_key(|name| name != "command");
    for name in names {
        if let Some(own) = in_own_terms(tool, &name, fields) {
            fields.shift_remove(&name);
            fields.extend(own.into_iter().map(|(name, value)| (name.to_owned(), value)));
        }
    }
}

fn in_own_terms(
    tool: &str,
    name: &str,
    fields: &Map<String, Value>,
) -> Option<Vec<(&'static str, Value)>> {
    let value = &fields[name];
    let words = || value.as_array()?.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
    let own = match (tool, name) {
        ("grep", "-n") => return Some(Vec::new()),
        ("grep", "output_mode") => match value.as_str()? {
            "content" => ("files_only", false.into()),
            "files_with_matches" => ("files_only", true.into()),
            _ => return None,
        },
        ("grep", "-A" | "-B") => {
            ("context", value.as_u64().max(fields.get("context").and_then(Value::as_u64))?.into())
        }
        ("grep", "glob") => ("glob", words()?.join(",").into()),
        ("grep", "type") if !fields.contains_key("glob") => {
            let kinds = TypesBuilder::new().add_defaults().definitions();
            ("glob", kinds.iter().find(|kind| value == kind.name())?.globs().join(",").into())
        }
        ("read_file", "view_range") => {
            let [first, last] = &value.as_array()?[..] else { return None };
            let end = last.as_u64().map(|_| ("end_line", last.clone()));
            return Some([("offset", first.clone())].into_iter().chain(end).collect());
        }
        ("bash_run", "command") => match words()?[..] {
            ["bash" | "sh", "-c" | "-lc", line] => ("command", line.into()),
            ref words => ("command", shlex::try_join(words.iter().copied()).ok()?.into()),
        },
        ("bash_run", "workdir" | "cwd") => {
            let (folder, line) =
                (shlex::try_quote(value.as_str()?).ok()?, fields.get("command")?.as_str()?);
            ("command", format!("cd {folder} || exit; {line}").into())
        }
        _ => return None,
    };
    Some(vec![own])
}
