pub fn largest(numbers: &[i32]) -> Option<i32> {
    let mut best = *numbers.first()?;
    for &number in numbers {
        if number > best {
            best = number;
        }
    }
    Some(best)
}
