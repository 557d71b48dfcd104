function first(items) {
  return items[0];
}

function last(items) {
  return items[items.length - 1];
}

module.exports = { first, last };
