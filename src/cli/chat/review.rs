//! Going through the hunks one by one, as `git add -p` does.

use std::sync::Arc;

use super::Chat;
use crate::{
    cli::{Exit, screen},
    engine::{Command, Conversation},
    host::{HunkInfo, HunkKind, Level},
};

const HELP: &str = "y accept this hunk\nn reject it; a reason may follow\ns skip it, and leave it pending\n\
                    a accept it and all later ones\nd reject it and all later ones\nq stop here";

impl Chat {
    /// Nothing is written before the end, so that one undo takes back all that was accepted.
    pub(super) async fn review(&mut self, conversation: &Arc<Conversation>) -> Result<(), Exit> {
        let hunks = conversation.snapshot().hunks;
        let mut accepted = Vec::new();
        let reject = |hunks: &[HunkInfo], reason: &str| {
            let (hunks, conversation) = (
                Some(hunks.iter().map(|hunk| hunk.id.clone()).collect()),
                Some(conversation.id.clone()),
            );
            self.engine
                .execute(Command::Reject { hunks, reason: Some(reason.to_owned()), conversation })
                .map(drop)
        };
        if hunks.is_empty() {
            screen::notice(Level::Info, "There is nothing to review.");
        }
        'hunks: for (index, hunk) in hunks.iter().enumerate() {
            screen::hunk(&heading(hunk), &hunk.old_text, &hunk.new_text);
            loop {
                let prompt =
                    format!("({}/{}) Accept this hunk [y,n,s,a,d,q,?]? ", index + 1, hunks.len());
                let line = self.input.answer(&prompt).unwrap_or_else(|| "q".into());
                let (key, reason) = line.split_once(' ').unwrap_or((&line, ""));
                match key {
                    "y" => accepted.push(hunk.id.clone()),
                    "n" => reject(&hunks[index..=index], reason)?,
                    "s" | "q" => {}
                    "a" => accepted.extend(
                        hunks[index..]
                            .iter()
                            .filter(|later| later.id == hunk.id || !later.conflict)
                            .map(|later| later.id.clone()),
                    ),
                    "d" => reject(&hunks[index..], reason)?,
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
        // A file may have changed while the user was reading, which they have not agreed to overrule.
        let now = conversation.snapshot().hunks;
        let count = accepted.len();
        accepted.retain(|id| {
            now.iter().any(|hunk| {
                hunk.id == *id
                    && (!hunk.conflict
                        || hunks.iter().any(|seen| {
                            seen.id == *id && seen.conflict && seen.old_text == hunk.old_text
                        }))
            })
        });
        if accepted.len() < count {
            screen::warning(
                "some of those lines changed meanwhile, so their hunks were not written",
            );
        }
        if !accepted.is_empty() {
            self.engine.apply(conversation, Some(&accepted)).await;
        }
        Ok(())
    }
}

fn heading(hunk: &HunkInfo) -> String {
    let place = match (hunk.kind, &hunk.new_path) {
        (_, Some(to)) => format!("rename {} to {to}", hunk.path),
        (HunkKind::Create, _) => format!("create {}", hunk.path),
        (HunkKind::Delete, _) => format!("delete {}", hunk.path),
        _ => format!("{}:{}", hunk.path, hunk.range.start.line + 1),
    };
    format!(
        "@@ {place}{}",
        if hunk.conflict { " (conflict: this replaces your own change)" } else { "" }
    )
}
