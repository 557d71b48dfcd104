//! The one way from bytes to text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

pub(crate) struct Decoded<'a> {
    /// Without a BOM, and with U+FFFD for each byte that did not decode.
    pub(crate) text: Cow<'a, str>,
    pub(crate) has_errors: bool,
    pub(crate) is_utf8: bool,
}

/// As UTF-8, unless a BOM says otherwise.
pub(crate) fn decode(bytes: &[u8]) -> Decoded<'_> {
    decode_as(bytes, UTF_8)
}

pub(crate) fn decode_as<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Decoded<'a> {
    let (text, used, has_errors) = encoding.decode(bytes);
    Decoded { text, has_errors, is_utf8: used == UTF_8 }
}

impl Decoded<'_> {
    /// Whether all of the bytes were text.
    pub(crate) fn is_exact(&self) -> bool {
        !self.has_errors && !self.text.contains('\0')
    }

    /// With LF endings, for a file that a person wrote.
    pub(crate) fn as_written(&self) -> Result<String, &'static str> {
        if self.text.contains('\0') {
            return Err("this is not UTF-8 text; save it as UTF-8");
        }
        Ok(self.text.replace("\r\n", "\n").replace('\r', "\n"))
    }
}
