const assert = require("node:assert/strict");
const test = require("node:test");
const { first, last } = require("./list.js");

test("last item", () => {
  assert.deepEqual(last([1, 2, 3]), 3);
});

test("edges", () => {
  const given = ["a", "b"];
  assert.deepEqual(last(given), "b");
  assert.deepEqual(given, ["a", "b"]);
  assert.deepEqual(last([]), undefined);
  assert.deepEqual(first(given), "a");
});
