const assert = require("node:assert/strict");
const test = require("node:test");
const { sortNumbers } = require("./sort.js");

test("by value", () => {
  assert.deepEqual(sortNumbers([10, 9]), [9, 10]);
});
