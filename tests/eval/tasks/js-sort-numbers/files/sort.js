function sortNumbers(numbers) {
  return [...numbers].sort();
}

module.exports = { sortNumbers };
