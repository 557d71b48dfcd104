//! Proposed changes to one text, as hunks that keep their identity while the text changes.

mod follow;
mod propose;
#[cfg(test)]
mod tests;

use std::{
    fmt,
    str::FromStr,
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use ropey::Rope;
use serde::{Deserialize, Serialize};

pub(crate) use self::propose::Stale;
use super::{
    diff::{self, FinalNewline},
    lines::{self, LineRange},
    position::CharRange,
};

/// Hunks on top of the user's text. They are sorted and never overlap.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Patch {
    #[serde(with = "super::serde_as::rope")]
    base: Rope,
    hunks: Vec<Hunk>,
    /// Forgotten when anything but the user's typing changes the hunks.
    #[serde(skip)]
    before_conflict: Option<(Rope, Vec<Hunk>)>,
    /// [`Self::text`], until the base or the hunks change.
    #[serde(skip)]
    text: OnceLock<Rope>,
}

/// Whole changed lines, with no context.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hunk {
    #[serde(skip, default = "HunkId::fresh")]
    pub(crate) id: HunkId,
    /// Where it is in the patch's base.
    pub(crate) lines: LineRange,
    /// The lines that it was written to replace.
    pub(crate) original: String,
    /// Its terminators are made to fit when it is applied.
    pub(crate) replacement: String,
    /// The base no longer has `original` there.
    pub(crate) conflict: bool,
    /// In the inverse of an accepted conflict, what that was written to replace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) overruled: Option<String>,
}

/// Unique in the process, so that a stale id can never name another hunk. It changes when the
/// agent changes the hunk, so that nobody accepts text that they have not seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct HunkId(u64);

/// The exact replacement that applies a hunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Splice {
    pub(crate) chars: CharRange,
    pub(crate) text: String,
}

impl Patch {
    pub(crate) fn new(base: Rope) -> Self {
        Self { base, hunks: Vec::new(), before_conflict: None, text: OnceLock::new() }
    }

    pub(crate) fn between(base: Rope, wanted: &Rope) -> Self {
        let hunks = hunks_between(&String::from(&base), &String::from(wanted), 0);
        Self { hunks, ..Self::new(base) }
    }

    pub(crate) fn base(&self) -> &Rope {
        &self.base
    }

    pub(crate) fn hunks(&self) -> &[Hunk] {
        &self.hunks
    }

    /// The base with the hunks applied. In a conflict the user's text stays.
    pub(crate) fn text(&self) -> Rope {
        let build = || self.text_with(|hunk| !hunk.conflict);
        let text = self.text.get_or_init(build);
        #[cfg(test)]
        assert_eq!(*text, build());
        text.clone()
    }

    pub(crate) fn text_with(&self, chosen: impl Fn(&Hunk) -> bool) -> Rope {
        let mut text = self.base.clone();
        for splice in self.splices(chosen).iter().rev() {
            text.remove(splice.chars.clone());
            text.insert(splice.chars.start, &splice.text);
        }
        text
    }

    /// The smallest splices that apply the chosen hunks, in order, for an editor.
    pub(crate) fn minimal_splices(&self, chosen: impl Fn(&Hunk) -> bool) -> Vec<Splice> {
        let mut splices: Vec<_> =
            self.splices(chosen).iter().map(|splice| splice.minimal(&self.base)).collect();
        splices.retain(|splice| !splice.chars.is_empty() || !splice.text.is_empty());
        // Neovim adds a blank line to text that is inserted after the final newline.
        let ending = lines::ending_near(&self.base, usize::MAX);
        let before_ending = self.base.len_chars().checked_sub(ending.len());
        if let Some((last, others)) = splices.split_last_mut()
            && let Some((at, text)) = before_ending.zip(last.text.strip_suffix(ending))
            && last.chars.start == self.base.len_chars()
            && lines::is_terminated(&self.base)
            && others.last().is_none_or(|above| above.chars.end <= at)
        {
            *last = Splice { chars: at..at, text: format!("{ending}{text}") };
        }
        splices
    }

    fn splices(&self, chosen: impl Fn(&Hunk) -> bool) -> Vec<Splice> {
        let mut splices: Vec<Splice> = Vec::new();
        for hunk in self.hunks.iter().filter(|hunk| chosen(hunk)) {
            let mut splice = self.splice(hunk);
            // The hunk above may already have ended the last line.
            if let Some(above) = splices.last()
                && above.chars.end == splice.chars.start
                && (above.text.is_empty() || above.text.ends_with('\n'))
                && self.appends_to_open_line(&splice.chars)
            {
                splice.text.drain(..splice.text.find('\n').map_or(0, |end| end + 1));
            }
            splices.push(splice);
        }
        splices
    }

    pub(crate) fn splice(&self, hunk: &Hunk) -> Splice {
        let chars = lines::chars(&self.base, &hunk.lines);
        let ending = lines::ending_near(&self.base, hunk.lines.start);
        let text = lines::with_ending(&hunk.replacement, ending);
        let is_open = |text: &str| !text.is_empty() && !text.ends_with('\n');
        let replaces_open_line = !chars.is_empty() && self.base.char(chars.end - 1) != '\n';
        // Only a hunk that is still at the end, and sees the final newline that it was written
        // for, gets to decide whether there is one.
        let decides_final_newline =
            chars.end == self.base.len_chars() && is_open(&hunk.original) == replaces_open_line;
        let text = match lines::content(&text) {
            _ if text.is_empty() => text,
            content if self.appends_to_open_line(&chars) => format!("{ending}{content}"),
            _ if decides_final_newline => text,
            content if replaces_open_line => content.to_owned(),
            content => format!("{content}{ending}"),
        };
        Splice { chars, text }
    }

    fn appends_to_open_line(&self, chars: &CharRange) -> bool {
        chars.start == self.base.len_chars() && !lines::is_terminated(&self.base)
    }

    /// Removes and returns the chosen hunks.
    pub(crate) fn take(&mut self, chosen: impl Fn(&Hunk) -> bool) -> Self {
        let hunks: Vec<_> = self.hunks.extract_if(.., |hunk| chosen(hunk)).collect();
        if !hunks.is_empty() {
            self.forget_derived();
        }
        Self { hunks, ..Self::new(self.base.clone()) }
    }

    fn forget_derived(&mut self) {
        (self.before_conflict, self.text) = Default::default();
    }

    /// Adds the hunks of `other` that have room.
    pub(crate) fn absorb(&mut self, mut other: Self) {
        other.rebase(&self.base);
        for hunk in other.hunks {
            if !self.rest_on(&hunk) {
                self.insert(hunk);
            }
        }
    }

    /// A conflict that was written on top of `earlier` comes to do the work of both, if there is one.
    fn rest_on(&mut self, earlier: &Hunk) -> bool {
        let covers = |later: &&mut Hunk| {
            later.conflict
                && later.lines.start <= earlier.lines.start
                && earlier.lines.end <= later.lines.end
        };
        let Some(later) = self.hunks.iter_mut().find(covers) else { return false };
        let [above, below] =
            [later.lines.start..earlier.lines.start, earlier.lines.end..later.lines.end]
                .map(|lines| lines::slice(&self.base, &lines));
        let rests = !earlier.conflict
            && lines::same(&format!("{above}{}{below}", earlier.replacement), &later.original);
        if rests {
            (later.original, later.conflict) = (lines::slice(&self.base, &later.lines), false);
            self.forget_derived();
        }
        rests
    }

    /// Lets `change` rewrite the texts of each hunk.
    pub(crate) fn rewrite(&mut self, change: impl Fn(&mut Hunk)) {
        for mut hunk in std::mem::take(&mut self.hunks) {
            change(&mut hunk);
            self.insert(hunk);
        }
    }

    /// Adds a hunk whose lines refer to this patch's base, unless another is in its place.
    pub(crate) fn insert(&mut self, mut hunk: Hunk) {
        self.forget_derived();
        if self.hunks.iter().any(|other| diff::overlap(&other.lines, &hunk.lines)) {
            return;
        }
        hunk.conflict = !lines::same(&lines::slice(&self.base, &hunk.lines), &hunk.original);
        let place = |hunk: &Hunk| (hunk.lines.start, hunk.lines.end);
        let index = self.hunks.partition_point(|other| place(other) < place(&hunk));
        self.hunks.insert(index, hunk);
    }
}

/// New hunks that turn `old`, which starts at `first_line`, into `new`.
fn hunks_between(old: &str, new: &str, first_line: usize) -> Vec<Hunk> {
    let (skipped, old, new) = diff::changed_part(old, new);
    let first_line = first_line + skipped;
    let old_lines: Vec<_> = lines::split(old).collect();
    let new_lines: Vec<_> = lines::split(new).collect();
    diff::diff(old, new, FinalNewline::Counts)
        .into_iter()
        .map(|edit| Hunk {
            id: HunkId::fresh(),
            lines: first_line + edit.old.start..first_line + edit.old.end,
            original: old_lines[edit.old].concat(),
            replacement: new_lines[edit.new].concat(),
            conflict: false,
            overruled: None,
        })
        .collect()
}

impl Splice {
    /// Drops what the old and the new text share at both ends, so that the cursor and marks stay.
    fn minimal(&self, base: &Rope) -> Self {
        let old: Vec<char> = base.slice(self.chars.clone()).chars().collect();
        let new: Vec<char> = self.text.chars().collect();
        // No position can name the middle of a CRLF.
        let splits_crlf = |text: &[char], at: usize| {
            at > 0 && text[at - 1] == '\r' && text.get(at) == Some(&'\n')
        };

        let mut prefix = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        prefix -= usize::from(splits_crlf(&old, prefix) || splits_crlf(&new, prefix));
        let tails = old[prefix..].iter().rev().zip(new[prefix..].iter().rev());
        let mut suffix = tails.take_while(|(a, b)| a == b).count();
        if splits_crlf(&old, old.len() - suffix) || splits_crlf(&new, new.len() - suffix) {
            suffix = suffix.saturating_sub(1);
        }
        Self {
            chars: self.chars.start + prefix..self.chars.end - suffix,
            text: new[prefix..new.len() - suffix].iter().collect(),
        }
    }
}

impl HunkId {
    pub(crate) fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl fmt::Display for HunkId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "h{}", self.0)
    }
}

impl FromStr for HunkId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.strip_prefix('h').and_then(|number| number.parse().ok()).map(Self).ok_or(())
    }
}
