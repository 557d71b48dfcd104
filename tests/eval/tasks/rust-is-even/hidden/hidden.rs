mod parity;
use parity::*;

#[test]
fn counts() {
    assert_eq!(count_even(&[1, 2, 4]), 2);
}

#[test]
fn signs() {
    assert!(is_even(0) && is_even(-2));
    assert!(!is_even(7) && !is_even(-3));
}
