//! Pairing the items of two lists, by the surest sign first.

/// Whether the items at these indices of the left and the right list belong together.
pub(crate) type Test<'a> = &'a dyn Fn(usize, usize) -> bool;

/// Each test in turn gives every unpaired item on the left the first free one on the right that passes.
pub(crate) fn pair_up(left: usize, right: usize, tests: &[Test]) -> Vec<(usize, usize)> {
    let (mut unpaired, mut free) = (Vec::from_iter(0..left), Vec::from_iter(0..right));
    let mut pairs = Vec::new();
    for test in tests {
        unpaired.retain(|own| {
            let found = free.iter().position(|other| test(*own, *other));
            pairs.extend(found.map(|at| (*own, free.remove(at))));
            found.is_none()
        });
    }
    pairs
}
