const assert = require("node:assert/strict");
const test = require("node:test");
const { slug } = require("./slug.js");

test("two words", () => {
  assert.deepEqual(slug("Hello World"), "hello-world");
});
