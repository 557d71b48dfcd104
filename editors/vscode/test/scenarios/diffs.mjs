// The read-only diffs: of one file, and of the whole proposal.

import assert from "node:assert/strict";
import path from "node:path";
import { write } from "../launch.mjs";
import { until } from "../until.mjs";
import { edit, propose } from "./steps.mjs";

const CART = `"""A shopping cart."""

import sys

TAX = 0.2


def total(items):
    subtotal = sum(item.price for item in items)
    return subtotal * (1 + TAX)


def first(items):
    if items:
        return items[0]
    return None


def report(items):
    print("debug: reporting")
    for item in items:
        print(item.name)
    sys.stdout.flush()
`;
const IN_STOCK = "    for item in items:\n        if item.in_stock:\n            return item";
const LOCK = `a = 1\n${"\n".repeat(3)}b = 1\n`;
const create = (file_path, content) => ["write_file", { file_path, content }];
const saved = (code, name, text) =>
  until(`${name} to hold ${JSON.stringify(text)}`, () => code.onDisk(name) === text);

async function themes(code, name) {
  await code.page.mouse.move(20, 600);
  await code.screenshot(`${name} dark`);
  await code.theme("light");
  await code.screenshot(`${name} light`);
  await code.theme("dark");
  await code.page.setViewportSize({ width: 860, height: 820 });
  await code.screenshot(`${name} narrow`);
  await code.page.setViewportSize({ width: 1200, height: 820 });
}

export const scenarios = {
  async "diff: one tab has the whole proposal, and the keys go through it"(world) {
    const { code } = world;
    write(path.join(code.folder, "store/Cargo.lock"), LOCK);
    write(path.join(code.folder, "store/util.ts"), 'export const light = "🔴";\n');
    await code.open("store/cart.py", CART);
    await propose(
      world,
      edit("store/Cargo.lock", "a = 1", "a = 2"),
      edit("store/Cargo.lock", "b = 1", "b = 2"),
      edit("store/cart.py", "import sys", "import os\nimport sys"),
      edit("store/cart.py", "item.price", "item.cost"),
      edit("store/cart.py", "    if items:\n        return items[0]", IN_STOCK),
      edit("store/cart.py", '    print("debug: reporting")\n', ""),
      create("store/new.py", "def fresh():\n    return 1\n"),
      edit("store/util.ts", "🔴", "🟢"),
    );
    await code.hunks(4);
    await code.lens("Review +3 −2").waitFor();
    assert.equal(await code.lens("Accept").count(), 3);
    await code.goTo(9);
    await code.status("2 of 7").waitFor();
    await code.page.locator(".statusbar-item", { hasText: "pairls: 7 hunks left" }).waitFor();
    await themes(code, "in place");

    await code.press("Control+Alt+/");
    await code.activeTab("pairls proposal (4 files)");
    await code.red("item.price").waitFor();
    await code.green("item.in_stock").waitFor();
    await code.lens("4 of 7").waitFor();
    await until("syntax colours", async () => {
      const classes = await code
        .green("for item in items:")
        .first()
        .locator("span > span")
        .evaluateAll((all) => all.map((it) => it.classList[0]));
      return new Set(classes).size > 1;
    });
    await themes(code, "proposal");

    const press = async (key, then) => {
      await code.press(`Control+Alt+${key}`);
      await code.status(then).waitFor();
    };
    await code.status("1 of 7").waitFor();
    await press(",", "7 of 7");
    await code.lens("Accept all 2 changes in this generated file").waitFor();
    await code.screenshot("proposal end");
    await press(",", "6 of 7");
    await press(".", "7 of 7");
    await press(".", "1 of 7");
    await press("n", "2 of 7");
    await code.cursorAt(9);
    await press("y", "3 of 7");
    await code.cursorAt(14);
    await press("y", "4 of 7");
    await code.cursorAt(21);
    await press("n", "5 of 7");
    const cart = CART.replace("item.price", "item.cost");
    await saved(
      code,
      "store/cart.py",
      cart.replace("    if items:\n        return items[0]", IN_STOCK),
    );
    await code.activeTab("pairls proposal");
    await code.screenshot("proposal half done");
    await press("y", "6 of 7");
    await saved(code, "store/new.py", "def fresh():\n    return 1\n");
    await press("y", "7 of 7");
    await saved(code, "store/util.ts", 'export const light = "🟢";\n');
    await code.press("Control+Alt+y");
    await saved(code, "store/Cargo.lock", LOCK.replaceAll("1", "2"));
    await code.page.locator(".tab", { hasText: "pairls proposal" }).waitFor({ state: "detached" });
    assert.equal(await code.page.locator(".notification-toast").count(), 0);
  },

  async "diff: the proposal's tab takes in new files, renames and deletions, and a reload"(world) {
    const { code } = world;
    write(path.join(code.folder, "grow/from.txt"), "moving\n");
    write(path.join(code.folder, "grow/gone.txt"), "leaving\n");
    await code.open("grow/a.txt", "same\nbefore");
    await propose(world, edit("grow/a.txt", "before", "after"));
    await code.palette("pairls: Review the Whole Proposal");
    await code.green("after").waitFor();
    await code.newConversation();
    await propose(
      world,
      ["move_file", { file_path: "grow/from.txt", to: "grow/to.txt" }],
      ["delete_file", { file_path: "grow/gone.txt" }],
    );
    await code.lens("Show 2 more files").click();
    await code.lens("Accept renaming to grow/to.txt").waitFor();
    await code.red("leaving").waitFor();
    await code.lens("more files").waitFor({ state: "detached" });
    assert.equal(await code.page.locator(".tab", { hasText: "pairls proposal" }).count(), 1);
    await code.screenshot("proposal files");
    await (await code.topmost(code.editor.locator('[aria-label^="Open File"]:visible'))).click();
    await code.newText("after").waitFor();
    await code.page.locator(".tab", { hasText: "pairls proposal" }).click();

    // VS Code stores its open tabs every few seconds, and a page that unloads may be too late.
    await code.page.waitForTimeout(6000);
    await code.page.reload();
    await code.activeTab("pairls proposal (3 files)");
    await code.red("before").waitFor();
    await code.hunks(3);
    await code.lens("Accept deleting this file").click();
    await saved(code, "grow/gone.txt", undefined);
    await code.hunks(2);
    await code.titleButton("Accept All").click();
    await saved(code, "grow/a.txt", "same\nafter");
    await saved(code, "grow/to.txt", "moving\n");
  },

  async "diff: in a proposal taller than the window, each next hunk comes into view"(world) {
    const { code } = world;
    const file = (name, count) => {
      const hunks = Array.from({ length: count }, (_, index) => `${name}${index}`);
      const blocks = hunks.map((hunk) => `old ${hunk};\n${"filler\n".repeat(20)}`);
      write(path.join(code.folder, `tall/${name}.txt`), blocks.join(""));
      return hunks;
    };
    const names = [...file("a", 7), ...file("b", 7), ...file("c", 1)];
    await propose(
      world,
      ...names.map((it) => edit(`tall/${it[0]}.txt`, `old ${it};`, `new ${it};`)),
    );
    // The focus is still in the panel.
    await code.press("Control+Alt+/");
    await code.activeTab("pairls proposal (3 files)");
    const view = await code.editor.boundingBox();
    for (const [index, name] of names.entries()) {
      await code.status(new RegExp(`\\b${index + 1} of 15\\b`)).waitFor();
      await code.status("Accept").waitFor();
      await until(`${name} to be in view`, async () => {
        const { y, height } = await code.green(`new ${name};`).boundingBox();
        return y >= view.y && y + height <= view.y + view.height;
      });
      if (name === "b0") await code.screenshot("proposal tall");
      await code.press(index % 2 ? "Control+Alt+n" : "Control+Alt+y");
    }
    await until("the last accept", () => code.onDisk("tall/c.txt").startsWith("new c0;"));
    const kept = code.onDisk("tall/b.txt").match(/new b\d/g);
    assert.deepEqual(kept, ["new b1", "new b3", "new b5"]);
  },

  async "diff: a file's has every conversation's hunks, follows typing, and closes"(world) {
    const { code } = world;
    await code.open("no-extension", "one\n\n\nmiddle 🔴\n\n\ntwo\n");
    await propose(world, edit("no-extension", "one", "first\nand more"));
    await code.newConversation();
    await propose(world, edit("no-extension", "two", "second"));
    await code.lens("Diff").click();
    await code.green("and more").waitFor();
    await code.green("second").waitFor();
    await code.hunks(2);
    await code.screenshot("diff");

    await code.visit("no-extension", "one");
    await code.goTo(4);
    await code.press("End");
    await code.press("Backspace");
    await code.page.keyboard.insertText("🟢");
    await code.goTo(7);
    await code.page.keyboard.type("my ");
    await code.page.locator(".tab", { hasText: "no-extension (proposed)" }).click();
    await code.green("middle 🟢").waitFor();
    await code.red("my two").waitFor();
    await code.lens("Take proposed").waitFor();
    await code.screenshot("diff with a conflict");
    await code.lens("Take proposed").click();
    await code.hunks(1);
    await code.command("workbench.action.compareEditor.focusSecondarySide");
    await code.editor
      .locator(".editor.original .monaco-editor.focused")
      .waitFor({ state: "attached" });
    await code.press("Control+Alt+y");
    await code.page.locator(".tab", { hasText: "(proposed)" }).waitFor({ state: "detached" });
    await code.shows("first\nand more\n\n\nmiddle 🟢\n\n\nsecond");
  },

  async "diff: with format-on-save, accepting leaves no stray tab"(world) {
    const { code } = world;
    const settings = path.join(code.folder, ".vscode/settings.json");
    write(settings, { "editor.formatOnSave": true });
    try {
      const before = '{"a":1,\n\n\n"b":1,\n\n\n"c":1}\n';
      await code.open("untidy.json", before);
      await propose(
        world,
        ...["a", "b", "c"].map((key) => edit("untidy.json", `${key}":1`, `${key}":2`)),
      );
      await code.hunks(3);
      await (await code.topmost(code.lens("Diff"))).click();
      await code.green('"a":2').waitFor();
      await code.press("Control+Alt+y");
      await saved(code, "untidy.json", before.replace("1", "2"));
      await code.activeTab("untidy.json (proposed)");
      await code.cursorAt(4);
      await code.titleButton("Accept File").click();
      await saved(code, "untidy.json", before.replaceAll("1", "2"));
      const tabs = code.page.locator(".tab", { hasText: "untidy.json" });
      await until("one tab", async () => (await tabs.count()) === 1);
      await code.shows(before.replaceAll("1", "2"));
      assert.equal(await tabs.count(), 1);
    } finally {
      write(settings, {});
    }
  },
};
