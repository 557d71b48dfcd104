mod stock;
use stock::*;

#[test]
fn oversold() {
    assert_eq!(remaining(2, 5), 0);
}

#[test]
fn others() {
    assert_eq!(remaining(5, 2), 3);
    assert_eq!(remaining(4, 4), 0);
    assert_eq!(remaining(u32::MAX, 1), u32::MAX - 1);
}
