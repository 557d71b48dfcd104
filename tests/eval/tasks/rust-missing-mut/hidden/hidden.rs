mod join;
use join::*;

#[test]
fn two_words() {
    assert_eq!(join_words(&["a", "b"]), "a b");
}

#[test]
fn edges() {
    assert_eq!(join_words(&[]), "");
    assert_eq!(join_words(&["one"]), "one");
}
