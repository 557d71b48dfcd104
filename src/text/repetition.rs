//! Telling that a text has begun to say the same thing over and over.

const PROBE_BYTES: usize = 64;
const MIN_COPIES: usize = 3;
const MIN_BYTES: usize = 1_000;
const MAX_PASSAGE_BYTES: usize = 8_000;

/// Whether `text` ends in a long row of exact copies of one passage.
pub(crate) fn ends_in_copies(text: &str) -> bool {
    let bytes = text.as_bytes();
    let Some(probe) = bytes.last_chunk::<PROBE_BYTES>() else { return false };
    let mut earlier = bytes.windows(PROBE_BYTES).rev().take(MAX_PASSAGE_BYTES).skip(1);
    let Some(passage) = earlier.position(|own| own == probe).map(|at| at + 1) else { return false };
    let start = bytes.len().checked_sub(MIN_BYTES.max(MIN_COPIES * passage));
    start.is_some_and(|start| bytes[start..].starts_with(&bytes[start + passage..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_row_of_exact_copies_counts() {
        let numbered = |count| (0..count).map(|at| format!("Step {at} is done.\n"));
        let passage: String = numbered(40).collect();
        assert!(ends_in_copies(&format!("Well. {}", "Ça marche.\n".repeat(100))));
        assert!(ends_in_copies(&passage.repeat(3)));
        assert!(!ends_in_copies(&passage.repeat(2)));
        assert!(!ends_in_copies(&"Ça marche.\n".repeat(20)));
        assert!(!ends_in_copies(&numbered(400).collect::<String>()));
    }
}
