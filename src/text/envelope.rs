//! The patches that GPT models write, between `*** Begin Patch` and `*** End Patch`. They have no line
//! numbers: a chunk is found by its text, below the chunk before it and the line that its `@@` names.

use std::ops::Range;

use super::{
    lines,
    matching::{self, MatchError, Replaced},
};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Section<'a> {
    Add { path: &'a str, content: String },
    Delete { path: &'a str },
    Update { path: &'a str, to: Option<&'a str>, chunks: Vec<Chunk<'a>> },
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Chunk<'a> {
    /// Lines that it is below, the outermost first.
    anchors: Vec<&'a str>,
    old: String,
    new: String,
    is_at_end: bool,
}

impl Section<'_> {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        let (path, to) = match self {
            Self::Add { path, .. } | Self::Delete { path } => (*path, None),
            Self::Update { path, to, .. } => (*path, *to),
        };
        [path].into_iter().chain(to)
    }
}

/// What is around the patch, such as a fence or a shell's heredoc, is passed over.
pub(crate) fn parse(input: &str) -> Result<Vec<Section<'_>>, String> {
    let (mut sections, mut has_ended) = (Vec::new(), false);
    for (number, line) in (1..).zip(input.lines()).skip_while(|(_, line)| !line.starts_with("*** "))
    {
        let wrong = |advice: &str| {
            format!("line {number} of the patch, `{}`, {advice}", super::ellipsize(line, 80))
        };
        let marker =
            line.strip_prefix("*** ").map(|rest| rest.split_once(':').unwrap_or((rest, "")));
        match (marker.map(|(kind, path)| (kind.trim(), path.trim())), sections.last_mut()) {
            (Some(("Begin Patch", _)), _) => has_ended = false,
            (Some(("End Patch", _)), _) => has_ended = true,
            (None, _) if has_ended => {}
            (Some(("Add File", path)), _) => {
                sections.push(Section::Add { path, content: String::new() })
            }
            (Some(("Delete File", path)), _) => sections.push(Section::Delete { path }),
            (Some(("Update File", path)), _) => {
                sections.push(Section::Update { path, to: None, chunks: vec![Chunk::default()] })
            }
            (Some(("Move to", path)), Some(Section::Update { to, .. })) => *to = Some(path),
            (Some(("End of File", _)), Some(Section::Update { chunks, .. })) => {
                chunks.last_mut().into_iter().for_each(|chunk| chunk.is_at_end = true);
            }
            (None, Some(Section::Add { content, .. })) => {
                let added = line.strip_prefix('+').or(line.is_empty().then_some(""));
                content.extend([
                    added
                        .ok_or_else(|| wrong("must start with `+`, as every line of a new file"))?,
                    "\n",
                ]);
            }
            (None, Some(Section::Update { chunks, .. })) => {
                add_line(chunks, line)
                    .ok_or_else(|| wrong("must start with a space, `-`, `+` or `@@`"))?;
            }
            (None, _) if line.trim().is_empty() => {}
            _ => {
                return Err(wrong(
                    "must be `*** Add File: path`, `*** Update File: path` or `*** Delete File: path`",
                ));
            }
        }
    }
    match sections.is_empty() || !has_ended {
        true => Err("a patch is `*** Begin Patch`, then sections such as `*** Update File: path`, then `*** End Patch`".into()),
        false => Ok(sections),
    }
}

fn add_line<'a>(chunks: &mut Vec<Chunk<'a>>, line: &'a str) -> Option<()> {
    let has_lines =
        chunks.last().is_some_and(|chunk| !(chunk.old.is_empty() && chunk.new.is_empty()));
    chunks.extend((has_lines && line.starts_with("@@")).then(Chunk::default));
    let chunk = chunks.last_mut()?;
    match line.split_at_checked(1).unwrap_or((if line.is_empty() { " " } else { "" }, "")) {
        // A unified diff has line numbers between its `@@` and another.
        ("@", rest) => chunk.anchors.extend(
            rest.strip_prefix('@')?
                .rsplit("@@")
                .next()
                .map(str::trim)
                .filter(|anchor| !anchor.is_empty()),
        ),
        (" ", rest) => {
            [&mut chunk.old, &mut chunk.new].into_iter().for_each(|side| side.extend([rest, "\n"]))
        }
        ("-", rest) => chunk.old.extend([rest, "\n"]),
        ("+", rest) => chunk.new.extend([rest, "\n"]),
        ("\\", " No newline at end of file") => {}
        _ => return None,
    }
    Some(())
}

/// `text` is terminated, and has LF endings. An error comes with the chunk's number.
pub(crate) fn apply(text: &str, chunks: &[Chunk]) -> Result<Replaced, (usize, MatchError)> {
    let (mut replaced, mut from) = (Vec::<(Range<usize>, String)>::new(), 0);
    for (number, chunk) in (1..).zip(chunks) {
        let (old, new) = chunk.without_blank_end();
        if old.is_empty() && new.is_empty() {
            continue;
        }
        let is_free = |bytes: &Range<usize>| {
            replaced.iter().all(|(other, _)| other.end <= bytes.start || bytes.end <= other.start)
        };
        let found = chunk.find(text, (old, new), from, is_free).map_err(|error| (number, error))?;
        from = found.0.last().map_or(from, |(bytes, _)| bytes.end);
        replaced.extend(found.0.into_iter().map(|(bytes, new)| without_context(text, bytes, &new)));
    }
    replaced.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    Ok(Replaced(replaced))
}

/// Two chunks may quote the same lines.
fn without_context(text: &str, bytes: Range<usize>, new: &str) -> (Range<usize>, String) {
    fn shared<'a>(a: impl Iterator<Item = &'a str>, b: impl Iterator<Item = &'a str>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum()
    }
    let head = shared(lines::split(&text[bytes.clone()]), lines::split(new));
    let (old, new) = (&text[bytes.start + head..bytes.end], &new[head..]);
    let tail = shared(lines::split(old).rev(), lines::split(new).rev());
    (bytes.start + head..bytes.end - tail, new[..new.len() - tail].to_owned())
}

impl Chunk<'_> {
    pub(crate) fn has_anchor(&self) -> bool {
        !self.anchors.is_empty()
    }

    /// A blank line before the next section is layout, and no context.
    fn without_blank_end(&self) -> (&str, &str) {
        let blank = |side: &str| lines::split(side).rev().take_while(|line| *line == "\n").count();
        let count = blank(&self.old).min(blank(&self.new));
        (&self.old[..self.old.len() - count], &self.new[..self.new.len() - count])
    }

    fn find(
        &self,
        text: &str,
        (old, new): (&str, &str),
        from: usize,
        is_free: impl Fn(&Range<usize>) -> bool,
    ) -> Result<Replaced, MatchError> {
        let mut blocks = vec![Range { start: 0, end: text.len() }];
        for anchor in &self.anchors {
            let inner: Vec<_> =
                blocks.iter().flat_map(|outer| blocks_under(text, outer, anchor)).collect();
            blocks =
                if inner.is_empty() { blocks_under(text, &(0..text.len()), anchor) } else { inner };
        }
        if old.is_empty() {
            let at = match &blocks[..] {
                _ if self.anchors.is_empty() || self.is_at_end => text.len(),
                [block] => {
                    block.start + lines::split(&text[block.clone()]).next().map_or(0, str::len)
                }
                [] => return Err(MatchError::NotFound { nearest: None }),
                _ => {
                    return Err(MatchError::Ambiguous {
                        lines: blocks
                            .iter()
                            .map(|block| lines::line_at(text, block.start))
                            .collect(),
                    });
                }
            };
            return Ok(Replaced(vec![(at..at, new.to_owned())]));
        }
        let is_in_block =
            |bytes: &Range<usize>| blocks.iter().any(|block| block.contains(&bytes.start));
        let below_anchor = blocks.first().map_or(0, |block| block.start);
        // From the narrowest reading to the widest. As in any match, the first that has any must have one.
        type Reading<'a> = &'a dyn Fn(&Range<usize>) -> bool;
        let readings: [Reading; 5] = [
            &|bytes| self.is_at_end && text[bytes.end..].trim().is_empty(),
            &|bytes| is_in_block(bytes) && bytes.start >= from,
            &is_in_block,
            &|bytes| bytes.start >= from.max(below_anchor),
            &|bytes| bytes.end > below_anchor,
        ];
        let mut outcome = Err(MatchError::NotFound { nearest: None });
        for reading in readings {
            outcome = matching::replace_lines(text, old, new, reading);
            if !matches!(outcome, Err(MatchError::NotFound { .. })) {
                break;
            }
        }
        let Replaced(found) = outcome?;
        match found
            .iter()
            .find(|(bytes, new)| !is_free(&without_context(text, bytes.clone(), new).0))
        {
            Some((bytes, _)) => {
                Err(MatchError::Ambiguous { lines: vec![lines::line_at(text, bytes.start)] })
            }
            None => Ok(Replaced(found)),
        }
    }
}

/// Each line in `outer` that is `anchor`, or else that has it, with the lines that are indented under it.
fn blocks_under(text: &str, outer: &Range<usize>, anchor: &str) -> Vec<Range<usize>> {
    let (mut all, mut start) = (Vec::new(), outer.start);
    for line in lines::split(&text[outer.clone()]) {
        all.push((start, line));
        start += line.len();
    }
    let has_exact = all.iter().any(|(_, line)| line.trim() == anchor);
    let is_anchor =
        |line: &str| if has_exact { line.trim() == anchor } else { line.contains(anchor) };
    let block = |at: usize| {
        let depth = lines::indentation(all[at].1).len();
        // A bracket at the same depth closes its parameters, or the block itself.
        let starts_next = |line: &str| {
            lines::indentation(line).len() <= depth
                && line.trim_start().starts_with(|first: char| !")]}{".contains(first))
        };
        all[at].0
            ..all[at + 1..]
                .iter()
                .find(|(_, line)| starts_next(line))
                .map_or(outer.end, |(start, _)| *start)
    };
    (0..all.len()).filter(|at| is_anchor(all[*at].1)).map(block).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "class A:\n    def get(self):\n        x = 1\n        return x\n\nclass B:\n    def get(self):\n        x = 1\n        return x\n\nmax = 1\n";

    fn patched(body: &str) -> Result<String, MatchError> {
        let patch = format!(
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.py\n{body}\n*** End Patch\nEOF"
        );
        let [Section::Update { chunks, .. }] = &parse(&patch).unwrap()[..] else {
            panic!("{patch}")
        };
        Ok(apply(CODE, chunks).map_err(|(_, error)| error)?.applied_to(CODE.into()).into())
    }

    /// The code with the `nth` occurrence of `old` replaced.
    fn with(nth: usize, old: &str, new: &str) -> Result<String, MatchError> {
        let (at, _) = CODE.match_indices(old).nth(nth).unwrap();
        Ok([&CODE[..at], new, &CODE[at + old.len()..]].concat())
    }

    #[test]
    fn anchors_choose_among_equal_lines() {
        let change = "-        x = 1\n+        x = 2";
        assert_eq!(patched(&format!("@@ class A:\n{change}")), with(0, "x = 1", "x = 2"));
        assert_eq!(
            patched(&format!("@@ class B\n@@     def get(self):\n{change}")),
            with(1, "x = 1", "x = 2")
        );
        assert_eq!(
            patched(&format!("@@ -7,2 +7,2 @@ class B:\n{change}\n")),
            with(1, "x = 1", "x = 2")
        );
        for anchor in ["@@", "@@ def get(self):", "@@ class Gone:"] {
            assert_eq!(
                patched(&format!("{anchor}\n{change}")),
                Err(MatchError::Ambiguous { lines: vec![2, 7] }),
                "{anchor}"
            );
        }
    }

    #[test]
    fn a_chunk_is_looked_for_below_the_one_before() {
        let both = patched("@@\n-class B:\n+class C:\n@@\n-        return x\n+        return -x");
        assert_eq!(both, with(1, "return x", "return -x").map(|code| code.replace("B:", "C:")));
        let backwards = patched("@@\n-max = 1\n+max = 2\n@@\n-class A:\n+class Z:");
        assert_eq!(backwards, with(0, "max = 1", "max = 2").map(|code| code.replace("A:", "Z:")));
    }

    #[test]
    fn a_chunk_is_not_found_above_its_anchor() {
        let outcome = patched("@@ class B:\n-class A:\n+class Z:");
        assert!(matches!(outcome, Err(MatchError::NotFound { .. })));
        assert_eq!(patched("@@ class B:\n \n-class B:\n+class C:"), with(0, "B:", "C:"));
    }

    #[test]
    fn only_whole_lines_match() {
        assert!(matches!(patched("@@\n-ax = 1\n+ax = 2"), Err(MatchError::NotFound { .. })));
    }

    #[test]
    fn new_lines_go_below_their_anchor_or_at_the_end() {
        assert_eq!(
            patched("@@ class B:\n+    y = 0"),
            with(0, "class B:\n", "class B:\n    y = 0\n")
        );
        assert_eq!(patched("@@\n+last = 0"), Ok(format!("{CODE}last = 0\n")));
    }

    #[test]
    fn two_chunks_cannot_change_one_line() {
        assert!(patched("@@\n-max = 1\n+max = 2\n@@\n-max = 1\n+max = 3").is_err());
    }

    #[test]
    fn a_broken_patch_is_refused_by_its_line() {
        assert!(parse("*** Begin Patch\n*** Add File: a\n+one\n").is_err());
        let error =
            parse("*** Begin Patch\n*** Update File: a\n@@\né = 1\n*** End Patch").unwrap_err();
        assert!(error.starts_with("line 4 of the patch"), "{error}");
    }
}
