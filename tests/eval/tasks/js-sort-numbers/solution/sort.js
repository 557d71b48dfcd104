function sortNumbers(numbers) {
  return [...numbers].sort((a, b) => a - b);
}

module.exports = { sortNumbers };
