const assert = require("node:assert/strict");
const test = require("node:test");
const { withDefaults } = require("./options.js");

test("zero", () => {
  assert.deepEqual(withDefaults({ retries: 0 }).retries, 0);
});

test("others", () => {
  assert.deepEqual(withDefaults({}), { retries: 3, verbose: true });
  assert.deepEqual(withDefaults({ retries: 5, verbose: false }), { retries: 5, verbose: false });
});
