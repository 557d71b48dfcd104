mod stock;
use stock::*;

#[test]
fn oversold() {
    assert_eq!(remaining(2, 5), 0);
}
