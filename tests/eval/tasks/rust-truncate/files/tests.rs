mod text;
use text::*;

#[test]
fn accent() {
    assert_eq!(truncate("héllo", 2), "hé");
}
