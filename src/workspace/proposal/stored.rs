//! A proposal in the store's format 2. Renaming a field or a variant here changes that format.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize, de::Error};

use super::{Proposal, SavedProposal, format1};
use crate::{
    text::patch::{DecisionId, Fate, HunkId, Patch, StoredPatch, Verdict},
    workspace::{
        disk::{Content, File},
        operation::{Action, Operation},
        path::FilePath,
        stored::{Blob, Blobs, Part},
    },
};

#[derive(Deserialize)]
struct Version {
    /// Format 1 has none.
    format: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct StoredProposal {
    format: u32,
    /// Each one's weave is the blob that is named by the file's URI.
    patches: BTreeMap<FilePath, StoredPatch>,
    operations: Vec<StoredOperation>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    former_names: BTreeMap<FilePath, FilePath>,
    pending: usize,
}

#[derive(Serialize, Deserialize)]
struct StoredOperation {
    id: HunkId,
    path: FilePath,
    action: StoredAction,
    fate: Fate,
    news: Option<Verdict>,
    is_known_as_edited: bool,
    is_in_flight: bool,
    has_moved: bool,
}

#[derive(Serialize, Deserialize)]
enum StoredAction {
    Create(StoredFile),
    Delete(StoredFile),
    RenameTo(FilePath),
    Replace { old: StoredFile, new: StoredFile },
    SetExecutable(bool),
}

#[derive(Serialize, Deserialize)]
struct StoredFile {
    blob: String,
    /// `None` for binary content.
    bom: Option<bool>,
    mode: Option<u32>,
}

impl SavedProposal {
    pub(crate) fn to_part(&self) -> Part {
        let Proposal { patches, operations, .. } = &*self.proposal;
        let mut blobs = Blobs::new();
        let patches = patches.iter().map(|(path, patch)| {
            let (stored, weave) = patch.to_stored();
            blobs.insert(path.clone().into(), Blob::Text(weave));
            (path.clone(), stored)
        });
        let patches = patches.collect();
        let operations = operations.iter().map(|own| store_operation(own, &mut blobs)).collect();
        let pending = self.pending;
        let renames = self.proposal.users_renames();
        let former_names = renames.map(|[former, path]| (path.clone(), former.clone())).collect();
        Part::new(&StoredProposal { format: 2, patches, operations, former_names, pending }, blobs)
    }

    pub(crate) fn from_part(part: &Part) -> serde_json::Result<Self> {
        if serde_json::from_str::<Version>(&part.json)?.format.is_none() {
            return format1::read(&part.json);
        }
        let StoredProposal { patches, operations, former_names, pending, .. } =
            serde_json::from_str(&part.json)?;
        let mut proposal = Proposal { former_names, ..Proposal::default() };
        for (path, stored) in patches {
            let patch = Patch::from_stored(stored, part.text(&String::from(path.clone()))?);
            let patch = patch.ok_or_else(|| Error::custom("its edits do not fit their file"))?;
            proposal.patches.insert(path, Arc::new(patch));
        }
        for stored in operations {
            proposal.operations.push(Arc::new(load_operation(stored, part)?));
        }
        for (id, fate) in proposal.fates() {
            id.reserve();
            fate.decision().into_iter().for_each(DecisionId::reserve);
        }
        Ok(Self { proposal: Arc::new(proposal), pending })
    }
}

fn store_operation(operation: &Operation, blobs: &mut Blobs) -> StoredOperation {
    let Operation {
        id, path, action, fate, news, is_known_as_edited, is_in_flight, has_moved, ..
    } = operation.clone();
    let mut store = |side: &str, File { content, mode }: File| {
        let (bytes, bom) = match content {
            Content::Text { text, bom } => (Blob::Text(text), Some(bom)),
            Content::Binary(bytes) => (Blob::Bytes(bytes), None),
            // No operation is proposed on such a file.
            Content::Unreadable(_) => (Blob::Bytes(Arc::default()), None),
        };
        let blob = format!("{id}-{side}");
        blobs.insert(blob.clone(), bytes);
        StoredFile { blob, bom, mode }
    };
    let action = match action {
        Action::Create(file) => StoredAction::Create(store("new", file)),
        Action::Delete(file) => StoredAction::Delete(store("old", file)),
        Action::Replace { old, new } => {
            StoredAction::Replace { old: store("old", old), new: store("new", new) }
        }
        Action::RenameTo(to) => StoredAction::RenameTo(to),
        Action::SetExecutable(executable) => StoredAction::SetExecutable(executable),
    };
    StoredOperation { id, path, action, fate, news, is_known_as_edited, is_in_flight, has_moved }
}

fn load_operation(stored: StoredOperation, part: &Part) -> serde_json::Result<Operation> {
    let StoredOperation {
        id,
        path,
        action,
        fate,
        news,
        is_known_as_edited,
        is_in_flight,
        has_moved,
    } = stored;
    let load = |StoredFile { blob, bom, mode }| {
        let content = match bom {
            Some(bom) => Content::Text { text: part.text(&blob)?, bom },
            None => Content::Binary(part.bytes(&blob)?.into()),
        };
        serde_json::Result::Ok(File { content, mode })
    };
    let action = match action {
        StoredAction::Create(file) => Action::Create(load(file)?),
        StoredAction::Delete(file) => Action::Delete(load(file)?),
        StoredAction::Replace { old, new } => Action::Replace { old: load(old)?, new: load(new)? },
        StoredAction::RenameTo(to) => Action::RenameTo(to),
        StoredAction::SetExecutable(executable) => Action::SetExecutable(executable),
    };
    Ok(Operation {
        id,
        fate,
        news,
        is_known_as_edited,
        is_in_flight,
        has_moved,
        ..Operation::new(path, action)
    })
}
