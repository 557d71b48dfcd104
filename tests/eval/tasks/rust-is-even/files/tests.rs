mod parity;
use parity::*;

#[test]
fn counts() {
    assert_eq!(count_even(&[1, 2, 4]), 2);
}
