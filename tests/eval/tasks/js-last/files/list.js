function first(items) {
  return items[0];
}

function last(items) {
  return items[items.length];
}

module.exports = { first, last };
