const assert = require("node:assert/strict");
const test = require("node:test");
const { formatPrice } = require("./format.js");
const { receipt } = require("./receipt.js");

const items = [{ name: "Tea", cents: 250 }];

test("symbol", () => {
  assert.deepEqual(formatPrice(100, "£"), "£1.00");
  assert.deepEqual(receipt({ items, symbol: "£" }), "Tea: £2.50");
});

test("default symbol", () => {
  assert.deepEqual(formatPrice(5), "$0.05");
  assert.deepEqual(receipt({ items }), "Tea: $2.50");
});
