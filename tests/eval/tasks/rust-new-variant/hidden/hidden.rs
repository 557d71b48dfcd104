mod area;
mod shape;
use area::area;
use shape::Shape;

#[test]
fn triangle() {
    assert_eq!(area(&Shape::Triangle { base: 4.0, height: 3.0 }), 6.0);
}

#[test]
fn others() {
    assert_eq!(area(&Shape::Triangle { base: 1.0, height: 5.0 }), 2.5);
    assert_eq!(area(&Shape::Square { side: 3.0 }), 9.0);
    assert_eq!(area(&Shape::Rectangle { width: 2.0, height: 5.0 }), 10.0);
}
