use proptest::prelude::*;

use super::*;
use crate::text::{step::Origin, strategies::file};

fn patch(base: &str, agent: &str) -> Patch {
    Patch::between(base.into(), &agent.into())
}

fn ids(patch: &Patch) -> Vec<HunkId> {
    patch.hunks().iter().map(|hunk| hunk.id).collect()
}

fn shown(patch: &Patch) -> Vec<(HunkId, bool, Replacement)> {
    patch.hunks().iter().map(|hunk| (hunk.id, hunk.conflict, patch.replacement(hunk))).collect()
}

#[track_caller]
fn check_rebase(base: &str, agent: &str, user: &str, merged: &str, conflicts: usize) {
    let mut patch = patch(base, agent);
    patch.rebase(&user.into(), Origin::Editor);
    assert_eq!(patch.view(), merged);
    assert_eq!(patch.hunks().iter().filter(|hunk| hunk.conflict).count(), conflicts);
}

#[test]
fn separate_changes_merge_even_on_adjacent_lines() {
    check_rebase("a\nb\nc\n", "a\nb\nC\n", "A\nb\nc\n", "A\nb\nC\n", 0);
    check_rebase("a\nb\n", "a\nB\n", "A\nb\n", "A\nB\n", 0);
    check_rebase("a\nb\n", "a\nB\n", "a\nx\nb\ny\n", "a\nx\nB\ny\n", 0);
}

#[test]
fn overlapping_changes_keep_the_users_text() {
    check_rebase("a\nb\n", "a\nB\n", "a\nmine\n", "a\nmine\n", 1);
    check_rebase("a\nb\n", "a\nx\nb\n", "a\ny\nb\n", "a\ny\nb\n", 1);
    check_rebase("a\nb\nc\n", "A\nb\nC\n", "", "", 2);
}

#[test]
fn hunks_take_the_endings_of_the_text_around_them() {
    check_rebase("a\nb\n", "a\nB\nC\n", "a\r\nb\r\n", "a\r\nB\r\nC\r\n", 0);
    check_rebase("a\nb", "a\nB", "a\nb\n", "a\nB\n", 0);
    check_rebase("a\nb", "a\nB", "a\nb\nc", "a\nB\nc", 0);
    check_rebase("a\n", "a\nb\n", "a", "a\nb", 0);
}

#[test]
fn a_conflict_ends_when_the_user_undoes_their_typing() {
    let base = "a\nb\nc\nd\n";
    for typed in ["a\nbx\nc\nd\n", "a\nb\nd\n", "a\nc\nd\n", "a\nd\n", "d\n"] {
        let mut patch = patch(base, "a\nX\nd\n");
        let hunks = shown(&patch);
        patch.rebase(&typed.into(), Origin::Editor);
        assert!(patch.hunks()[0].conflict, "{typed:?}");
        patch.rebase(&base.into(), Origin::Editor);
        assert_eq!(shown(&patch), hunks, "{typed:?}");
    }
}

#[test]
fn only_hunks_that_the_agent_changes_get_new_ids() {
    let mut patch = patch("a\nb\nc\nd\ne\n", "A\nb\nc\nd\nE\n");
    let before = ids(&patch);
    patch.propose(&"A\nb\nC\nd\nEE\n".into());
    let after = ids(&patch);
    assert_eq!((after.len(), after[0]), (3, before[0]));
    assert!(!after.contains(&before[1]));
}

#[test]
fn an_edit_of_an_old_text_is_merged_with_the_users_changes() {
    let mut patch = Patch::new("port=80\nx\nhost=a\ny\nmine\n".into());
    let seen = "port=81\nx\nhost=a\ny\nold\n".into();
    assert_eq!(patch.merge(&seen, &"port=81\nx\nhost=b\ny\nnew\n".into()), Ok(1));
    assert_eq!(patch.view(), "port=80\nx\nhost=b\ny\nmine\n");
    assert_eq!(patch.text_with(|_| true), "port=80\nx\nhost=b\ny\nnew\n");
}

/// Numbered lines, and an edit of them that adds only lines marked with `mark`.
fn edited(mark: char) -> impl Strategy<Value = String> {
    prop::collection::vec(0..8u8, 9).prop_map(move |choices| {
        let line = |(number, choice)| match choice {
            0 => String::new(),
            1 => format!("{mark}{number}😀\r\n"),
            2 => format!("{number}\r\n{mark}{number}\r\n"),
            _ => format!("{number}\r\n"),
        };
        choices.into_iter().enumerate().map(line).collect()
    })
}

fn assert_well_formed(patch: &Patch) {
    assert!(patch.hunks().windows(2).all(|pair| pair[0].lines.end <= pair[1].lines.start));
    for hunk in patch.hunks() {
        assert!(hunk.lines.end <= lines::count(patch.text()));
        let current = lines::slice(patch.text(), &hunk.lines);
        assert!(hunk.conflict || lines::same(&current, &patch.original(hunk)), "{patch:?}");
    }
    assert_eq!(
        patch.view(),
        patch.text_with(|hunk| !hunk.conflict),
        "the cached view is out of date"
    );
    let (stored, weave) = patch.to_stored();
    let loaded = Patch::from_stored(stored, weave).unwrap();
    assert_eq!(shown(&loaded), shown(patch));
    assert!(lines::same_file(loaded.text(), patch.text()));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn the_text_is_whatever_was_proposed_last(
        base in file(),
        steps in prop::collection::vec((file(), any::<bool>()), 1..5),
    ) {
        let mut patch = Patch::new(base.into());
        for (text, by_user) in steps {
            if by_user {
                patch.rebase(&text.into(), Origin::Editor);
            } else {
                patch.propose(&text.as_str().into());
                let result = String::from(patch.view());
                prop_assert_eq!(lines::to_lf(&result), lines::to_lf(&text));
            }
            assert_well_formed(&patch);
        }
    }

    #[test]
    fn exactly_the_applied_hunks_land(base in file(), agent in file(), mask: u8) {
        let mut patch = patch(&base, &agent);
        let all = ids(&patch);
        let chosen = |hunk: &Hunk| mask >> all.iter().position(|id| *id == hunk.id).unwrap() & 1 == 1;
        let after = patch.text_with(chosen);
        let accepted = patch.hunks().iter().filter(|hunk| chosen(hunk)).map(|hunk| hunk.id).collect();
        patch.accept(&accepted, DecisionId::fresh());
        patch.rebase(&after, Origin::Editor);
        prop_assert!(patch.hunks().iter().all(|hunk| !hunk.conflict && !accepted.contains(&hunk.id)));
        prop_assert_eq!(patch.hunks().len() + accepted.len(), all.len());
        prop_assert!(lines::same(&String::from(patch.view()), &agent));
    }

    #[test]
    fn minimal_splices_give_the_same_text(base in file(), agent in file()) {
        let patch = patch(&base, &agent);
        let mut text = patch.text().clone();
        for splice in patch.splices(patch.hunks()).iter().rev() {
            let Splice { chars, text: new } = splice.minimal(patch.text());
            for edge in [chars.start, chars.end] {
                prop_assert!(edge == 0 || patch.text().char(edge - 1) != '\r');
            }
            text.remove(chars.clone());
            text.insert(chars.start, &new);
        }
        prop_assert_eq!(text, patch.view());
    }

    #[test]
    fn rebasing_loses_neither_sides_lines(agent in edited('a'), user in edited('u')) {
        let base: String = (0..9).map(|number| format!("{number}\r\n")).collect();
        let mut patch = patch(&base, &agent);
        patch.rebase(&user.as_str().into(), Origin::Editor);
        assert_well_formed(&patch);
        let (merged, forced) = (String::from(patch.view()), String::from(patch.text_with(|_| true)));
        let marked = |text: &str, mark| -> Vec<String> {
            lines::split(text).filter(|line| line.starts_with(mark)).map(Into::into).collect()
        };
        prop_assert_eq!(marked(&merged, 'u'), marked(&user, 'u'));
        prop_assert_eq!(marked(&forced, 'a'), marked(&agent, 'a'));
        let from_either = |line: &str| lines::split(&user).any(|own| own == line) || line.starts_with('a');
        prop_assert!(lines::split(&merged).all(from_either));
    }
}

#[test]
fn a_second_paste_is_where_the_editor_says_though_the_text_is_the_same() {
    let function = "#[test]\nfn b() {\n    same();\n}\n\n";
    let (size, mut patch) = (function.len(), patch(function, &function.replace("same", "other")));
    for (chars, text) in [(size..size, function), (size..2 * size, ""), (0..0, function)] {
        patch.follow(&[crate::text::step::Step::ranged(patch.text(), chars, text)]);
    }
    assert_eq!(patch.view(), function.to_owned() + &function.replace("same", "other"));
}
