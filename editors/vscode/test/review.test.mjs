// The review's pure parts: what fits in place, the two sides of a diff, and the numbering.

import { build } from "esbuild";
import assert from "node:assert/strict";
import { test } from "node:test";

const { outputFiles } = await build({
  stdin: {
    contents: ["inPlace", "layout", "progress"]
      .map((name) => `export * from "../src/review/${name}";`)
      .join(""),
    resolveDir: import.meta.dirname,
  },
  bundle: true,
  format: "esm",
  write: false,
});
const source = Buffer.from(outputFiles[0].contents).toString("base64");
const { draw, layOut, Progress, translate, viewOf } = await import(
  `data:text/javascript;base64,${source}`
);

const ROOM = { tabSize: 4, width: 80 };

function hunk(line, oldText, newText, rest) {
  const old = oldText.split("\n");
  const end = { line: line + old.length - 1, character: old.at(-1).length };
  const range = { start: { line, character: 0 }, end };
  return { kind: "edit", conversation: "a", range, oldText, newText, ...rest };
}

test("changed words are placed in UTF-16 units, on their own line", () => {
  const words = [[6, 7, 6, 8]];
  const drawing = draw(hunk(4, "🛒\r\n\t🛒 x\r\n", "🛒\r\n\t🛒 🟢y\r\n", { words }), "🛒", ROOM);
  const [start, end] = [4, 5].map((character) => ({ line: 5, character }));
  assert.deepEqual(drawing, { words: [{ start, end, text: "🟢y" }], ends: [], isWhole: true });
});

test("new text is whole in place only if all of it can be read there", () => {
  for (const [why, oldText, newText, isWhole] of [
    ["one line for one", "  a\n", "  b\n", true],
    ["a deletion", "a\nb\n", "", true],
    ["more lines than before", "a\n", "b\nc\n", false],
    ["past the right edge", "a\n", `${"b".repeat(80)}\n`, false],
    ["tabs that reach past it", "a\n", `${"\t".repeat(20)}b\n`, false],
    ["less indentation, which leaving it out would hide", "  a\n", "b\n", false],
    ["a character that reorders text", "a\n", "b\u202ec\n", false],
  ]) {
    const drawing = draw(hunk(0, oldText, newText), oldText.split("\n")[0], ROOM);
    assert.equal(drawing.isWhole, isWhole, why);
  }
});

test("a diff has both texts of rival hunks, and a line below the last", () => {
  const rival = hunk(1, "two", "2", { conversation: "b" });
  const layout = layOut("one\r\ntwo", [hunk(1, "two", "TWO"), rival]);
  assert.deepEqual([layout.old, layout.new], ["one\ntwo\n", "one\nTWO\n2\n"]);
  assert.deepEqual(
    layout.placed.map((it) => it.new.end),
    [2, 3],
  );
});

test("a conversation's lines leave out conflicts and the hunks of others", () => {
  const layout = layOut("a\nb\nc\nd\n", [
    hunk(0, "a\n", "1\n2\n", { conversation: "b" }),
    hunk(1, "b\n", "", { conflict: true }),
    hunk(3, "", "x\ny\n"),
  ]);
  assert.equal(layout.new, "1\n2\nc\nx\ny\nd\n");
  const view = viewOf(layout, "a");
  assert.equal(view.new, "a\nb\nc\nx\ny\nd\n");
  const lines = [0, 1, 2, 3, 4, 5];
  assert.deepEqual(
    lines.map((line) => translate(layout, view, line)),
    [undefined, undefined, 2, 3, 4, 5],
  );
});

test("the total holds while the user decides, and follows the agent", () => {
  const progress = new Progress();
  for (const [why, chosen, pending, labels] of [
    ["the start", "", "abcd", "1 2 3 4 of 4"],
    ["a decision", "b", "acd", "1 3 4 of 4"],
    ["another", "a", "cd", "3 4 of 4"],
    ["an undo", "", "acd", "1 3 4 of 4"],
    ["the agent rewrites that hunk", "", "ecd", "2 3 4 of 4"],
    ["it adds one", "", "ecdf", "2 3 4 5 of 5"],
    ["it takes one back", "", "ecf", "2 3 4 of 4"],
    ["the end", "ecf", "", " of 0"],
    ["the next review", "", "g", "1 of 1"],
  ]) {
    for (const key of chosen) progress.choose(key);
    progress.update([...pending]);
    const numbers = [...pending].map((key) => parseInt(progress.label(key)));
    assert.equal(`${numbers.join(" ")} of ${progress.total}`, labels, why);
  }
});
