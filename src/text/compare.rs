//! Comparing ropes without copying them. Ropes that come from one another share most of their
//! chunks, which are skipped unread.

use ropey::Rope;

/// How many bytes two texts share at their start, and how many of the rest at their end.
pub(super) fn shared_ends(a: &Rope, b: &Rope) -> (usize, usize) {
    let start = shared_start(a, b);
    let backwards = |text| {
        let chunks = Rope::chunks_at_byte(text, text.len_bytes()).0.reversed();
        chunks.map(str::as_bytes)
    };
    let rest = a.len_bytes().min(b.len_bytes()) - start;
    (start, if rest == 0 { 0 } else { shared(backwards(a), backwards(b), true).min(rest) })
}

/// [`shared_ends`] for plain bytes.
pub(super) fn shared_bytes(a: &[u8], b: &[u8]) -> (usize, usize) {
    const BLOCK: usize = 1024;
    let start = shared(a.chunks(BLOCK), b.chunks(BLOCK), false);
    (start, shared(a[start..].rchunks(BLOCK), b[start..].rchunks(BLOCK), true))
}

pub(super) fn shared_start(a: &Rope, b: &Rope) -> usize {
    if a.is_instance(b) {
        return a.len_bytes();
    }
    shared(a.chunks().map(str::as_bytes), b.chunks().map(str::as_bytes), false)
}

pub(crate) fn equal(a: &Rope, b: &Rope) -> bool {
    a.len_bytes() == b.len_bytes() && shared_start(a, b) == a.len_bytes()
}

/// `new` as a rope that shares its unchanged ends with `old`, and so takes little memory.
pub(crate) fn sharing(old: &Rope, new: &str) -> Rope {
    let start = shared(old.chunks().map(str::as_bytes), std::iter::once(new.as_bytes()), false);
    let start = new.floor_char_boundary(start);
    let backwards = old.chunks_at_byte(old.len_bytes()).0.reversed().map(str::as_bytes);
    let end = shared(backwards, std::iter::once(&new.as_bytes()[start..]), true);
    let middle = &new[start..new.ceil_char_boundary(new.len() - end.min(old.len_bytes() - start))];
    let end = old.len_bytes() - (new.len() - start - middle.len());

    let (mut text, start) = (old.clone(), old.byte_to_char(start));
    text.remove(start..old.byte_to_char(end));
    text.insert(start, middle);
    text
}

fn shared<'a>(
    mut a: impl Iterator<Item = &'a [u8]>,
    mut b: impl Iterator<Item = &'a [u8]>,
    from_end: bool,
) -> usize {
    // The bytes that come next, and those that are left.
    let take = |chunk: &'a [u8], count: usize| match from_end {
        true => (&chunk[chunk.len() - count..], &chunk[..chunk.len() - count]),
        false => chunk.split_at(count),
    };
    let (mut left, mut right, mut total): (&[u8], &[u8], _) = (&[], &[], 0);
    loop {
        for (chunk, chunks) in
            [(&mut left, &mut a as &mut dyn Iterator<Item = _>), (&mut right, &mut b)]
        {
            while chunk.is_empty() {
                let Some(next) = chunks.next() else { return total };
                *chunk = next;
            }
        }
        let count = left.len().min(right.len());
        let ((x, left_rest), (y, right_rest)) = (take(left, count), take(right, count));
        if !std::ptr::eq(x, y) && x != y {
            let is_equal = |(x, y): &(&u8, &u8)| x == y;
            let pairs = x.iter().zip(y);
            return total
                + match from_end {
                    true => pairs.rev().take_while(is_equal).count(),
                    false => pairs.take_while(is_equal).count(),
                };
        }
        (left, right, total) = (left_rest, right_rest, total + count);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::strategies::file;

    proptest! {
        #[test]
        fn sharing_gives_the_new_text(old in file(), new in file(), margin in 0..400usize) {
            let [old, new] = [old, new].map(|text| format!("{0}{text}{0}", "é😀 margin\n".repeat(margin)));
            let shared = sharing(&old.as_str().into(), &new);
            prop_assert_eq!(equal(&shared, &old.as_str().into()), old == new);
            prop_assert_eq!(String::from(shared), new);
        }
    }
}
