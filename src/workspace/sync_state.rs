//! How the editor's copy of a file stands to the disk.

use ropey::Rope;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum SyncState {
    /// The editor does not have the file open, so the disk counts.
    Closed,
    /// The editor took an edit into a buffer that it does not report, and this is that text.
    Unreported(Rope),
    /// The buffer matches the disk.
    Clean,
    /// The buffer has unsaved changes, which outrank the disk.
    Dirty,
    /// The buffer matched the disk, and then the disk changed. The disk counts until a reload.
    Stale,
    /// A change to the buffer was lost, so its text is unknown until it is saved or sent whole.
    Lost,
}

#[derive(Clone, Debug)]
pub(super) enum SyncEvent {
    /// The editor has sent the buffer's whole text.
    Opened,
    Changed,
    Saved,
    Closed,
    ChangeLost,
    DiskChanged,
    /// The editor says that it applied an edit which gives this text.
    EditAssumed(Rope),
    /// The file was deleted or renamed. Helix keeps its buffer open, which must not hide that.
    Vacated,
}

impl SyncState {
    /// `matches_disk` is whether the editor's text is that of the disk after the event.
    pub(super) fn after(&self, event: SyncEvent, matches_disk: bool) -> Self {
        use SyncEvent as Event;
        let or_clean = |state| if matches_disk { Self::Clean } else { state };
        match (self, event) {
            (_, Event::Closed) => Self::Closed,
            (_, Event::Opened) => or_clean(Self::Dirty),
            (Self::Closed | Self::Unreported(_), Event::EditAssumed(text)) if !matches_disk => {
                Self::Unreported(text)
            }
            (Self::Closed | Self::Unreported(_), _) => Self::Closed,
            (_, Event::EditAssumed(_)) => self.clone(),
            (Self::Lost, Event::Saved) => or_clean(Self::Lost),
            (Self::Lost, _) | (_, Event::ChangeLost) => Self::Lost,
            (_, Event::Vacated) => Self::Stale,
            (Self::Clean | Self::Stale, Event::DiskChanged) => or_clean(Self::Stale),
            (_, Event::Changed | Event::Saved | Event::DiskChanged) => or_clean(Self::Dirty),
        }
    }
}
