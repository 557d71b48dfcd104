pub fn remaining(stock: u32, sold: u32) -> u32 {
    stock - sold
}
