//! Which lines of two texts are the same lines.
//!
//! A diff asks how few lines changed, and happily takes one function's `}` for another's. This asks
//! which lines are known to be the same, and reports every doubtful one as changed:
//!
//! 1. Lines that occur once in each text are matched first, those that open blocks before the rest.
//!    A block's attributes go with its first line, which is known by its name if it has changed.
//! 2. A block whose first line is in one text only, and which holds no such match, matches nothing.
//!    Nor does one whose name is in one text only: two functions may well have the same body.
//! 3. The rest is compared from the top and from the bottom, and counts where the two agree.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::{Duration, Instant},
};

use ropey::Rope;
use similar::{Algorithm, DiffOp};

use super::{
    blocks,
    diff::{self, LineEdit},
    lines::{self, LineRange},
};

/// How many lines around a change count in deciding whether a line is unique.
const CONTEXT: usize = 300;
/// Past this, more lines are reported as changed.
const DEADLINE: Duration = Duration::from_millis(200);

/// A line in the old text, and the same line in the new.
type Match = (usize, usize);

/// The edits from `old` to `new`, when nothing is known of how the one became the other.
pub(crate) fn align_texts(old: &Rope, new: &Rope) -> Vec<LineEdit> {
    let Some(changed) = diff::changed_lines(old, new) else { return Vec::new() };
    let window = widen(&changed, old);
    align_window(old, new, &window, &window)
}

/// The edits inside `changed`, outside which the lines are known to be the same.
pub(crate) fn align_within(old: &Rope, new: &Rope, changed: &LineEdit) -> Vec<LineEdit> {
    align_window(old, new, &widen(changed, old), changed)
}

/// Matches lines that came back to lines that had gone. Since so few lines say little about what is
/// unique, a block counts only if its first line came back too, and a blank line only next to
/// another match or at the edge.
/// `below` is the line after both, which shows whether their last lines open a block.
pub(super) fn match_returned(gone: &[&str], returned: &[&str], below: &str) -> Vec<Match> {
    let whole = LineEdit { old: 0..gone.len(), new: 0..returned.len() };
    let [gone, returned] = [gone, returned].map(|lines| [lines, &[below]].concat());
    let matches = Alignment::new(&gone, &returned).matches(&whole, false);
    let is_sure = |run: &&[Match]| {
        run.iter().any(|&(a, b)| {
            (a, b) == (0, 0)
                || (a + 1, b + 1) == (whole.old.end, whole.new.end)
                || !blocks::is_blank(gone[a])
        })
    };
    let runs = matches.chunk_by(|upper, lower| (upper.0 + 1, upper.1 + 1) == *lower);
    runs.filter(is_sure).flatten().copied().collect()
}

/// Makes `edits`, which count from the start of `stretch`, keep no line of a definition that goes
/// for one that comes. The two may look alike, but a change inside the one is no change to the other.
pub(super) fn part_definitions(
    edits: Vec<LineEdit>,
    stretch: &LineEdit,
    old: &Rope,
    new: &Rope,
) -> Vec<LineEdit> {
    /// Enough lines to show whether a block goes on below the stretch.
    const BELOW: usize = 3;
    let whole = LineEdit { old: 0..stretch.old.len(), new: 0..stretch.new.len() };
    let texts = [(old, &stretch.old), (new, &stretch.new)]
        .map(|(text, own)| lines::slice(text, &(own.start..own.end + BELOW)));
    let sides = texts.each_ref().map(|text| lines::contents(text));
    let names = sides.each_ref().map(|lines| names(lines));
    let [gone, come] = [(0, whole.old.end), (1, whole.new.end)].map(|(own, count)| {
        let foreign = names[own].iter().filter(|(name, _)| !names[1 - own].contains_key(*name));
        let found = foreign.flat_map(|(_, places)| places);
        let found = found.filter_map(|at| blocks::block(&sides[own], *at));
        found.filter(|block| block.end <= count).flatten().collect::<HashSet<_>>()
    });
    let (mut matches, mut from) = (Vec::new(), (0, 0));
    for edit in &edits {
        matches.extend((from.0..edit.old.start).zip(from.1..));
        from = (edit.old.end, edit.new.end);
    }
    matches.extend((from.0..whole.old.end).zip(from.1..));
    matches.retain(|(a, b)| !(gone.contains(a) && come.contains(b)));
    gaps(&matches, &whole).collect()
}

fn widen(changed: &LineEdit, old: &Rope) -> LineEdit {
    let above = changed.old.start.min(CONTEXT);
    let below = (lines::count(old) - changed.old.end).min(CONTEXT);
    let wider = |lines: &LineRange| lines.start - above..lines.end + below;
    LineEdit { old: wider(&changed.old), new: wider(&changed.new) }
}

fn align_window(old: &Rope, new: &Rope, window: &LineEdit, changed: &LineEdit) -> Vec<LineEdit> {
    let (old, new) = (lines::slice(old, &window.old), lines::slice(new, &window.new));
    let (old, new) = (lines::contents(&old), lines::contents(&new));
    let first = window.old.start;
    let inside = |lines: &LineRange| lines.start - first..lines.end - first;
    let changed = LineEdit { old: inside(&changed.old), new: inside(&changed.new) };
    let matches = Alignment::new(&old, &new).matches(&changed, true);
    gaps(&matches, &changed).map(|gap| gap.moved(first, first)).collect()
}

/// What lies between the matches.
fn gaps<'a>(matches: &'a [Match], within: &LineEdit) -> impl Iterator<Item = LineEdit> + use<'a> {
    let mut from = (within.old.start, within.new.start);
    let ends = matches.iter().copied().chain([(within.old.end, within.new.end)]);
    ends.filter_map(move |(old, new)| {
        let gap = LineEdit { old: from.0..old, new: from.1..new };
        from = (old + 1, new + 1);
        (!gap.old.is_empty() || !gap.new.is_empty()).then_some(gap)
    })
}

struct Alignment<'a> {
    sides: [Side<'a>; 2],
    /// For each token, how often each side has it, and where the new side has it last.
    counts: Vec<([u32; 2], usize)>,
    deadline: Instant,
}

struct Side<'a> {
    lines: &'a [&'a str],
    /// Equal lines have equal tokens.
    tokens: Vec<u32>,
    /// The lines of blocks whose first line the other side lacks.
    is_orphan: Vec<bool>,
    /// The lines whose nearest block with a name has one that the other side lacks.
    is_foreign: Vec<bool>,
}

impl<'a> Alignment<'a> {
    fn new(old: &'a [&'a str], new: &'a [&'a str]) -> Self {
        let (mut known, mut counts) = (HashMap::new(), Vec::<([u32; 2], usize)>::new());
        let mut sides = [(0, old), (1, new)].map(|(side, lines)| {
            let token = |(at, line): (usize, &&'a str)| {
                let token = *known.entry(*line).or_insert(counts.len() as u32);
                counts.resize(known.len(), Default::default());
                counts[token as usize].0[side] += 1;
                counts[token as usize].1 = at;
                token
            };
            let tokens = lines.iter().enumerate().map(token).collect();
            let is_orphan = vec![false; lines.len()];
            Side { lines, tokens, is_foreign: is_orphan.clone(), is_orphan }
        });
        let names = [old, new].map(names);
        for (name, places) in &names[0] {
            let others = names[1].get(name).map(Vec::as_slice);
            let (&[a], Some(&[b])) = (&places[..], others) else { continue };
            let (own, other) = (sides[0].tokens[a], sides[1].tokens[b]);
            if counts[own as usize].0 == [1, 0] && counts[other as usize].0 == [0, 1] {
                (sides[1].tokens[b], counts[own as usize]) = (own, ([1, 1], b));
            }
        }
        for (own, side) in sides.iter_mut().enumerate() {
            let lacks = |token: u32| counts[token as usize].0[1 - own] == 0;
            for block in side.blocks(0..side.lines.len(), lacks) {
                side.is_orphan[block].fill(true);
            }
            side.mark_foreign(&names[own], &names[1 - own]);
        }
        Self { sides, counts, deadline: Instant::now() + DEADLINE }
    }

    /// With `allows_renames`, unique lines can show that a block only got a new first line.
    fn matches(&self, within: &LineEdit, allows_renames: bool) -> Vec<Match> {
        let [old, new] = &self.sides;
        let is_firm = |(a, b): &Match| !old.is_orphan[*a] && !new.is_orphan[*b];
        let level = |(a, _): &Match| match blocks::is_opener(old.lines, *a) {
            true => blocks::depth(old.lines[*a]),
            false => Some(usize::MAX),
        };
        let levels: BTreeSet<_> = self.unique(within).map(|found| level(&found)).collect();
        let mut matches = Vec::new();
        let mut add = |is_wanted: &dyn Fn(&Match) -> bool| {
            let more = gaps(&matches, within)
                .map(|gap| longest_rising(self.unique(&gap).filter(is_wanted).collect()));
            matches.extend(more.flatten().collect::<Vec<_>>());
            matches.sort_unstable();
        };
        for own in levels {
            add(&|found| is_firm(found) && level(found) == own);
        }
        if allows_renames {
            add(&|(a, b)| !old.is_foreign[*a] && !new.is_foreign[*b]);
        }
        let attributes = gaps(&matches, within).flat_map(|gap| self.attributes(&gap, within));
        matches.extend(attributes.collect::<Vec<_>>());
        matches.sort_unstable();
        let repeated = gaps(&matches, within).flat_map(|gap| self.repeated(&gap, allows_renames));
        matches.extend(repeated.collect::<Vec<_>>());
        matches.retain(|(a, b)| old.lines[*a] == new.lines[*b]);
        matches.sort_unstable();
        matches
    }

    fn unique(&self, within: &LineEdit) -> impl Iterator<Item = Match> {
        let (old, new) = (&self.sides[0], within.new.clone());
        within.old.clone().filter_map(move |at| {
            let (counts, place) = self.counts[old.tokens[at] as usize];
            let is_unique = counts == [1, 1] && !blocks::is_blank(old.lines[at]);
            (is_unique && new.contains(&place)).then_some((at, place))
        })
    }

    /// The equal lines at the end of `gap` that belong to the matched block below it.
    fn attributes(&self, gap: &LineEdit, within: &LineEdit) -> Vec<Match> {
        let [old, new] = &self.sides;
        let above = |side: &Side, gap: &LineRange| {
            (gap.start.max(blocks::attributes(side.lines, gap.end).start)..gap.end).rev()
        };
        if gap.old.end == within.old.end {
            return Vec::new();
        }
        let pairs = above(old, &gap.old).zip(above(new, &gap.new));
        pairs.take_while(|(a, b)| old.tokens[*a] == new.tokens[*b]).collect()
    }

    /// The sure matches in a gap between unique lines.
    fn repeated(&self, gap: &LineEdit, allows_renames: bool) -> Vec<Match> {
        let ranges = [&gap.old, &gap.new];
        let tokens = [0, 1].map(|side| &self.sides[side].tokens[ranges[side].clone()]);
        if tokens[0] == tokens[1] && allows_renames {
            return gap.old.clone().zip(gap.new.clone()).collect();
        }
        let [old, new] = [0, 1].map(|own| {
            let (side, lines) = (&self.sides[own], ranges[own]);
            let mut is_barred = side.is_orphan[lines.clone()].to_vec();
            if allows_renames {
                is_barred.fill(false);
                let others: HashSet<_> = tokens[1 - own].iter().collect();
                // A block that reaches out of the gap holds a match.
                let around = lines.start.saturating_sub(1)..side.lines.len().min(lines.end + 1);
                for block in side.blocks(around, |token| !others.contains(&token)) {
                    if lines.start <= block.start && block.end <= lines.end {
                        is_barred[block.start - lines.start..block.end - lines.start].fill(true);
                    }
                }
            }
            let barred = u32::MAX - own as u32;
            let pairs = tokens[own].iter().zip(is_barred);
            pairs
                .map(|(token, is_barred)| if is_barred { barred } else { *token })
                .collect::<Vec<_>>()
        });

        let matches = self.common(&old, &new);
        let reversed = |tokens: &[u32]| tokens.iter().rev().copied().collect::<Vec<_>>();
        let backwards = self.common(&reversed(&old), &reversed(&new)).into_iter();
        let backwards: HashSet<_> =
            backwards.map(|(a, b)| (old.len() - 1 - a, new.len() - 1 - b)).collect();
        // One blank line is as good as another.
        let is_blank = |at: usize| blocks::is_blank(self.sides[0].lines[gap.old.start + at]);
        let is_in_doubt = |(a, b): Match| {
            let has_old = |line| matches.binary_search_by_key(&line, |found| found.0).is_ok();
            let has_new = |line| matches.binary_search_by_key(&line, |found| found.1).is_ok();
            !backwards.contains(&(a, b)) || has_twin(&old, a, has_old) || has_twin(&new, b, has_new)
        };
        let sure = matches.iter().filter(|found| is_blank(found.0) || !is_in_doubt(**found));
        sure.map(|(a, b)| (gap.old.start + a, gap.new.start + b)).collect()
    }

    fn common(&self, old: &[u32], new: &[u32]) -> Vec<Match> {
        let operations =
            similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(self.deadline));
        let equal = operations.into_iter().filter(|step| matches!(step, DiffOp::Equal { .. }));
        equal.flat_map(|step| step.old_range().zip(step.new_range())).collect()
    }
}

/// Where the blocks with each name begin.
type Names<'a> = HashMap<&'a str, Vec<usize>>;

fn names<'a>(lines: &[&'a str]) -> Names<'a> {
    let mut names = Names::new();
    for at in (0..lines.len()).filter(|at| blocks::is_opener(lines, *at)) {
        if let Some(name) = blocks::name(lines[at]) {
            names.entry(name).or_default().push(at);
        }
    }
    names
}

/// Whether the line `at` has an equal neighbour that could be the match just as well.
fn has_twin(tokens: &[u32], at: usize, is_matched: impl Fn(usize) -> bool) -> bool {
    let is_twin = |other: usize| tokens.get(other) == Some(&tokens[at]) && !is_matched(other);
    is_twin(at.wrapping_sub(1)) || is_twin(at + 1)
}

impl Side<'_> {
    fn mark_foreign(&mut self, own: &Names, others: &Names) {
        let places = own.iter().flat_map(|(name, places)| {
            places.iter().map(move |at| (*at, !others.contains_key(name)))
        });
        for (at, is_foreign) in places.collect::<BTreeSet<_>>() {
            if is_foreign != self.is_foreign[at]
                && let Some(block) = blocks::block(self.lines, at)
            {
                self.is_foreign[block].fill(is_foreign);
            }
        }
    }

    /// The blocks in `within` whose first line's token is `chosen`.
    fn blocks(&self, within: LineRange, chosen: impl Fn(u32) -> bool) -> Vec<LineRange> {
        let lines = &self.lines[within.clone()];
        let openers = within.clone().filter(|at| chosen(self.tokens[*at]));
        let found = openers.filter_map(|at| blocks::block(lines, at - within.start));
        found.map(|block| block.start + within.start..block.end + within.start).collect()
    }
}

/// The most of `matches`, which are in the old text's order, that are in the new text's order too.
fn longest_rising(matches: Vec<Match>) -> Vec<Match> {
    // The last match of the best chain of each length, and for each match the one before it.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::with_capacity(matches.len()));
    for (index, (_, new)) in matches.iter().enumerate() {
        let length = ends.partition_point(|end| matches[*end].1 < *new);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let chain = std::iter::successors(ends.last().copied(), |index| before[*index]);
    let mut chain: Vec<_> = chain.map(|index| matches[index]).collect();
    chain.reverse();
    chain
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::strategies::file;

    fn functions(names: &str) -> Rope {
        let function = |name| format!("#[test]\nfn {name}() {{\n    same();\n}}\n");
        names.chars().map(function).collect::<String>().into()
    }

    fn edit(old: LineRange, new: LineRange) -> LineEdit {
        LineEdit { old, new }
    }

    #[test]
    fn repeated_lines_stay_with_their_function() {
        let aligned = |old, new| align_texts(&functions(old), &functions(new));
        assert_eq!(aligned("abc", "bcd"), [edit(0..4, 0..0), edit(12..12, 8..12)]);
        assert_eq!(aligned("abc", "ac"), [edit(4..8, 4..4)]);
        assert_eq!(aligned("abc", "azbc"), [edit(4..4, 4..8)]);
        assert_eq!(aligned("abc", "azc"), [edit(4..8, 4..8)]);
    }

    #[test]
    fn a_block_survives_a_new_first_line_by_its_name_or_by_a_line_of_its_own() {
        let text = |head| Rope::from(format!("{head}\n    pass\ndef b():\n    pass\n"));
        let aligned = |old, new| align_texts(&text(old), &text(new));
        assert_eq!(aligned("def a():", "def a(x):"), [edit(0..1, 0..1)]);
        assert_eq!(aligned("if a:\n    own()", "if b:\n    own()"), [edit(0..1, 0..1)]);
    }

    #[test]
    fn a_function_is_not_taken_for_another_with_the_same_body() {
        assert_eq!(align_texts(&functions("a"), &functions("z")), [edit(0..4, 0..4)]);
        let class = |name| Rope::from(format!("class {name}(Base):\n  def a():\n    one()\n"));
        assert_eq!(align_texts(&class("Old"), &class("New")), [edit(0..1, 0..1)]);
    }

    #[test]
    fn a_line_is_not_followed_into_another_function() {
        let old = "def a():\n    one()\ndef b():\n    two()\n    three()\n".into();
        let new = "def a():\n    two()\n    three()\ndef b():\n    four()\n".into();
        assert_eq!(align_texts(&old, &new), [edit(1..2, 1..3), edit(3..5, 4..5)]);
    }

    #[test]
    fn lines_that_could_be_either_of_two_count_as_changed() {
        let edits = align_texts(&"a\nx\nb\n".into(), &"a\nx\nx\nb\n".into());
        assert_eq!(edits, [edit(1..2, 1..3)]);
        let edits = align_texts(&"a\nx\nx\ny\ny\nb\n".into(), &"a\nx\ny\nb\n".into());
        assert_eq!(edits, [edit(1..5, 1..3)]);
    }

    proptest! {
        #[test]
        fn the_lines_between_the_edits_are_equal(old in file(), new in file()) {
            let (mut rebuilt, wanted) = (lines::contents(&old), lines::contents(&new));
            for edit in align_texts(&old.as_str().into(), &new.as_str().into()).into_iter().rev() {
                rebuilt.splice(edit.old, wanted[edit.new].iter().copied());
            }
            prop_assert_eq!(rebuilt, wanted);
        }
    }
}
