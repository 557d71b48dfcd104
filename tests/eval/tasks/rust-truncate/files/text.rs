/// The first `limit` characters of `text`.
pub fn truncate(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_string();
    }
    text[..limit].to_string()
}
