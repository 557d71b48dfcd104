/// Splits `key = value` at the first `=`, and trims both sides.
/// Returns `None` if there is no `=`, or if the key is empty.
pub fn parse_pair(line: &str) -> Option<(&str, &str)> {
    todo!("{line}")
}
