//! Exported conversations. Each is the user's own file, which pairls never changes or removes.

use std::{io::Write, path::PathBuf};

use crate::{
    settings::{self, stored},
    text::words,
};

const NAME_WORDS: usize = 6;

/// Under a name that no file has yet.
pub(super) fn write(title: &str, extension: &str, content: &str) -> std::io::Result<PathBuf> {
    let folder = settings::data_dir().ok_or(std::io::ErrorKind::NotFound)?.join("exports");
    stored::create_private_dir(&folder)?;
    let name: Vec<_> = words::split(title).take(NAME_WORDS).collect();
    let name: String = name.join("-").to_lowercase().chars().take(50).collect();
    let (prefix, suffix) = (format!("pairls-{name}-"), format!(".{extension}"));
    let mut file = tempfile::Builder::new().prefix(&prefix).suffix(&suffix).tempfile_in(folder)?;
    file.write_all(content.as_bytes())?;
    Ok(file.keep()?.1)
}
