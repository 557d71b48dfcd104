/// Splits `key = value` at the first `=`, and trims both sides.
/// Returns `None` if there is no `=`, or if the key is empty.
pub fn parse_pair(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once('=')?;
    (!key.trim().is_empty()).then(|| (key.trim(), value.trim()))
}
