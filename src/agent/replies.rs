//! Judging a reply: whether it can be used, and the JSON in it.

use std::ops::Range;

use serde_json::Value;

use super::Halt;
use crate::{
    model::{Finish, Reply, Turn},
    text::fence,
    tools::ToolSet,
};

pub(super) const CUT: &str = "was cut off at the token limit";

/// How models spell a call when their template fails them. A tool's name follows.
const CALL_MARKS: [&str; 7] = [
    "<tool_call>",
    "<function=",
    "<invoke name=",
    "<tool_use>",
    "[TOOL_CALLS]",
    "<|tool_call",
    "```tool_code",
];

pub(super) fn unless_refused(reply: Reply) -> Result<Reply, Halt> {
    if reply.finish == Finish::Refused {
        return Err(Halt::Failed(
            format!("the model refused. {}", reply.turn.text()).trim_end().to_owned(),
        ));
    }
    Ok(reply)
}

/// What is wrong with the reply, worded to follow it, and what the model should do.
pub(super) fn fault(
    turn: &Turn,
    finish: Finish,
    tools: &ToolSet,
    was_corrected: bool,
) -> Option<(&'static str, &'static str)> {
    let text = turn.text();
    match turn.calls().next() {
        _ if finish == Finish::Cut => Some((CUT, "Go on, in smaller steps.")),
        Some(_) => None,
        // The sign is not sure, so it is never a reason to fail.
        None if finish == Finish::LostCall && !was_corrected => Some((
            "seems to have had a tool call that cannot be read",
            "Call one of your tools by its exact name, with valid JSON, or else answer again.",
        )),
        None if text.trim().is_empty() => Some(("was empty", "Go on.")),
        None if text.trim_start().starts_with("<tool_response>") => {
            Some(("posed as a tool's result", "Call a tool, or answer in your own words."))
        }
        None => spells_a_call(&without_examples(&text, was_corrected), tools).then_some((
            "had a tool call as text",
            "Make it a real tool call. If it was only an example, put it in a code block, and end with a sentence.",
        )),
    }
}

/// Code among words is an example. So is a block that words follow, once the model has been told so.
fn without_examples(text: &str, was_corrected: bool) -> String {
    let has_words = |text: &str| text.contains(char::is_alphanumeric);
    let parts: Vec<_> = text.split("```").collect();
    let ends_in_words = parts.len() % 2 == 1 && parts.last().is_some_and(|last| has_words(last));
    let without_code = |line: &str| {
        let words: String = line.split('`').step_by(2).collect();
        if has_words(&words) { words } else { line.to_owned() }
    };
    let kept = parts.iter().enumerate().map(|(index, part)| match index % 2 {
        0 => part.split_inclusive('\n').map(without_code).collect(),
        _ if was_corrected && ends_in_words => String::new(),
        _ => format!("```{part}```"),
    });
    kept.collect()
}

fn spells_a_call(text: &str, tools: &ToolSet) -> bool {
    let is_tool = |name: &str| tools.find(name).is_ok();
    let names_tool = |text: &str| {
        text.split(|character: char| !character.is_alphanumeric() && character != '_')
            .take(24)
            .any(is_tool)
    };
    let is_marked = CALL_MARKS.iter().any(|mark| text.split(mark).skip(1).any(names_tool));
    let is_json = |value: &Value| {
        let value = value.get(0).unwrap_or(value);
        let call = value.get("function").unwrap_or(value);
        ["name", "tool"].iter().filter_map(|key| call[key].as_str()).any(is_tool)
            && ["arguments", "parameters", "args", "input"]
                .iter()
                .any(|key| call.get(key).is_some())
    };
    let is_written_out = |line: &str| {
        let name = line
            .split_once('(')
            .filter(|(name, _)| name.contains('_') && line.ends_with(')'))
            .map(|(name, _)| name);
        name.or(line.strip_prefix('<').and_then(|tag| Some(tag.split_once('>')?.0)))
            .is_some_and(is_tool)
    };
    // Code in a fence may well call a function of such a name.
    let mut prose = text.split("```").step_by(2).flat_map(str::lines);
    is_marked
        || json_in(text).is_some_and(|value| is_json(&value))
        || prose.any(|line| is_written_out(line.trim()))
}

/// The last fenced block that is JSON, else the longest object or list in the text.
pub(crate) fn json_in(text: &str) -> Option<Value> {
    let whole = |text: &str| serde_json::from_str(text).ok();
    whole(text)
        .or_else(|| fence::blocks(text).iter().rev().find_map(|block| whole(block)))
        .or_else(|| Some(longest_json(text)?.1))
}

/// What a reply says around its data.
pub(super) fn words_beside_json(text: &str) -> Option<String> {
    let (bytes, _) = longest_json(text)?;
    let rest = [&text[..bytes.start], &text[bytes.end..]].concat();
    let words: String = rest.split("```").step_by(2).collect();
    let has_more_data = longest_json(&words).is_some_and(|(_, value)| value.is_object());
    (words.contains(char::is_alphabetic) && !has_more_data).then(|| words.trim().to_owned())
}

fn longest_json(text: &str) -> Option<(Range<usize>, Value)> {
    const MAX_TRIES: usize = 50;
    let embedded = |(at, _)| {
        let mut values = serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>();
        values.next()?.ok().map(|value| (at..at + values.byte_offset(), value))
    };
    let found = text.match_indices(['{', '[']).take(MAX_TRIES).filter_map(embedded);
    found.max_by_key(|(bytes, _)| bytes.len())
}
