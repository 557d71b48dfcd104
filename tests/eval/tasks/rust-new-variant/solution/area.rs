use crate::shape::Shape;

pub fn area(shape: &Shape) -> f64 {
    match shape {
        Shape::Square { side } => side * side,
        Shape::Rectangle { width, height } => width * height,
        Shape::Triangle { base, height } => base * height / 2.0,
    }
}
