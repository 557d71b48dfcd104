//! A node's data, such as a critic's findings, as Markdown for people.

use serde_json::Value;

use super::state::as_text;
use crate::text::{counted, one_line};

/// The fields that say where a finding is and how grave.
const FINDING: [&str; 4] = ["severity", "file", "line", "message"];

pub(super) fn markdown(value: &Value) -> String {
    match (inline(value), value) {
        (_, Value::String(text)) => text.clone(),
        (Some(text), _) => text,
        // A schema's top level must be an object, so a list comes wrapped in one.
        (None, Value::Object(fields))
            if fields.len() == 1
                && let Some(items) = fields.values().find(|own| own.get(0).is_some()) =>
        {
            markdown(items)
        }
        (None, _) => list(value, 0).trim_end().to_owned(),
    }
}

/// For a step's row. A node that decides something says why in `reason` or `summary`.
pub(super) fn summary(value: &Value) -> String {
    let Value::Object(fields) = value else { return markdown(value) };
    if let Some(Value::String(said)) = fields.get("reason").or(fields.get("summary")) {
        return said.clone();
    }
    let parts = fields.iter().map(|(key, field)| match (field, key.strip_suffix('s')) {
        (Value::Array(items), Some(noun)) => counted(items.len(), &words(noun)),
        _ => format!("{}: {}", words(key), markdown(field)),
    });
    parts.collect::<Vec<_>>().join(", ")
}

/// Why a condition does not hold, on one line: each item of a list, or else the first line, which
/// comes before any command's output.
pub(super) fn headline(reason: &str) -> String {
    let items = reason.lines().map(|line| line.trim_start().strip_prefix("- "));
    match items.collect::<Option<Vec<_>>>() {
        Some(items) => items.join(" · ").replace("**", ""),
        None => reason.trim_start().lines().next().unwrap_or_default().to_owned(),
    }
}

fn list(value: &Value, depth: usize) -> String {
    let margin = "  ".repeat(depth);
    let item = |label: String, value: &Value| match inline(value) {
        Some(text) => format!("{margin}- {label}: {text}\n"),
        None => format!("{margin}- {label}\n{}", list(value, depth + 1)),
    };
    match value {
        Value::Object(fields) => (fields.iter().filter(|(_, field)| !field.is_null()))
            .map(|(key, field)| item(format!("**{}**", words(key)), field))
            .collect(),
        Value::Array(items) => (1..)
            .zip(items)
            .map(|(number, own)| match inline(own).or_else(|| record(own)) {
                Some(text) => format!("{margin}- {text}\n"),
                None => item(format!("#{number}"), own),
            })
            .collect(),
        _ => String::new(),
    }
}

/// `None` if it needs lines of its own.
fn inline(value: &Value) -> Option<String> {
    match value {
        Value::Bool(truth) => Some(if *truth { "yes" } else { "no" }.into()),
        Value::Array(items) => items.is_empty().then(|| "none".into()),
        Value::Object(fields) => fields.is_empty().then(|| "none".into()),
        other => Some(literal(&as_text(other))),
    }
}

/// An item of a list whose fields all fit on one line.
fn record(value: &Value) -> Option<String> {
    let mut parts = Vec::new();
    let is_finding = value["message"].is_string();
    if is_finding {
        let [severity, file, line, message] = FINDING.map(|key| one_line(&as_text(&value[key])));
        let place = if line.is_empty() { file } else { format!("{file}:{line}") };
        let marked = [("**", severity), ("`", place), ("", literal(&message))].into_iter();
        let marked = marked.filter(|(_, text)| !text.is_empty());
        let marked: Vec<_> = marked.map(|(mark, text)| format!("{mark}{text}{mark}")).collect();
        parts.push(marked.join(" "));
    }
    for (key, field) in value.as_object()? {
        let text = inline(field)?;
        if !(text.is_empty() || is_finding && FINDING.contains(&key.as_str())) {
            parts.push(format!("{}: {text}", words(key)));
        }
    }
    Some(parts.join(" · "))
}

/// The text on one line. Words that Markdown would change, such as `__init__`, are marked as code.
pub(super) fn literal(text: &str) -> String {
    let mut is_in_code = false;
    let words = text.split_whitespace().map(|word| {
        let is_plain = !is_in_code && !word.contains('`');
        is_in_code ^= word.matches('`').count() % 2 == 1;
        let core = word.trim_end_matches(['.', ',', ';', ':']);
        let has_open_underscore = core.contains('_')
            && core.split('_').any(|part| {
                !part.starts_with(char::is_alphanumeric) || !part.ends_with(char::is_alphanumeric)
            });
        let has_mark = core.len() > 2 && core.contains(['*', '<', '~', '\\']);
        match is_plain && (has_mark || has_open_underscore) {
            true => format!("`{core}`{}", &word[core.len()..]),
            false => word.to_owned(),
        }
    });
    words.collect::<Vec<_>>().join(" ")
}

fn words(key: &str) -> String {
    key.replace('_', " ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn code_in_a_value_is_not_taken_for_markdown() {
        assert_eq!(
            literal("Not f(__name__); a*b*c, Vec<T>. But snake_case, a * b and `x __y__ z`"),
            "Not `f(__name__)`; `a*b*c`, `Vec<T>`. But snake_case, a * b and `x __y__ z`"
        );
    }

    #[test]
    fn data_reads_as_lists() {
        let critique = json!({ "passed": false, "findings": [
            { "severity": "major", "file": "a.py", "line": 3, "message": "Too\nvague" },
            { "message": "Slow", "how_to_fix": "Cache it" },
        ] });
        assert_eq!(
            markdown(&critique),
            "- **passed**: no\n- **findings**\n  - **major** `a.py:3` Too vague\n  - Slow · how to fix: Cache it"
        );
        assert_eq!(summary(&critique), "passed: no, 2 findings");
        assert_eq!(headline(&markdown(&json!({ "ok": false, "why": "X" }))), "ok: no · why: X");
        assert_eq!(headline("the check failed.\nF\n- 1\n+ 2"), "the check failed.");
        assert_eq!(
            markdown(&json!([{ "steps": [{ "file": "a", "symbol": null }], "tags": [] }])),
            "- #1\n  - **steps**\n    - file: a\n  - **tags**: none"
        );
    }
}
