const assert = require("node:assert/strict");
const test = require("node:test");
const { loadAll } = require("./load.js");

const slowly = (id) => new Promise((resolve) => setTimeout(resolve, id, id * 2));

test("waits", async () => {
  assert.deepEqual(await loadAll([1, 2], slowly), [2, 4]);
});
