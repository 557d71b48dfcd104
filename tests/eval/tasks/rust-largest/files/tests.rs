mod extremes;
use extremes::*;

#[test]
fn negative() {
    assert_eq!(largest(&[-5, -2]), Some(-2));
}
