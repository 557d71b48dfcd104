mod pair;
use pair::*;

#[test]
fn trims() {
    assert_eq!(parse_pair("a = 1"), Some(("a", "1")));
}

#[test]
fn edges() {
    assert_eq!(parse_pair("a=b=c"), Some(("a", "b=c")));
    assert_eq!(parse_pair("a="), Some(("a", "")));
    assert_eq!(parse_pair(" = 1"), None);
    assert_eq!(parse_pair("a"), None);
}
