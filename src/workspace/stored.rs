//! How values that hold whole files are handed to the store. The files travel beside the JSON, so
//! that the store can keep each piece of a file only once.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use ropey::Rope;
use serde::de::Error;

#[derive(Clone, Debug)]
pub(crate) enum Blob {
    Text(Rope),
    Bytes(Arc<[u8]>),
}

/// By the names that the JSON has for them.
pub(crate) type Blobs = BTreeMap<String, Blob>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Part {
    pub(crate) json: String,
    pub(crate) blobs: Blobs,
}

impl Blob {
    pub(crate) fn bytes(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Text(text) => String::from(text).into_bytes().into(),
            Self::Bytes(bytes) => Cow::Borrowed(bytes),
        }
    }

    /// Whether the two are known to be equal without a look at their bytes.
    pub(crate) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.is_instance(b),
            (Self::Bytes(a), Self::Bytes(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Part {
    pub(crate) fn new(value: &impl serde::Serialize, blobs: Blobs) -> Self {
        Self { json: serde_json::to_string(value).unwrap_or_else(|_| "null".into()), blobs }
    }

    pub(super) fn bytes(&self, name: &str) -> serde_json::Result<Cow<'_, [u8]>> {
        self.blobs
            .get(name)
            .map(Blob::bytes)
            .ok_or_else(|| Error::custom(format!("{name} is missing")))
    }

    pub(crate) fn text(&self, name: &str) -> serde_json::Result<Rope> {
        str::from_utf8(&self.bytes(name)?).map(Rope::from).map_err(Error::custom)
    }
}
