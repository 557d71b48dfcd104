mod pair;
use pair::*;

#[test]
fn trims() {
    assert_eq!(parse_pair("a = 1"), Some(("a", "1")));
}
