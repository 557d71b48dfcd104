//! The YAML between `---` lines at the top of a Markdown file.

use std::collections::BTreeMap;

use yaml_rust2::parser::{Event, Parser};

use crate::text::{lines, one_line};

/// The keys with their values, each as one line, and the rest of the text. Both may be empty.
pub(super) fn split(text: &str) -> (BTreeMap<String, String>, &str) {
    let text = text.trim_start();
    let inside = text
        .strip_prefix("---")
        .filter(|rest| rest.trim_start_matches([' ', '\t']).starts_with('\n'));
    let Some((head, body)) = inside.and_then(|rest| rest.split_once("\n---")) else {
        return (BTreeMap::new(), text);
    };
    // Other agents take values that are not YAML, such as Cursor's `globs: *.ts`. So each key is read
    // by itself, and such a value stands as it is written.
    let head: Vec<_> = lines::split(head).collect();
    let starts_entry = |line: &str| {
        line.starts_with(|first: char| first.is_alphanumeric() || "\"'_".contains(first))
            && line.contains(':')
    };
    let fields = head
        .chunk_by(|_, next| !starts_entry(next))
        .filter(|entry| starts_entry(entry[0]))
        .filter_map(|entry| {
            let entry = entry.concat();
            let as_written =
                || entry.split_once(':').map(|(key, value)| (key.to_owned(), value.to_owned()));
            let (key, value) = parse(&entry).or_else(as_written)?;
            Some((key.trim().to_lowercase(), one_line(&value)))
                .filter(|(_, value)| !value.is_empty())
        });
    (fields.collect(), body.trim_start_matches('-').trim())
}

/// A list's items are joined with commas. Reading events means that no alias is ever expanded.
fn parse(entry: &str) -> Option<(String, String)> {
    let (mut parser, mut scalars) = (Parser::new_from_str(entry), Vec::new());
    loop {
        match parser.next_token().ok()?.0 {
            Event::Scalar(text, ..) => scalars.push(text),
            Event::StreamEnd => break,
            _ => {}
        }
    }
    let (key, values) = scalars.split_first().filter(|(_, values)| !values.is_empty())?;
    Some((key.clone(), values.join(",")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_read_as_yaml_or_else_as_written() {
        let text = "---\n# note: no key\nname: 'it''s' # a comment\nDescription: >+\n  Two\n  lines\nescaped: \"a\\tb \\\"c\\\"\"\n\
                    paths:\n- a/**\n- \"*.py\"\nglobs: *.ts, *.tsx\nhint: Fix: [it] [now]\nempty:\n---\nBody\n";
        let (fields, body) = super::split(text);
        let fields: Vec<_> = fields.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let expected = [
            "description=Two lines",
            "escaped=a b \"c\"",
            "globs=*.ts, *.tsx",
            "hint=Fix: [it] [now]",
            "name=it's",
            "paths=a/**,*.py",
        ];
        assert_eq!((fields, body), (expected.map(String::from).into(), "Body"));
    }
}
