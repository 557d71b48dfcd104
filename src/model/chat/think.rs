//! Splitting `<think>…</think>` off a reply's text. The tags may span chunks.

use crate::host::Block;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub(super) struct ThinkTags {
    /// `None` until it is known whether the reply opens with the tag. A later one is just text.
    block: Option<Block>,
    held: String,
}

impl ThinkTags {
    pub(super) fn feed(&mut self, content: &str, mut emit: impl FnMut(Block, &str)) {
        self.held.push_str(content);
        if self.block.is_none() {
            if let Some(rest) = self.held.trim_start().strip_prefix(OPEN) {
                (self.block, self.held) = (Some(Block::Reasoning), rest.to_owned());
            } else if OPEN.starts_with(self.held.trim_start()) {
                return;
            } else {
                self.block = Some(Block::Text);
            }
        }
        if self.block == Some(Block::Reasoning) {
            let Some((reasoning, rest)) = self.held.split_once(CLOSE) else {
                let partial =
                    (1..CLOSE.len()).rev().find(|length| self.held.ends_with(&CLOSE[..*length]));
                let certain = self.held.len() - partial.unwrap_or(0);
                return emit(Block::Reasoning, self.held.drain(..certain).as_str());
            };
            emit(Block::Reasoning, reasoning);
            (self.block, self.held) = (Some(Block::Text), rest.to_owned());
        }
        emit(Block::Text, &std::mem::take(&mut self.held));
    }

    pub(super) fn finish(self) -> (Block, String) {
        (self.block.unwrap_or(Block::Text), self.held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(reply: &str, reasoning: &str, text: &str) {
        for size in 1..=reply.len() {
            let (mut tags, mut found) = (ThinkTags::default(), [String::new(), String::new()]);
            let mut emit =
                |block, content: &str| found[usize::from(block == Block::Text)].push_str(content);
            for chunk in reply.as_bytes().chunks(size) {
                tags.feed(str::from_utf8(chunk).unwrap(), &mut emit);
            }
            let (block, rest) = tags.finish();
            emit(block, &rest);
            assert_eq!(found, [reasoning, text]);
        }
    }

    #[test]
    fn only_a_leading_tag_starts_reasoning() {
        check("\n<think>a </b</think>c", "a </b", "c");
        check("<think>never closed</thi", "never closed</thi", "");
        check("see <think>x</think>", "", "see <think>x</think>");
        check("<thin", "", "<thin");
    }
}
