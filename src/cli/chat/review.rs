//! Going through the hunks one by one, as `git add -p` does.

use std::{collections::HashMap, sync::Arc};

use super::Chat;
use crate::{
    cli::{Exit, hunk, ink, screen},
    engine::{Consent, Conversation},
    host::{HunkInfo, Level, Problem},
    present::with_words,
    workspace::FilePath,
};

const HELP: &str = "y accept this hunk\nn reject it; a reason may follow\ns skip it, and leave it pending\n\
                    a accept it and all later ones\nd reject it and all later ones\nq stop here\nv show it";

impl Chat {
    /// Nothing is written before the end, so that one undo takes back all that was accepted.
    pub(super) async fn review(&mut self, conversation: &Arc<Conversation>) -> Result<(), Exit> {
        let hunks = with_words(&conversation.snapshot().hunks);
        let (mut accepted, mut conflicts) = (Vec::new(), HashMap::new());
        let reject = |hunks: &[HunkInfo], reason: &str| {
            self.engine
                .reviews
                .reject(conversation, Some(&ids(hunks)), Some(reason.to_owned()))
                .map(drop)
        };
        if hunks.is_empty() {
            screen::notice(Level::Info, "There is nothing to review.");
        }
        let is_one_decision = |a: &HunkInfo, b: &HunkInfo| {
            a.generated && a.uri == b.uri && !a.conflict && !b.conflict
        };
        let (groups, mut start): (Vec<_>, _) = (hunks.chunk_by(is_one_decision).collect(), 0);
        'hunks: for (index, group) in groups.iter().copied().enumerate() {
            let (first, rest) = (&group[0], &hunks[start..]);
            start += group.len();
            let is_folded = first.generated && !first.conflict;
            if is_folded {
                summarise(group)
            } else {
                self.draw_hunks(conversation, group)
            }
            loop {
                let subject =
                    if is_folded { "file [y,n,s,a,d,q,v,?]" } else { "hunk [y,n,s,a,d,q,?]" };
                let prompt = format!("({}/{}) Accept this {subject}? ", index + 1, groups.len());
                let line = self.input.answer(&prompt).unwrap_or_else(|| "q".into());
                let (key, reason) = line.split_once(' ').unwrap_or((&line, ""));
                if matches!(key, "y" | "a") && first.conflict {
                    conflicts.insert(first.id.clone(), first.old_text.clone());
                }
                match key {
                    "y" => accepted.extend(ids(group)),
                    "n" => reject(group, reason)?,
                    "s" | "q" => {}
                    "a" => accepted.extend(ids(rest)),
                    "d" => reject(rest, reason)?,
                    "v" => {
                        self.draw_hunks(conversation, group);
                        continue;
                    }
                    _ => {
                        screen::notice(Level::Info, HELP);
                        continue;
                    }
                }
                if matches!(key, "a" | "d" | "q") {
                    break 'hunks;
                }
                break;
            }
        }
        // The user may have made some of these changes themselves while they were reading.
        let now = conversation.snapshot().hunks;
        accepted.retain(|id| now.iter().any(|hunk| hunk.id == *id));
        if !accepted.is_empty() {
            let consent =
                Consent { hunks: Some(accepted), conflicts: Some(conflicts), told: hunks };
            self.engine.reviews.apply(conversation, &consent).await;
        }
        Ok(())
    }

    /// `hunks` are of one file.
    fn draw_hunks(&self, conversation: &Conversation, hunks: &[HunkInfo]) {
        let path = FilePath::from_uri(&hunks[0].uri);
        let file = path.and_then(|path| self.engine.workspace.select(&path, None).ok());
        for own in hunks {
            ink::line(ink::PLAIN, "");
            hunk::draw(own, file.as_ref().map(|file| &file.text));
            let is_own = |problem: &&Problem| problem.hunk.as_ref() == Some(&own.id);
            conversation.problems().0.iter().filter(is_own).for_each(screen::problem);
        }
    }
}

fn summarise(hunks: &[HunkInfo]) {
    let (added, removed) = hunks
        .iter()
        .fold((0, 0), |(added, removed), own| (added + own.added, removed + own.removed));
    let summary =
        format!("\n@@ {} is generated: +{added} −{removed}; v shows the lines", hunks[0].path);
    ink::line(ink::CYAN.bold(), &summary);
}

fn ids(hunks: &[HunkInfo]) -> Vec<String> {
    hunks.iter().map(|hunk| hunk.id.clone()).collect()
}
