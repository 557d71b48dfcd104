const assert = require("node:assert/strict");
const test = require("node:test");
const { withDefaults } = require("./options.js");

test("zero", () => {
  assert.deepEqual(withDefaults({ retries: 0 }).retries, 0);
});
