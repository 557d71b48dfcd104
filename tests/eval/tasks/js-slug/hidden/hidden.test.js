const assert = require("node:assert/strict");
const test = require("node:test");
const { slug } = require("./slug.js");

test("two words", () => {
  assert.deepEqual(slug("Hello World"), "hello-world");
});

test("edges", () => {
  assert.deepEqual(slug("  Top 10: cats & dogs!"), "top-10-cats-dogs");
  assert.deepEqual(slug("a_b"), "a-b");
  assert.deepEqual(slug("?!"), "");
});
