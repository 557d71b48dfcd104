//! Keeping one program's findings in step with the proposal, in a task that no run waits long for.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Diagnostic, PATIENCE, Report, blocking,
    changes::{self, Change, Mentions, Words},
    compare,
    programs::{CARGO, Program},
    side::Side,
};
use crate::{
    host::{HunkInfo, HunkKind, Problem},
    text::{
        counted,
        diff::{self, LineEdit},
        ellipsize, lines, one_line,
    },
    workspace::{FilePath, Texts, View},
};

/// How many of the files that may use the changed code are looked at.
const MAX_CALLERS: usize = 40;
const MAX_PROBLEMS: usize = 200;
const MAX_MESSAGE_CHARS: usize = 500;
/// For how long the files that mention some words are not searched for again.
const MENTIONS_LAST: Duration = Duration::from_secs(30);
/// After the user's typing.
const PAUSE: Duration = Duration::from_millis(300);
/// How long a run waits for a server that was too slow the last time.
const SHORT_PATIENCE: Duration = Duration::from_millis(200);

/// Dropping it ends the task.
pub(super) struct Watch {
    /// Each wake has a higher number.
    wanted: watch::Sender<u64>,
    standing: Arc<watch::Sender<Standing>>,
    _running: DropGuard,
}

#[derive(Default)]
struct Standing {
    name: String,
    /// The wake that the report answers.
    answered: u64,
    report: Report,
    /// Somebody has given up waiting for the next report.
    is_overdue: bool,
    was_slow: bool,
}

struct Task {
    program: Program,
    proposed: Arc<Side>,
    baseline: Arc<Side>,
    standing: Arc<watch::Sender<Standing>>,
    mentions: Option<(Words, Mentions, Instant)>,
}

impl Watch {
    pub(super) fn start(program: Program, proposed: Arc<Side>, baseline: Arc<Side>) -> Self {
        let standing = Standing { name: program.name.clone(), ..Standing::default() };
        let (standing, (wanted, wakes)) =
            (Arc::new(watch::Sender::new(standing)), watch::channel(0));
        let task = Task { program, proposed, baseline, standing: standing.clone(), mentions: None };
        let running = CancellationToken::new();
        tokio::spawn(running.clone().run_until_cancelled_owned(task.run(wakes)));
        Self { wanted, standing, _running: running.drop_guard() }
    }

    pub(super) fn wake(&self) {
        self.wanted.send_modify(|number| *number += 1);
    }

    pub(super) fn settled(&self, is_patient: bool) -> impl Future<Output = ()> + use<> {
        let (standing, wanted) = (self.standing.clone(), *self.wanted.borrow());
        async move {
            let is_slow = {
                let standing = standing.borrow();
                standing.is_overdue || standing.was_slow
            };
            let patience = if is_slow && !is_patient { SHORT_PATIENCE } else { PATIENCE };
            let mut changes = standing.subscribe();
            let answered = async { _ = changes.wait_for(|own| own.answered >= wanted).await };
            _ = tokio::time::timeout(patience, answered).await;
            standing.send_modify(|own| own.is_overdue |= own.answered < wanted);
        }
    }

    /// What was found in an older text is left out once the answer is overdue, as it would mislead.
    pub(super) fn add_to(&self, all: &mut Report) {
        let Standing { name, report, is_overdue, .. } = &*self.standing.borrow();
        if *is_overdue {
            all.unknown.push(format!("{name} has not finished"));
        } else {
            all.problems.extend(report.problems.iter().cloned());
            all.unknown.extend(report.unknown.iter().cloned());
        }
    }
}

impl Task {
    async fn run(mut self, mut wakes: watch::Receiver<u64>) -> Option<()> {
        let (view, standing) = (self.proposed.services.view.clone(), self.standing.clone());
        let mut changes = view.proposal().every_change();
        wakes.changed().await.ok()?;
        loop {
            let (wanted, started) = (*wakes.borrow_and_update(), Instant::now());
            let (revision, mut texts) =
                (view.proposal().revision(), view.proposal().texts_now(true));
            let overdue = async {
                tokio::time::sleep(PATIENCE).await;
                standing.send_modify(|own| own.is_overdue = true);
                view.proposal().announce();
                std::future::pending().await
            };
            let outcome = tokio::select! {
                outcome = self.check() => outcome,
                _ = wakes.changed() => continue,
                never = overdue => never,
            };
            let report = outcome
                .unwrap_or_else(|reason| Report { unknown: vec![reason], ..Report::default() });
            // Typing alone starts no server, unless there are problems whose lines it moves.
            let follows_typing = !report.problems.is_empty();
            standing.send_modify(|own| {
                (own.answered, own.report, own.is_overdue) = (wanted, report, false);
                own.was_slow = started.elapsed() > PATIENCE;
            });
            view.proposal().announce();

            let outdated = async {
                while changes.changed().await.is_ok() {
                    tokio::time::sleep(PAUSE).await;
                    let follows_typing = follows_typing || self.proposed.is_running(&self.program);
                    if view.proposal().revision() != revision
                        || (follows_typing && has_changed(&mut texts, &view))
                    {
                        return;
                    }
                }
            };
            tokio::select! { _ = wakes.changed() => {}, () = outdated => {} }
        }
    }

    async fn check(&mut self) -> Result<Report, String> {
        let (view, program) = (self.proposed.services.view.clone(), self.program.clone());
        let changes = Arc::new(blocking(&view, move |view| changes::of(view, &program)).await?);
        if changes.is_empty() {
            return Ok(Report::default());
        }
        let (paths, unknown) = self.files_to_check(&view, &changes).await?;
        let mut errors = self.proposed.diagnose(&self.program, &paths).await?;
        errors.retain(|error| error.is_error);
        let old = self.old_errors(&errors, &changes).await?;
        let (mut added, source) = (compare::added(errors, old), self.program.name.clone());
        // The changed files come first, as the cause is most likely there.
        added.sort_by_cached_key(|error| {
            (change_of(&changes, &error.path).is_none(), error.clone())
        });
        added.truncate(MAX_PROBLEMS);
        let describe = move |view: &View| {
            let hunks = view.proposal().hunks(view.scope());
            let describe = |error| describe(view, &hunks, &changes, error, &source);
            added.into_iter().map(describe).collect()
        };
        Ok(Report { problems: blocking(&view, describe).await?, unknown })
    }

    /// Also says what is left out.
    async fn files_to_check(
        &mut self,
        view: &View,
        changes: &Arc<Vec<Change>>,
    ) -> Result<(Vec<FilePath>, Vec<String>), String> {
        let mut paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        if self.program.name == CARGO {
            return Ok((paths, Vec::new()));
        }
        let known = self.mentions.clone().filter(|(.., time)| time.elapsed() < MENTIONS_LAST);
        let (changes, program) = (changes.clone(), self.program.clone());
        let search = blocking(view, move |view| {
            let words = Words::of(&changes);
            known.filter(|(own, ..)| *own == words).unwrap_or_else(|| {
                let mentions = words.search(view, &program, &changes[0].path);
                (words, mentions, Instant::now())
            })
        });
        let (_, mentions, _) = self.mentions.insert(search.await?);
        let others = mentions.paths.iter().enumerate().filter(|(_, path)| !paths.contains(path));
        let others: Vec<_> = others.collect();
        let left_out = others.iter().skip(MAX_CALLERS).filter(|(at, _)| *at < mentions.with_names);
        let unknown = Some(left_out.count()).filter(|count| *count > 0).map(|count| {
            format!(
                "{} did not look at {} with the changed names",
                self.program.name,
                counted(count, "more file")
            )
        });
        paths.extend(others.into_iter().take(MAX_CALLERS).map(|(_, path)| path.clone()));
        Ok((paths, Vec::from_iter(unknown)))
    }

    /// Those that the user's own text has in the files with `errors`, at their places in the view.
    async fn old_errors(
        &self,
        errors: &[Diagnostic],
        changes: &[Change],
    ) -> Result<Vec<Diagnostic>, String> {
        let old_path = |error: &Diagnostic| match change_of(changes, &error.path) {
            Some(change) => change.old.as_ref().map(|_| change.old_path.clone()),
            None => Some(error.path.clone()),
        };
        let paths: BTreeSet<_> = errors.iter().filter_map(old_path).collect();
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut old = self.baseline.diagnose(&self.program, &Vec::from_iter(paths)).await?;
        old.retain(|error| error.is_error);
        for error in &mut old {
            if let Some(change) = changes.iter().find(|change| change.old_path == error.path) {
                error.line = diff::map_range(&(error.line..error.line + 1), &change.edits).start;
                error.path = change.path.clone();
            }
        }
        Ok(old)
    }
}

fn has_changed(texts: &mut Texts, view: &View) -> bool {
    tokio::task::block_in_place(|| !texts.same(&view.proposal().texts_now(true), view.scope()))
}

fn change_of<'a>(changes: &'a [Change], path: &FilePath) -> Option<&'a Change> {
    changes.iter().find(|change| change.path == *path)
}

fn describe(
    view: &View,
    hunks: &[HunkInfo],
    changes: &[Change],
    error: Diagnostic,
    source: &str,
) -> Problem {
    let Diagnostic { path, line, message, .. } = error;
    let change = change_of(changes, &path);
    let users_path = change.map_or(&path, |change| &change.old_path);
    let back = change.iter().flat_map(|change| &change.edits);
    let back: Vec<_> =
        back.map(|edit| LineEdit { old: edit.new.clone(), new: edit.old.clone() }).collect();
    let last = view.users_text(users_path).map_or(0, |text| lines::count(&text).saturating_sub(1));
    let users_uri = view.proposal().workspace().uri(users_path);
    let own: Vec<_> = hunks.iter().filter(|hunk| hunk.uri == users_uri && !hunk.conflict).collect();
    Problem {
        uri: view.proposal().workspace().uri(&path),
        path: view.scope().name(&path),
        line,
        message: ellipsize(&one_line(&message), MAX_MESSAGE_CHARS),
        source: source.to_owned(),
        hunk: hunk_at(&own, line).map(|hunk| hunk.id.clone()),
        users_line: diff::map_range(&(line..line + 1), &back).start.min(last),
        users_uri,
    }
}

/// Of one file's hunks: the one that has written this `line` of the view, or else the nearest.
fn hunk_at<'a>(hunks: &[&'a HunkInfo], line: usize) -> Option<&'a HunkInfo> {
    let mut growth = 0;
    let edits = hunks.iter().filter(|hunk| hunk.kind == HunkKind::Edit).map(|hunk| {
        let start = (hunk.range.start.line as usize).saturating_add_signed(growth);
        growth += hunk.added.cast_signed() - hunk.removed.cast_signed();
        (start.saturating_sub(line).max((line + 1).saturating_sub(start + hunk.added)), hunk)
    });
    edits.min_by_key(|(distance, _)| *distance).map(|(_, hunk)| hunk).or(hunks.first()).copied()
}
