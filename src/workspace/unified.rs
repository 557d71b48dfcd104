//! Changes as a diff in git's format.

use std::{collections::BTreeSet, path::Path};

use super::{
    disk::File,
    documents::Documents,
    operation::{Action, Operation},
    path::{FilePath, with_slashes},
    proposal::{Changes, FileEdits},
    scope::Scope,
};
use crate::text::splice;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DiffStyle {
    /// For `git apply`: exact bytes, and paths from the top of the repository.
    Applying,
    /// For a person: conflicts are shown, and binary files only named.
    Reading,
}

pub(super) fn render(
    changes: &Changes,
    documents: &Documents,
    scope: &Scope,
    style: DiffStyle,
) -> Vec<u8> {
    let top = scope.base().ancestors().find(|folder| folder.join(".git").exists());
    let name = |path: &Path| match top.and_then(|top| path.strip_prefix(top).ok()) {
        Some(relative) if style == DiffStyle::Applying => with_slashes(relative),
        _ => scope.name(path).trim_start_matches('/').to_owned(),
    };
    let operations = changes.operations.iter().map(|(operation, _)| &operation.path);
    let paths: BTreeSet<&FilePath> = changes.edits.keys().copied().chain(operations).collect();

    let mut paths = Vec::from_iter(paths);
    paths.sort_by_cached_key(|path| (style == DiffStyle::Reading).then(|| documents.rank(path)));

    let mut output = Vec::new();
    for path in paths {
        let (old, new) = sides(changes, documents, path, style);
        let new_path =
            style.operation(changes, path).and_then(Operation::renamed_to).unwrap_or(path);
        if old != new || path != new_path {
            write_file(
                &mut output,
                (&name(path), old.as_ref()),
                (&name(new_path), new.as_ref()),
                style,
            );
        }
    }
    output
}

/// The user's file at `path`, and what the changes make of it.
pub(super) fn sides(
    changes: &Changes,
    documents: &Documents,
    path: &FilePath,
    style: DiffStyle,
) -> (Option<File>, Option<File>) {
    let edits = changes.edits.get(path).filter(|edits| style.shows(edits.is_orphaned));
    let old = documents.current(path).or_else(|| Some(File::plain(edits?.patch.text().clone())));
    let edited = match (edits, &old) {
        (Some(FileEdits { patch, hunks, .. }), Some(old)) => {
            let splices = patch.splices(hunks.iter().filter(|hunk| style.shows(hunk.conflict)));
            Some(old.with_text(splice::apply(patch.text(), &splices)))
        }
        _ => old.clone(),
    };
    let new = match style.operation(changes, path).map(|operation| &operation.action) {
        Some(Action::SetExecutable(executable)) => {
            edited.map(|file| file.with_executable(*executable))
        }
        Some(Action::Create(file) | Action::Replace { new: file, .. }) => Some(file.clone()),
        Some(Action::Delete(_)) => None,
        Some(Action::RenameTo(_)) | None => edited,
    };
    (old, new)
}

impl DiffStyle {
    fn shows(self, conflict: bool) -> bool {
        !conflict || self == Self::Reading
    }

    fn operation<'a>(self, changes: &'a Changes, path: &FilePath) -> Option<&'a Operation> {
        let (operation, conflict) = changes.operation_from(path)?;
        self.shows(*conflict).then_some(operation)
    }
}

type Side<'a> = (&'a str, Option<&'a File>);

fn write_file(
    output: &mut Vec<u8>,
    (old_name, old): Side,
    (new_name, new): Side,
    style: DiffStyle,
) {
    let (old_label, new_label) = (quote(&format!("a/{old_name}")), quote(&format!("b/{new_name}")));
    let mode = |file: &File| if file.is_executable() { "100755" } else { "100644" };
    let mut header = format!("diff --git {old_label} {new_label}\n");
    match (old, new) {
        (None, Some(new)) => header += &format!("new file mode {}\n", mode(new)),
        (Some(old), None) => header += &format!("deleted file mode {}\n", mode(old)),
        (Some(old), Some(new)) if old.is_executable() != new.is_executable() => {
            header += &format!("old mode {}\nnew mode {}\n", mode(old), mode(new));
        }
        _ => {}
    }
    if old_name != new_name {
        header += &format!("rename from {}\nrename to {}\n", quote(old_name), quote(new_name));
    }
    output.extend(header.bytes());

    let bytes = |file: Option<&File>| file.and_then(File::bytes).unwrap_or_default();
    let (old_bytes, new_bytes) = (bytes(old), bytes(new));
    if old_bytes == new_bytes {
        return;
    }
    if style == DiffStyle::Reading
        && [old, new].into_iter().flatten().any(|file| file.text().is_none())
    {
        return output.extend(format!("Binary files {old_label} and {new_label} differ\n").bytes());
    }
    for (marker, label, file) in [("---", old_label, old), ("+++", new_label, new)] {
        // git ends a name that has a space with a tab.
        let end = if label.contains(' ') { "\t" } else { "" };
        let label = if file.is_some() { format!("{label}{end}") } else { "/dev/null".into() };
        output.extend(format!("{marker} {label}\n").bytes());
    }
    write_hunks(output, &old_bytes, &new_bytes);
}

/// `similar` has a formatter, but it breaks lines at a lone CR, which git does not.
fn write_hunks(output: &mut Vec<u8>, old: &[u8], new: &[u8]) {
    let split = |bytes| <[u8]>::split_inclusive(bytes, |byte| *byte == b'\n').collect::<Vec<_>>();
    let (old, new) = (split(old), split(new));
    let deadline = Some(std::time::Instant::now() + std::time::Duration::from_secs(1));
    let operations =
        similar::capture_diff_slices_deadline(similar::Algorithm::Myers, &old, &new, deadline);
    for group in similar::group_diff_ops(operations, 3) {
        output.extend(format!("{}\n", similar::udiff::UnifiedHunkHeader::new(&group)).bytes());
        for change in group.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            output.extend(change.tag().to_string().bytes());
            output.extend(change.value());
            if !change.value().ends_with(b"\n") {
                output.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

fn quote(name: &str) -> String {
    if !name
        .contains(|character: char| matches!(character, '"' | '\\') || character.is_ascii_control())
    {
        return name.to_owned();
    }
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        control if control.is_ascii_control() => format!("\\{:03o}", u32::from(control)),
        plain => plain.to_string(),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}
