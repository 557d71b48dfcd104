pub fn join_words(words: &[&str]) -> String {
    let joined = String::new();
    for (index, word) in words.iter().enumerate() {
        if index > 0 {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    joined
}
