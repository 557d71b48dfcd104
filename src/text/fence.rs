//! Markdown code fences: putting text in one, taking it out, and fitting it into a file.

use super::{indent::IndentMap, lines};

/// Wraps `code` in a fence that nothing inside it can close.
pub(crate) fn wrap(code: &str, language: &str) -> String {
    let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    format!("{fence}{language}\n{}\n{fence}", lines::content(code))
}

/// The contents of the closed fenced blocks of `reply`, in order.
pub(crate) fn blocks(reply: &str) -> Vec<String> {
    split(reply).0
}

/// What `reply` says outside its fenced blocks. Empty if it has none, as it may then be bare code.
pub(crate) fn prose(reply: &str) -> String {
    let (blocks, prose) = split(reply);
    if blocks.is_empty() { String::new() } else { prose }
}

fn split(reply: &str) -> (Vec<String>, String) {
    let (mut blocks, mut prose) = (Vec::new(), String::new());
    let mut reply_lines = lines::split(reply);
    while let Some(line) = reply_lines.next() {
        let Some((fence, _)) = marker(line) else {
            prose.push_str(line);
            continue;
        };
        let margin = lines::indentation(line);
        let (mut block, mut nested) = (String::new(), 0);
        for line in reply_lines.by_ref() {
            // Models nest fences of equal length, as in a doc comment's example.
            if let Some((inner, info)) = marker(line)
                && inner.starts_with(fence)
                && lines::indentation(line).len() < margin.len() + 4
            {
                if !info.is_empty() {
                    nested += 1;
                } else if nested > 0 {
                    nested -= 1;
                } else {
                    blocks.push(block);
                    break;
                }
            }
            block.push_str(line.strip_prefix(margin).unwrap_or(line));
        }
    }
    (blocks, prose)
}

/// Whether an odd number of lines start with one of `markers`, which leaves a block open.
pub(crate) fn is_unpaired(text: &str, markers: &[&str]) -> bool {
    let is_fence = |line: &&str| markers.iter().any(|marker| line.trim_start().starts_with(marker));
    text.lines().filter(is_fence).count() % 2 == 1
}

/// A fence line's marker and info string.
fn marker(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let symbol = line.chars().next().filter(|symbol| matches!(symbol, '`' | '~'))?;
    let (marker, info) = line.split_at(line.len() - line.trim_start_matches(symbol).len());
    (marker.len() >= 3 && !info.contains('`')).then_some((marker, info))
}

/// Indents `block`, which replaces the whole lines `selection`, the way that those are indented.
pub(crate) fn reindent(block: &str, selection: &str) -> String {
    let (block_lines, selected): (Vec<_>, Vec<_>) = (nonblank(block), nonblank(selection));
    let (Some(from), Some(to)) = (shallowest(&block_lines), shallowest(&selected)) else {
        return block.to_owned();
    };
    let (first_from, first_to) =
        (lines::indentation(block_lines[0]), lines::indentation(selected[0]));
    if first_to != to {
        // The shallowest line may be inside a string, so it says nothing about the code's depth.
        let map = IndentMap::Prefix { from: first_from.to_owned(), to: first_to.to_owned() };
        let place = |line: &str| {
            let is_outer_twin = |old: &&&str| {
                old.trim() == line.trim() && lines::indentation(old).len() < first_to.len()
            };
            match selected.iter().find(is_outer_twin) {
                Some(twin) => format!("{}{}", lines::indentation(twin), line.trim_start()),
                None => map.apply(line).unwrap_or_else(|| line.to_owned()),
            }
        };
        return if first_from == first_to {
            block.to_owned()
        } else {
            lines::split(block).map(place).collect()
        };
    }
    // Lines that the block repeats show best how the two indentations correspond.
    let repeated: Vec<_> = (block_lines.iter().take(200))
        .filter_map(|line| {
            let mut twins = selected.iter().filter(|other| other.trim() == line.trim());
            let twin = twins.next().filter(|_| twins.next().is_none())?;
            Some((lines::indentation(line), lines::indentation(twin)))
        })
        .chain([(from, to)])
        .collect();
    [&repeated[..], &[(from, to)]]
        .into_iter()
        .filter_map(|pairs| IndentMap::infer(pairs, block))
        .chain([IndentMap::Prefix { from: from.to_owned(), to: to.to_owned() }])
        .find_map(|map| lines::split(block).map(|line| map.apply(line)).collect())
        .unwrap_or_else(|| block.to_owned())
}

fn nonblank(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.trim().is_empty()).collect()
}

fn shallowest<'a>(lines: &[&'a str]) -> Option<&'a str> {
    lines.iter().map(|line| lines::indentation(line)).min_by_key(|indent| indent.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapped_text_comes_back_whole() {
        for code in ["a\n", "```\nb\n```\n", "~~~\n", "  ````x\n"] {
            assert_eq!(blocks(&format!("Here:\n{}\nDone.", wrap(code, "md"))), [code]);
        }
    }

    #[test]
    fn nested_fences_stay_and_open_ones_do_not_count() {
        assert_eq!(blocks("```md\n```sh\nls\n```\n```\n"), ["```sh\nls\n```\n"]);
        assert_eq!(blocks("```\na\n"), [""; 0]);
    }

    #[test]
    fn blocks_are_indented_to_fit() {
        let method = "    def f():\n        s = '''\ntext\n'''\n";
        assert_eq!(reindent(&method.replace("    d", "d").replace("    s", "s"), method), method);
        assert_eq!(
            reindent("return 2\ndef g():\n", "        return 1\n    def g():\n"),
            "        return 2\n    def g():\n"
        );
        assert_eq!(reindent("if a:\n    b\n\nc\n", "    x\n"), "    if a:\n        b\n\n    c\n");
        assert_eq!(reindent("    x\n    y\n", "    x\n"), "    x\n    y\n");
        assert_eq!(reindent("f {\n    a\n    b\n}\n", "f {\n\ta\n}\n"), "f {\n\ta\n\tb\n}\n");
        assert_eq!(reindent("if c {\n    a\n}\n", "\ta\n"), "\tif c {\n\t\ta\n\t}\n");
    }
}
