mod area;
mod shape;
use area::area;
use shape::Shape;

#[test]
fn triangle() {
    assert_eq!(area(&Shape::Triangle { base: 4.0, height: 3.0 }), 6.0);
}
