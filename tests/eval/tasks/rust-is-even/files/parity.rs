pub fn is_even(number: i32) -> bool {
    number % 2 == 1
}

pub fn count_even(numbers: &[i32]) -> usize {
    numbers.iter().filter(|number| is_even(**number)).count()
}
