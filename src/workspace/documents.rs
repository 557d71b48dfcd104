//! The user's own text: open buffers over the disk.

use std::{collections::HashMap, path::PathBuf};

use ropey::Rope;

use super::{
    buffer::{self, Buffer, Standing, Step, TextChange},
    disk::{self, Content, File, Stamp},
    path::{FilePath, Folder, path_to_uri, uri_to_path},
};
use crate::{
    host::Editor,
    text::{lines, position::Coordinates},
};

#[derive(Debug, Default)]
pub(super) struct Documents {
    pub(super) editor: Editor,
    pub(super) folders: Vec<Folder>,
    /// By the path as spelled, since two links to one file are two buffers.
    buffers: HashMap<PathBuf, Buffer>,
    /// The files that are open or in a proposal.
    tracked: HashMap<FilePath, Tracked>,
    clock: u64,
}

#[derive(Debug)]
struct Tracked {
    disk: Option<File>,
    stamp: Option<Stamp>,
    stamp_is_reliable: bool,
    /// Accepted text in a buffer that the editor does not report.
    held: Option<Rope>,
}

impl Documents {
    pub(super) fn open(
        &mut self,
        uri: &str,
        language: &str,
        version: i32,
        text: &str,
    ) -> Option<FilePath> {
        let spelled = uri_to_path(uri)?;
        let path = FilePath::resolve(&spelled);
        self.buffers.remove(&spelled);
        self.refresh(&path);
        self.release(&path);
        self.clock += 1;
        let buffer = Buffer {
            uri: uri.to_owned(),
            path: path.clone(),
            language: language.to_owned(),
            version,
            text: buffer::as_counted(self.editor, text.into()),
            standing: Standing::Live,
            coordinates: buffer::coordinates(self.editor, text),
            last_touched: self.clock,
        };
        self.buffers.insert(spelled, buffer);
        Some(path)
    }

    pub(super) fn change(
        &mut self,
        uri: &str,
        version: i32,
        changes: &[TextChange],
    ) -> Option<(FilePath, Vec<Step>)> {
        let buffer = self.buffers.get_mut(&uri_to_path(uri)?)?;
        self.clock += 1;
        (buffer.version, buffer.last_touched) = (version, self.clock);
        let steps = changes.iter().map(|change| buffer.apply(change, self.editor)).collect();
        if buffer.standing == Standing::Outdated {
            // Reloaded or typed in: either way it now has what the user means.
            buffer.standing = Standing::Live;
            let path = buffer.path.clone();
            self.reread(&path);
            return Some((path, steps));
        }
        Some((buffer.path.clone(), steps))
    }

    pub(super) fn save(&mut self, uri: &str) -> Option<FilePath> {
        let spelled = uri_to_path(uri)?;
        let path = FilePath::resolve(&spelled);
        let changed = self.reread(&path).is_some();
        self.release(&path);
        let on_disk = self.disk(&path).and_then(File::text).cloned();
        if let Some(buffer) = self.buffers.get_mut(&spelled) {
            buffer.standing = match (buffer.standing, on_disk) {
                (Standing::Desynced, None) => Standing::Desynced,
                (Standing::Desynced, Some(text)) => {
                    buffer.text = buffer::as_counted(self.editor, text);
                    Standing::Live
                }
                // Something else, such as a formatter, has already written it again.
                (_, Some(text)) if changed && !lines::same_file(&text, &buffer.text) => {
                    Standing::Outdated
                }
                _ => Standing::Live,
            };
        }
        Some(path)
    }

    pub(super) fn close(&mut self, uri: &str) -> Option<FilePath> {
        self.buffers.remove(&uri_to_path(uri)?).map(|buffer| buffer.path)
    }

    pub(super) fn desync(&mut self, uri: &str) -> Option<FilePath> {
        let buffer = self.buffers.get_mut(&uri_to_path(uri)?)?;
        buffer.standing = Standing::Desynced;
        Some(buffer.path.clone())
    }

    /// Starts to track `path`, or looks at the disk again.
    pub(super) fn refresh(&mut self, path: &FilePath) {
        let Some(previous) = self.reread(path) else { return };
        let now = self.disk(path).cloned();
        for buffer in self.buffers.values_mut().filter(|buffer| buffer.path == *path) {
            let matches = |file: &Option<File>| {
                file.as_ref()
                    .and_then(File::text)
                    .is_some_and(|text| lines::same_file(text, &buffer.text))
            };
            buffer.standing = match buffer.standing {
                Standing::Live | Standing::Outdated if matches(&now) => Standing::Live,
                Standing::Live if matches(&previous) => Standing::Outdated,
                // The buffer of a file that did not exist.
                Standing::Live if previous.is_none() && lines::is_blank(&buffer.text) => {
                    Standing::Outdated
                }
                standing => standing,
            };
        }
    }

    /// If a tracked file changed on disk, returns what it was.
    fn reread(&mut self, path: &FilePath) -> Option<Option<File>> {
        let stamp = Stamp::of(path);
        let stamp_is_reliable = !stamp.is_some_and(Stamp::is_recent);
        let Some(tracked) = self.tracked.get_mut(path) else {
            let tracked = Tracked { disk: disk::read(path), stamp, stamp_is_reliable, held: None };
            self.tracked.insert(path.clone(), tracked);
            return None;
        };
        if tracked.stamp == stamp && tracked.stamp_is_reliable {
            return None;
        }
        (tracked.stamp, tracked.stamp_is_reliable) = (stamp, stamp_is_reliable);
        let now = disk::read(path);
        if now == tracked.disk {
            return None;
        }
        tracked.held = None;
        Some(std::mem::replace(&mut tracked.disk, now))
    }

    /// The user's version of a tracked file, as of the last [`Self::refresh`].
    pub(super) fn current(&self, path: &FilePath) -> Option<File> {
        let disk = self.disk(path);
        if self.buffer(path).is_some_and(|buffer| buffer.standing == Standing::Desynced) {
            let reason = "is out of step with the editor; the user must save or reopen it";
            return Some(File { content: Content::Unreadable(reason.into()), mode: None });
        }
        match (self.editor_text(path), disk) {
            (Some(text), Some(disk)) => Some(disk.with_text(text.clone())),
            (Some(text), None) => Some(File::plain(text.clone())),
            (None, disk) => disk.cloned(),
        }
    }

    pub(super) fn look(&mut self, path: &FilePath) -> Option<File> {
        self.refresh(path);
        self.current(path)
    }

    pub(super) fn disk(&self, path: &FilePath) -> Option<&File> {
        self.tracked.get(path)?.disk.as_ref()
    }

    /// The text that the editor has for `path`, if that is what counts.
    pub(super) fn editor_text(&self, path: &FilePath) -> Option<&Rope> {
        match self.buffer(path) {
            Some(buffer) => (buffer.standing == Standing::Live).then_some(&buffer.text),
            None => self.tracked.get(path)?.held.as_ref(),
        }
    }

    pub(super) fn is_unsaved(&self, path: &FilePath) -> bool {
        self.editor_text(path).is_some_and(|text| match self.disk(path) {
            Some(file) => !file.text().is_some_and(|on_disk| lines::same_file(text, on_disk)),
            None => !lines::is_blank(text),
        })
    }

    pub(super) fn is_outdated(&self, path: &FilePath) -> bool {
        self.buffer(path).is_some_and(|buffer| buffer.standing == Standing::Outdated)
    }

    pub(super) fn buffer(&self, path: &FilePath) -> Option<&Buffer> {
        let buffers = self.buffers.values().filter(|buffer| buffer.path == *path);
        buffers.max_by_key(|buffer| buffer.last_touched)
    }

    pub(super) fn active(&self) -> Option<&Buffer> {
        self.buffers.values().max_by_key(|buffer| buffer.last_touched)
    }

    pub(super) fn open_files(&self) -> Vec<FilePath> {
        let mut buffers: Vec<_> = self.buffers.values().collect();
        buffers.sort_by_key(|buffer| std::cmp::Reverse(buffer.last_touched));
        buffers.into_iter().map(|buffer| buffer.path.clone()).collect()
    }

    pub(super) fn buffer_at(&self, uri: &str) -> Option<&Buffer> {
        self.buffers.get(&uri_to_path(uri)?)
    }

    pub(super) fn is_tracked(&self, path: &FilePath) -> bool {
        self.tracked.contains_key(path)
    }

    pub(super) fn tracked(&self) -> Vec<FilePath> {
        self.tracked.keys().cloned().collect()
    }

    pub(super) fn hold(&mut self, path: &FilePath, text: Rope) {
        self.refresh(path);
        if let Some(tracked) = self.tracked.get_mut(path) {
            tracked.held = Some(text);
        }
    }

    fn release(&mut self, path: &FilePath) {
        if let Some(tracked) = self.tracked.get_mut(path) {
            tracked.held = None;
        }
    }

    /// The file was deleted or renamed. Helix keeps its buffer open, which must not hide that.
    pub(super) fn vacate(&mut self, path: &FilePath) {
        self.release(path);
        for buffer in self.buffers.values_mut().filter(|buffer| buffer.path == *path) {
            buffer.standing = Standing::Outdated;
        }
    }

    /// Stops tracking the files that nothing needs.
    pub(super) fn prune(&mut self, needed: impl Fn(&FilePath) -> bool) {
        let is_open = |path: &FilePath| self.buffers.values().any(|buffer| buffer.path == *path);
        self.tracked
            .retain(|path, tracked| tracked.held.is_some() || is_open(path) || needed(path));
    }

    pub(super) fn uri(&self, path: &FilePath) -> String {
        let spelled = self.buffer(path).map(|buffer| buffer.uri.clone());
        spelled
            .or_else(|| self.folders.iter().find_map(|folder| folder.uri_of(path)))
            .unwrap_or_else(|| path_to_uri(path))
    }

    /// How the editor counts positions in `text`, the text of `path`.
    pub(super) fn coordinates(&self, path: &FilePath, text: &Rope) -> Coordinates {
        match self.buffer(path) {
            Some(buffer) if buffer.standing == Standing::Live => buffer.coordinates,
            _ => buffer::coordinates(self.editor, &String::from(text)),
        }
    }
}
