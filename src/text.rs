//! Pure text algorithms: positions, line diffs, patches that follow the user's typing, and edit
//! matching. Nothing here does I/O.
//!
//! A line ends at LF, and a CR before it belongs to the terminator. Line ranges are zero-based and
//! half-open.

pub(crate) mod align;
mod blocks;
pub(crate) mod compare;
mod decode;
pub(crate) mod diff;
pub(crate) mod envelope;
pub(crate) mod excerpt;
pub(crate) mod fence;
mod indent;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod matching;
pub(crate) mod notebook;
pub(crate) mod pairing;
pub(crate) mod patch;
pub(crate) mod placeholder;
pub(crate) mod position;
pub(crate) mod repetition;
pub(crate) mod splice;
pub(crate) mod step;
#[cfg(test)]
pub(crate) mod strategies;
pub(crate) mod words;

pub(crate) use self::decode::{decode, decode_as};

/// Cuts `text` to `max` characters, marking a cut with an ellipsis.
pub(crate) fn ellipsize(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `1 file`, `2 files`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let suffix = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{count} {noun}{suffix}")
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn nearest_word<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(word, candidate), candidate))
        .filter(|(similarity, _)| *similarity > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Cuts `text` to `max_bytes`, marking a cut with an ellipsis.
pub(crate) fn clip(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(max_bytes)])
    }
}

/// How soon something is, such as "in 2 s".
pub(crate) fn when(delay_ms: u64) -> String {
    if delay_ms == 0 { "now".into() } else { format!("in {} s", delay_ms.div_ceil(1_000)) }
}

/// With each run of white space as one space.
pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
