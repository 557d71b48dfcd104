const assert = require("node:assert/strict");
const test = require("node:test");
const { sortNumbers } = require("./sort.js");

test("by value", () => {
  assert.deepEqual(sortNumbers([10, 9]), [9, 10]);
});

test("input stays", () => {
  const given = [3, -1, -20, 2.5];
  assert.deepEqual(sortNumbers(given), [-20, -1, 2.5, 3]);
  assert.deepEqual(given, [3, -1, -20, 2.5]);
});
