pub fn largest(numbers: &[i32]) -> Option<i32> {
    let mut best = 0;
    for &number in numbers {
        if number > best {
            best = number;
        }
    }
    Some(best)
}
