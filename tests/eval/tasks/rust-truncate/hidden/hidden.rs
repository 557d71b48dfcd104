mod text;
use text::*;

#[test]
fn accent() {
    assert_eq!(truncate("héllo", 2), "hé");
}

#[test]
fn edges() {
    assert_eq!(truncate("日本語", 5), "日本語");
    assert_eq!(truncate("abc", 0), "");
    assert_eq!(truncate("abc", 2), "ab");
}
