//! Measures matching on quotes of real code whose presentation a model got wrong.
//!
//! `MATCHING_CORPUS` names a folder of sources in place of the project's own, and `MATCHING_EDITS`
//! how many edits to make of each kind.

#![allow(clippy::print_stdout)]

use std::path::PathBuf;

use super::{Occurrences, key, replace};
use crate::text::lines;

/// Gets a line and the indentation that all quoted lines share.
type Slip = fn(&str, usize) -> String;

const SLIPS: [(&str, Slip); 8] = [
    ("Trailing space", |line, _| format!("{} ", line.trim_end())),
    ("Common indentation dropped", |line, shared| line.get(shared..).unwrap_or_default().into()),
    ("One level more", |line, _| {
        indented(line, |indent| {
            format!("{}{indent}", if indent.contains('\t') { "\t" } else { "    " })
        })
    }),
    ("Indentation halved", |line, _| indented(line, |indent| indent.replace("  ", " "))),
    ("Tabs for spaces", |line, _| indented(line, |indent| indent.replace("    ", "\t"))),
    ("Spaces for tabs", |line, _| indented(line, |indent| indent.replace('\t', "    "))),
    ("Curly quotes and dashes", |line, _| {
        line.replace('"', "”").replace('\'', "’").replace('-', "–")
    }),
    ("Plain quotes and dashes", |line, _| line.chars().map(super::fold).collect()),
];

fn indented(line: &str, change: impl Fn(&str) -> String) -> String {
    let indent = lines::indentation(line);
    if line.trim().is_empty() { String::new() } else { change(indent) + &line[indent.len()..] }
}

#[derive(Default, Debug)]
struct Tally {
    right: usize,
    refused: usize,
    /// In the right place, with the new line at another indentation.
    misindented: usize,
    misplaced: usize,
    /// The quote fits several places, so there is no right one.
    ambiguous: usize,
    ambiguous_applied: usize,
}

fn corpus() -> Vec<String> {
    let folder = std::env::var_os("MATCHING_CORPUS")
        .map_or(env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    let is_source = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default();
        ["rs", "py", "js", "ts", "lua", "c", "h", "go"].iter().any(|known| extension == *known)
    };
    let walk =
        ignore::WalkBuilder::new(folder).require_git(false).sort_by_file_name(Ord::cmp).build();
    let paths = walk.flatten().map(ignore::DirEntry::into_path).filter(is_source);
    let texts = paths.filter_map(|path| std::fs::read_to_string(path).ok());
    texts
        .filter(|text| {
            (200..50_000).contains(&text.len()) && !text.contains('\r') && text.ends_with('\n')
        })
        .collect()
}

/// Quotes up to six lines, and replaces one of them or adds one below it.
fn try_one(text: &str, slip: Slip, random: &mut fastrand::Rng, tally: &mut Tally) -> Option<()> {
    let all: Vec<_> = text.lines().collect();
    let first = random.usize(..all.len());
    let quoted = all.get(first..first + random.usize(1..=6))?;
    let filled = || quoted.iter().enumerate().filter(|(_, line)| !line.trim().is_empty());
    let shared = filled().map(|(_, line)| lines::indentation(line).len()).min()?;
    let as_model =
        |lines: &[&str]| lines.iter().map(|line| slip(line, shared) + "\n").collect::<String>();
    let old = as_model(quoted);
    // What occurs as it is quoted is no miss.
    (!text.contains(&old)).then_some(())?;

    let (at, line) = random.choice(filled().collect::<Vec<_>>())?;
    let added = format!("{}CHANGED();", lines::indentation(line));
    let changed = [&quoted[..at + random.usize(..2)], &[&added], &quoted[at + 1..]].concat();
    let expected =
        [&all[..first], &changed, &all[first + quoted.len()..]].concat().join("\n") + "\n";
    let keys = |text: &str| text.lines().map(|line| key(line) + "\n").collect::<String>();
    let (haystack, needle) = (keys(text), keys(&old));
    let is_unique = haystack.find(&needle) == haystack.rfind(&needle);
    let trimmed =
        |text: &str| text.lines().map(|line| line.trim_end().to_owned()).collect::<Vec<_>>();

    // New text is literal, so its trailing space is kept.
    let replaced = replace(text, &old, &as_model(&changed), Occurrences::One);
    let count = match replaced.map(|replaced| String::from(replaced.applied_to(text.into()))) {
        Ok(done) if keys(&done) != keys(&expected) => {
            println!("Misplaced:\n{}\nquoted as\n{old}", quoted.join("\n"));
            &mut tally.misplaced
        }
        Ok(_) if !is_unique => &mut tally.ambiguous_applied,
        Err(_) if !is_unique => &mut tally.ambiguous,
        Ok(done) if trimmed(&done) == trimmed(&expected) => &mut tally.right,
        Ok(_) => &mut tally.misindented,
        Err(_) => &mut tally.refused,
    };
    *count += 1;
    Some(())
}

#[test]
fn near_misses_apply_where_they_were_meant() {
    let (corpus, mut random) = (corpus(), fastrand::Rng::with_seed(1));
    let edits = std::env::var("MATCHING_EDITS").map_or(100, |count| count.parse().unwrap());
    let (mut right, mut total, mut misplaced) = (0, 0, 0);
    println!("{} files", corpus.len());
    for (name, slip) in SLIPS {
        let mut tally = Tally::default();
        // A corpus may have next to no tabs or curly quotes.
        let tries = (0..edits * 200)
            .filter_map(|_| try_one(random.choice(&corpus)?, slip, &mut random, &mut tally));
        tries.take(edits).for_each(drop);
        println!("{name}: {tally:?}");
        right += tally.right;
        total += tally.right + tally.refused + tally.misindented + tally.misplaced;
        misplaced += tally.misplaced;
    }
    println!("{right} of {total} are right, and {misplaced} misplaced");
    assert!(total > edits && right * 100 >= total * 99 && misplaced == 0);
}
