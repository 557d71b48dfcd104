//! One of the user's files: on the disk, and in the editor.

use std::{path::Path, sync::Arc};

use ropey::Rope;

use super::{
    buffer::{Buffer, BufferName, TextChange},
    disk::{self, Content, File, Stamp},
    quirks,
    sync_state::{SyncEvent, SyncState},
};
use crate::{
    host::Editor,
    text::{
        compare, lines,
        step::{Origin, Step},
    },
};

#[derive(Clone, Debug)]
pub(super) struct Document {
    editor: Editor,
    pub(super) state: SyncState,
    pub(super) disk: Option<File>,
    seen: Option<Sighting>,
    /// Links can lead several buffers to one file. The last one was touched last, and counts.
    buffers: Vec<Buffer>,
    /// The buffer's text when it last matched the disk. For a file that is not UTF-8, only the
    /// editor knows how to decode it, so this is all that there is to compare with.
    clean_text: Option<Rope>,
    /// The editor has taken the buffer back to the disk's text, which did not change.
    pub(super) is_reverted: bool,
    /// The editor has changed the buffer to the disk's new text.
    pub(super) is_reloaded: bool,
    /// The unsaved text of a buffer that closed because its file had moved.
    pub(super) left_behind: Option<Rope>,
    /// Orders the open files by when the user last touched them.
    pub(super) touched: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Sighting {
    stamp: Option<Stamp>,
    /// A second write could have left the stamp as it is.
    is_too_recent: bool,
}

/// The result of a look at the disk.
#[derive(Clone)]
pub(super) struct Reading {
    previous: Option<Sighting>,
    sighting: Sighting,
    file: Option<File>,
    is_new: bool,
}

impl Reading {
    /// Whether the file has been written since the last look, if only with the same bytes.
    pub(super) fn is_written_again(&self) -> bool {
        self.is_new || self.previous.is_none_or(|previous| previous.stamp != self.sighting.stamp)
    }
}

impl Document {
    pub(super) fn new(editor: Editor) -> Self {
        let (disk, seen, buffers, clean_text, left_behind) = Default::default();
        let (state, (is_reverted, is_reloaded, touched)) = (SyncState::Closed, Default::default());
        Self {
            editor,
            state,
            disk,
            seen,
            buffers,
            clean_text,
            is_reverted,
            is_reloaded,
            left_behind,
            touched,
        }
    }

    /// Reads the file, unless it is as it was. With `is_thorough`, also if it only may have changed.
    pub(super) fn read(&self, path: &Path, is_thorough: bool) -> Option<Reading> {
        let stamp = Stamp::of(path);
        if self.seen.is_some_and(|seen| seen.stamp == stamp && !(seen.is_too_recent && is_thorough))
        {
            return None;
        }
        let sighting = Sighting { stamp, is_too_recent: stamp.is_some_and(Stamp::is_recent) };
        let file =
            disk::read_like(path, self.buffer().map(|buffer| &buffer.text).or(self.disk_text()));
        Some(Reading { previous: self.seen, sighting, is_new: file != self.disk, file })
    }

    /// Says whether the file has changed.
    pub(super) fn take_in(&mut self, reading: Option<Reading>) -> bool {
        // Another thread may have read the file since.
        let Some(reading) = reading.filter(|reading| reading.previous == self.seen) else {
            return false;
        };
        self.seen = Some(reading.sighting);
        if reading.is_new {
            (self.disk, self.clean_text) = (reading.file, None);
            let matches = self.disk.is_some() && self.matches_disk();
            self.advance(SyncEvent::DiskChanged, matches);
        }
        reading.is_new
    }

    pub(super) fn open(&mut self, name: Arc<BufferName>, version: i32, text: &str) {
        self.buffers.retain(|buffer| buffer.name.path != name.path);
        self.buffers.push(Buffer::new(name, version, text, self.disk_text(), self.editor));
        self.left_behind = None;
        self.advance_loaded(SyncEvent::Opened);
    }

    /// Returns the steps, if they say more than the two texts do.
    pub(super) fn change(
        &mut self,
        spelled: &Path,
        version: i32,
        changes: &[TextChange],
    ) -> Option<Vec<Step>> {
        self.bring_forward(spelled)?;
        let (was_stale, buffer) = (self.state == SyncState::Stale, self.buffers.last_mut()?);
        buffer.version = version;
        let steps: Vec<_> =
            changes.iter().map(|change| buffer.apply(change, self.editor)).collect();
        let steps: Option<Vec<_>> = steps.into_iter().collect();
        let event = if steps.is_some() { SyncEvent::Changed } else { SyncEvent::Opened };
        if was_stale {
            self.advance_loaded(event);
            self.is_reloaded = self.state == SyncState::Clean;
            return steps;
        }
        let is_typing = steps.as_ref().is_some_and(|steps| steps.iter().all(Step::is_in_one_line));
        let matches = match &self.clean_text {
            Some(clean) if is_typing => compare::equal(clean, &buffer.text),
            _ => self.matches_disk(),
        };
        self.advance(event, matches);
        self.is_reverted = self.state == SyncState::Clean;
        steps
    }

    pub(super) fn save(&mut self, spelled: &Path, reading: Option<Reading>) {
        self.bring_forward(spelled);
        let has_changed = self.take_in(reading);
        if self.state == SyncState::Lost
            && let Some((text, buffer)) = self.disk_text().cloned().zip(self.buffers.last_mut())
        {
            buffer.text = quirks::as_counted(self.editor, text);
        }
        if has_changed && self.disk_text().is_some() && !self.matches_disk() {
            // Something else, such as a formatter, has already written the file again.
            self.advance(SyncEvent::Saved, true);
            self.advance(SyncEvent::DiskChanged, false);
        } else {
            self.advance_loaded(SyncEvent::Saved);
        }
    }

    pub(super) fn close(&mut self, spelled: &Path) {
        let unsaved = self.unsaved_text().filter(|_| self.disk.is_none()).cloned();
        self.buffers.retain(|buffer| buffer.name.path != spelled);
        if self.buffers.is_empty() {
            self.left_behind = unsaved;
            self.advance(SyncEvent::Closed, false);
        } else {
            self.advance_loaded(SyncEvent::Opened);
        }
    }

    pub(super) fn assume(&mut self, text: Rope) {
        let on_disk = self.disk_text().map(|text| quirks::as_counted(self.editor, text.clone()));
        // The edit may have changed nothing but the final newline.
        let matches = on_disk.is_some_and(|on_disk| {
            lines::same_file(&on_disk, &text)
                && lines::is_terminated(&on_disk) == lines::is_terminated(&text)
        });
        self.advance(SyncEvent::EditAssumed(text), matches);
    }

    pub(super) fn advance(&mut self, event: SyncEvent, matches_disk: bool) {
        self.state = self.state.after(event, matches_disk);
        (self.is_reverted, self.is_reloaded) = (false, false);
        if self.state == SyncState::Clean {
            self.clean_text = self.buffer().map(|buffer| buffer.text.clone());
        }
    }

    /// After the editor has read or written the file. If we cannot decode that, we believe the editor.
    fn advance_loaded(&mut self, event: SyncEvent) {
        let is_undecoded = self.disk.is_some() && self.disk_text().is_none();
        self.advance(event, is_undecoded || self.matches_disk());
    }

    fn matches_disk(&self) -> bool {
        self.buffer().is_some_and(|buffer| {
            match (&self.disk, self.clean_text.as_ref().or(self.disk_text())) {
                (None, _) => lines::is_blank(&buffer.text),
                (Some(_), clean) => {
                    clean.is_some_and(|clean| quirks::is_saved(self.editor, clean, &buffer.text))
                }
            }
        })
    }

    /// Makes the buffer with this path the one that counts.
    fn bring_forward(&mut self, spelled: &Path) -> Option<()> {
        let index = self.buffers.iter().position(|buffer| buffer.name.path == spelled)?;
        if index + 1 < self.buffers.len() {
            self.buffers[index..].rotate_left(1);
            self.advance_loaded(SyncEvent::Opened);
        }
        Some(())
    }

    pub(super) fn buffer(&self) -> Option<&Buffer> {
        self.buffers.last()
    }

    pub(super) fn buffer_at(&self, spelled: &Path) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| buffer.name.path == spelled)
    }

    fn disk_text(&self) -> Option<&Rope> {
        self.disk.as_ref()?.text()
    }

    /// The editor's text, if the disk does not have it.
    pub(super) fn unsaved_text(&self) -> Option<&Rope> {
        match &self.state {
            SyncState::Unreported(text) => Some(text),
            SyncState::Dirty => self.buffer().map(|buffer| &buffer.text),
            SyncState::Closed | SyncState::Clean | SyncState::Stale | SyncState::Lost => None,
        }
    }

    /// The user's version of the file.
    pub(super) fn current(&self) -> Option<File> {
        let text = match &self.state {
            SyncState::Lost => {
                let reason = "is out of step with the editor; the user must save or reopen it";
                return Some(File { content: Content::Unreadable(reason.into()), mode: None });
            }
            SyncState::Closed | SyncState::Stale => return self.disk.clone(),
            SyncState::Unreported(text) => text.clone(),
            SyncState::Clean | SyncState::Dirty => match &self.buffer()?.text {
                text if quirks::is_empty_buffer(self.editor, text) => self
                    .disk_text()
                    .filter(|text| lines::is_blank(text))
                    .cloned()
                    .unwrap_or_default(),
                text => text.clone(),
            },
        };
        Some(match &self.disk {
            // Its text could not be turned back into its bytes.
            Some(file) if file.text().is_none() => file.clone(),
            Some(file) => file.with_text(text),
            None => File::plain(text),
        })
    }

    /// Where the present text came from, for a patch that has missed the steps to it.
    pub(super) fn origin(&self) -> Origin {
        match self.unsaved_text() {
            Some(_) => Origin::Editor,
            None if self.is_reverted => Origin::Revert,
            None => Origin::Disk,
        }
    }
}
