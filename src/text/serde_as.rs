//! How ropes and bytes are stored.

pub(crate) mod rope {
    use ropey::Rope;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(text: &Rope, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(text)
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Rope, D::Error> {
        String::deserialize(from).map(Rope::from)
    }
}

pub(crate) mod base64 {
    use std::sync::Arc;

    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(crate) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Arc<[u8]>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map(Into::into).map_err(D::Error::custom)
    }
}
