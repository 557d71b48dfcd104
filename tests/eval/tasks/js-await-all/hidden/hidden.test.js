const assert = require("node:assert/strict");
const test = require("node:test");
const { loadAll } = require("./load.js");

const slowly = (id) => new Promise((resolve) => setTimeout(resolve, id, id * 2));

test("waits", async () => {
  assert.deepEqual(await loadAll([1, 2], slowly), [2, 4]);
});

test("keeps the order", async () => {
  assert.deepEqual(await loadAll([30, 1], slowly), [60, 2]);
  assert.deepEqual(await loadAll([], slowly), []);
});
