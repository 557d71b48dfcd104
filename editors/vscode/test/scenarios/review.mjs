import assert from "node:assert/strict";
import path from "node:path";
import { write } from "../launch.mjs";
import { calls, reasoning, text } from "../model.mjs";
import { until } from "../until.mjs";
import { edit, finish, propose, SHOP } from "./steps.mjs";

const TEST = `from shop import total


def test_discount_comes_before_tax():
    assert total([60, 50], discount=10) == 120
`;

const PLAN = ["Take the discount off before tax", "Show cents in prices", "Add a test"];
const todos = (done) => {
  const status = (step) => (step < done ? "completed" : step > done ? "pending" : "in_progress");
  const list = PLAN.map((content, step) => ({ content, status: status(step) }));
  return ["write_todos", { todos: list }];
};

export const scenarios = {
  async "ask, todos tick, type meanwhile, accept one hunk, reject another, undo"(world) {
    const { code, model } = world;
    await code.open("shop.py", SHOP);
    await code.sees(".context", "shop.py");
    await code.send("Discounts are taxed, and prices lose their cents. Fix both.");
    await model.reply(
      reasoning("The order of operations in total() looks wrong."),
      calls(["read_file", { file_path: "shop.py" }], todos(0)),
    );
    assert.match(model.heard, /shop\.py/);
    await code.sees(".todos .in_progress", PLAN[0]);
    await code.sees(".tally", "0 of 3");

    const taxed = "    return subtotal * (1 + TAX) - discount";
    const fixed = "    net = max(subtotal - discount, 0)\n    return net * (1 + TAX)";
    await model.reply(calls(edit("shop.py", taxed, fixed), todos(1)));
    await code.sees(".todos .completed", PLAN[0]);
    await code.newText("net = max").waitFor();
    await code.page.locator(".statusbar-item", { hasText: "pairls: 1/3" }).waitFor();

    await code.goTo(3);
    await code.page.keyboard.type("CURRENCY = 'USD'\n");
    await model.reply(
      text("`total` now taxes what is left **after** the discount. Next, the cents."),
      calls(
        edit("shop.py", '"$" + str(amount)', 'f"${amount:,.2f}"'),
        ["write_file", { file_path: "tests/test_shop.py", content: TEST }],
        todos(2),
      ),
    );
    await code.sees(".tally", "2 of 3");
    await code.sees(".changes li", /shop\.py\s*\+3−2/);
    await code.hunks(2);
    await code.command("notifications.clearAll");
    await code.screenshot("dark");
    await code.theme("light");
    await code.screenshot("light");
    await code.theme("dark");
    await code.sidebarWidth(220);
    await code.screenshot("narrow", ".part.sidebar");
    await code.sidebarWidth(400);

    await model.reply(calls(todos(3)));
    await finish(world);
    await code.sees(".tally", "3 of 3");
    await code.sees(".usage", "10.5K");
    assert.equal(code.onDisk("shop.py"), SHOP);

    // The hunks began at lines 8 and 12, and the user typed a line above them.
    await code.goTo(1);
    await code.press("Control+Alt+.");
    await code.cursorAt(9);
    await code.press("Control+Alt+.");
    await code.cursorAt(13);
    await code.press("Control+Alt+,");
    await code.cursorAt(9);

    const typed = SHOP.replace("TAX =", "CURRENCY = 'USD'\nTAX =");
    // One of its two new lines has no room in place, so the key first shows the diff.
    await code.press("Control+Alt+y");
    await code.green("return net * (1 + TAX)").waitFor();
    await code.status("Accept").waitFor();
    await code.press("Control+Alt+y");
    await code.hunks(1);
    await code.cursorAt(14);
    await code.closeActive();
    await code.shows(typed.replace(taxed, fixed));
    await code.hunks(1);
    await code.lens("Reject").click();
    await code.activeTab("test_shop.py (proposed)");
    await code.closeActive();
    await code.hunks(0);
    await code.newText("amount").waitFor({ state: "detached" });

    await code.click("Undo last accept or reject");
    await code.hunks(1);
    await code.goTo(1);
    await code.press("Control+Alt+u");
    await code.hunks(2);
    await code.shows(typed);
    assert.equal(code.onDisk("shop.py"), SHOP, "a file with unsaved typing is not saved");
    await code.click("Reject all");
    await code.sees(".changes", "Nothing left to review");
  },

  async "accepting saves clean files, and nothing tidies them"(world) {
    const { code } = world;
    await code.open("clean.py", "a = 1\nuntidy = 2   \n");
    write(path.join(code.folder, "closed.py"), "b = 1\nuntidy = 2   \n");
    await propose(world, edit("clean.py", "a = 1", "a = 5"), edit("closed.py", "b = 1", "b = 5"), [
      "write_file",
      { file_path: "new/made.txt", content: "made\n" },
    ]);
    await code.click("Accept all");
    await until("the edit on disk", () => code.onDisk("clean.py") === "a = 5\nuntidy = 2   \n");
    await until("the new file on disk", () => code.onDisk("new/made.txt") === "made\n");
    await until("the closed file", () => code.onDisk("closed.py") === "b = 5\nuntidy = 2   \n");
    await code.page.locator(".tab.active", { hasText: "clean.py" }).waitFor();
  },

  async "files are created, renamed and deleted only when accepted"(world) {
    const { code } = world;
    write(path.join(code.folder, "old name.txt"), "moved\n");
    await code.open("doomed.txt", "going\n");
    await propose(
      world,
      ["delete_file", { file_path: "doomed.txt" }],
      ["move_file", { file_path: "old name.txt", to: "né[w].txt" }],
      ["write_file", { file_path: "born.txt", content: "fresh\n" }],
    );
    await code.lens("Accept deleting this file").waitFor();
    await code.screenshot("files");
    await code.panel.locator(".changes .rename .file").click();
    await code.lens("Accept renaming to né[w].txt").click();
    await until("the rename", () => code.onDisk("né[w].txt") === "moved\n");
    await code.green("fresh").waitFor();
    assert.deepEqual([code.onDisk("born.txt"), code.onDisk("doomed.txt")], [undefined, "going\n"]);
    await code.click("Accept all");
    await until(
      "the rest",
      () => code.onDisk("born.txt") === "fresh\n" && !code.onDisk("doomed.txt"),
    );
  },

  async "a conflict has three choices"(world) {
    const { code, model } = world;
    await code.open("clash.txt", "red\n\n\ngreen\n\n\nblue\n");
    const colours = ["red", "green", "blue"];
    await propose(world, ...colours.map((old) => edit("clash.txt", old, old.toUpperCase())));
    await code.hunks(3);
    for (const line of [1, 4, 7]) {
      await code.goTo(line);
      await code.page.keyboard.type("my ");
    }
    await code.sees('.changes [aria-label="3 conflicts"]');
    await code.newText("BLUE").waitFor();
    await code.lens("Take proposed").nth(2).waitFor();
    await code.screenshot("conflict");
    await code.click("Accept clash.txt");
    await code.notified("Skipped 3 conflicts");

    const choose = async (choice, left) => {
      await until(choice, async () => (await code.lens(choice).count()) === left + 1);
      await (await code.topmost(code.lens(choice))).click();
      await code.hunks(left);
    };
    await choose("Keep mine", 2);
    await code.cursorAt(4);
    await code.press("Control+Alt+y");
    await code.pick("Take proposed");
    await code.hunks(1);
    await code.shows("my red\n\n\nGREEN\n\n\nmy blue");
    await choose("Redo on my text", 0);
    await model.reply(calls(edit("clash.txt", "my blue", "my BLUE")));
    await finish(world, "Redone on yours.");
    await code.lens("Accept").click();
    await code.shows("my red\n\n\nGREEN\n\n\nmy BLUE");
  },

  async "Refactor Preview applies the ticked hunks, and the rest stay pending"(world) {
    const { code } = world;
    await code.open("preview.txt", "first\n\n\nsecond\n");
    await propose(world, edit("preview.txt", "first", "1st"), edit("preview.txt", "second", "2nd"));
    await code.palette("pairls: Review in Refactor Preview");
    const preview = code.page.locator(".bulk-edit-panel");
    const row = preview.locator(".monaco-list-row:has(.textedit)", { hasText: "1st" });
    await row.locator("input[type=checkbox]").check();
    await code.screenshot("refactor-preview");
    await preview.locator(".monaco-button", { hasText: "Apply" }).click();
    await code.sees(".changes li", /preview\.txt\s*\+1−1/);
    await code.command("workbench.action.closePanel");
    await code.panel.locator(".changes .file").click();
    await code.shows("1st\n\n\nsecond");
    await code.click("Reject preview.txt");
    await code.hunks(0);
  },

  async "Refactor Preview has the edits of a renamed file"(world) {
    const { code } = world;
    await code.open("was.txt", "stays\n\n\nolder\n");
    await propose(world, edit("was.txt", "older", "newer"), [
      "move_file",
      { file_path: "was.txt", to: "is.txt" },
    ]);
    await code.palette("pairls: Review in Refactor Preview");
    const preview = code.page.locator(".bulk-edit-panel");
    await preview.locator(".monaco-list-row:has(.textedit)", { hasText: "newer" }).waitFor();
    await code.screenshot("refactor-preview renamed");
    const unticked = preview.locator("input[type=checkbox]:not(:checked)");
    while ((await unticked.count()) > 0) await unticked.first().click();
    await preview.locator(".monaco-button", { hasText: "Apply" }).click();
    await code.activeTab("is.txt");
    await code.shows("stays\n\n\nnewer\n");
    assert.equal(code.onDisk("was.txt"), undefined);
    await code.command("workbench.action.closePanel");
  },

  async "in place: changed words, with emoji, tabs and CRLF, and keys near a hunk"(world) {
    const { code } = world;
    const text = (...lines) => `${lines.join("\r\n")}\r\n`;
    const before = text("head", '\tsay("🛒🛒", "🔴", low)', "", "", "gone", "", "", "tail");
    write(path.join(code.folder, "words.txt"), before);
    await code.visit("words.txt", "head");
    await propose(
      world,
      edit("words.txt", '"🔴", low', '"🟢", high'),
      edit("words.txt", "gone\n", ""),
      edit("words.txt", "tail", "\tindented\ntail"),
    );
    await code.newText(/^🟢high$/).waitFor();
    await code.newText(/^\+ {5}indented/).waitFor();
    const struck = await code.editor
      .locator(".view-line span[class*=ced-]")
      .evaluateAll((all) =>
        all
          .filter((it) => getComputedStyle(it).textDecorationLine === "line-through")
          .map((it) => it.textContent),
      );
    assert.deepEqual(struck, ["🔴", "low"]);
    await code.lens("2 of 3").waitFor();
    await code.screenshot("words");

    await code.goTo(6);
    await code.status("2 of 3").waitFor();
    await code.press("Control+Alt+n");
    await code.cursorAt(8);
    await code.status("3 of 3").waitFor();
    await code.press("Control+Alt+y");
    await code.cursorAt(2);
    await code.press("Control+Alt+y");
    const after = before.replace('🔴", low', '🟢", high').replace("tail", "\tindented\r\ntail");
    await until("the accepts on disk", () => code.onDisk("words.txt") === after);
    await code.hunks(0);
    assert.equal(await code.page.locator(".notification-toast").count(), 0);
  },

  async "in place: a key decides nothing that is off the screen"(world) {
    const { code } = world;
    const long = `top\n${"filler\n".repeat(200)}far\n`;
    await code.open("far.txt", long);
    await propose(world, edit("far.txt", "far", "near"));
    await code.goTo(1);
    await code.press("Control+Alt+y");
    await code.cursorAt(202);
    await code.status("Accept").waitFor();
    assert.equal(code.onDisk("far.txt"), long);
    await code.press("Control+Alt+y");
    await until("the accept", () => code.onDisk("far.txt") === long.replace("far", "near"));
  },

  async "in place: with CodeLens off there are controls in the title, status bar and hover"(world) {
    const { code } = world;
    const settings = path.join(code.folder, ".vscode/settings.json");
    write(settings, { "editor.codeLens": false });
    try {
      await code.open("bare.txt", "one\n\n\ntwo\n\n\nthree\n\n\nfour\n");
      const edits = ["one", "two", "three"].map((old) => edit("bare.txt", old, old.toUpperCase()));
      await propose(world, ...edits, edit("bare.txt", "four", "4\n5"));
      await code.titleButton("Accept Hunk").waitFor();
      await code.goTo(1);
      await code.command("editor.action.showHover");
      const link = code.editor.locator(".monaco-hover a", { hasText: "Accept" });
      await link.waitFor();
      await code.screenshot("no lenses");
      await link.click();
      await code.cursorAt(4);
      await code.status("Reject").dblclick({ delay: 100 });
      await code.cursorAt(7);
      await code.titleButton("Accept Hunk").click();
      await code.status("Review +2 −1").click();
      await code.lens("Accept").click();
      const after = "ONE\n\n\ntwo\n\n\nTHREE\n\n\n4\n5\n";
      await until("the accepts on disk", () => code.onDisk("bare.txt") === after);
    } finally {
      write(settings, {});
    }
  },

  async "the context menu rejects a hunk with a reason, which the model is told"(world) {
    const { code, model } = world;
    await code.open("menu.txt", "polite\n");
    await propose(world, edit("menu.txt", "polite", "rude"));
    await code.hunks(1);
    await code.goTo(1);
    await code.press("Shift+F10");
    await code.page.getByRole("menuitem", { name: "pairls", exact: true }).hover();
    const item = code.page.getByRole("menuitem", { name: "Reject Hunk with a Reason" });
    await item.hover();
    await code.screenshot("context-menu");
    await code.press("Enter");
    await code.page.locator(".quick-input-widget", { hasText: "Tell the model why" }).waitFor();
    await code.page.keyboard.type("Mind your manners\n");
    await code.hunks(0);
    await code.send("Try again");
    await finish(world, "I will be polite.");
    assert.match(model.heard, /Mind your manners/);
  },

  async "Edit selection takes a typed instruction"({ code, model }) {
    await code.open("selection.txt", "keep\nquiet\nkeep too\n");
    await code.goTo(2);
    await code.press("Shift+End");
    await code.sees(".context", "selection.txt:2");
    await code.press("Control+Alt+k");
    await code.page.getByPlaceholder("What should change?").press("Escape");
    await code.editor.locator(".monaco-editor.focused").waitFor();
    await code.codeAction("Edit selection…");
    await code.page.getByPlaceholder("What should change?").fill("Shout it");
    await code.press("Enter");
    await model.reply(text("```\nQUIET\n```"));
    assert.match(model.heard, /Shout it/);
    await code.sees(".user", "Shout it");
    await code.hunks(1);
    await code.press("Control+Alt+y");
    await code.shows("keep\nQUIET\nkeep too");
  },
};
