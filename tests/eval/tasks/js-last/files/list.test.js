const assert = require("node:assert/strict");
const test = require("node:test");
const { first, last } = require("./list.js");

test("last item", () => {
  assert.deepEqual(last([1, 2, 3]), 3);
});
