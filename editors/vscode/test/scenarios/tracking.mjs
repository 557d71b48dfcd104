// A hunk never moves, vanishes or overwrites, whatever the user does around it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { environment, write } from "../launch.mjs";
import { calls } from "../model.mjs";
import { until } from "../until.mjs";
import { edit, finish } from "./steps.mjs";

const NOTES = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

/** A function of each name, all with the same body. */
const twins = (...names) =>
  names.map((name) => `#[test]\nfn ${name}() {\n  run();\n}\n\n`).join("");

let runs = 0;

/** Each run has its own last words, so that an earlier run's cannot be taken for them. */
async function propose(world, ...list) {
  await world.code.send("Change it");
  await world.model.reply(calls(...list));
  await finish(world, `Run ${++runs} ended.`);
}

const saved = (code, name, text) =>
  until(`${name} to hold ${JSON.stringify(text)}`, () => code.onDisk(name) === text);

const holds = (code, text) =>
  until(`the editor to hold ${JSON.stringify(text)}`, async () => (await code.text()) === text);

async function pressAt(code, line, ...keys) {
  await code.goTo(line);
  for (const key of keys) await code.press(key);
}

/** Runs `steps` in a repository whose first commit has this file. */
async function inRepository({ code, root }, name, text, steps) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const options = { cwd: code.folder, env: environment(root), stdio: "pipe" };
  const git = (...words) => execFileSync("git", [...identity, ...words], options);
  write(path.join(code.folder, name), text);
  git("init", "--initial-branch=main");
  try {
    git("add", name);
    git("commit", "--message=Start");
    await steps(git);
  } finally {
    fs.rmSync(path.join(code.folder, ".git"), { recursive: true });
  }
}

async function rename(code, name, newName) {
  const explorer = code.page.locator(".explorer-folders-view");
  // A right click selects the row without opening its file.
  await explorer.getByRole("treeitem", { name, exact: true }).click({ button: "right" });
  await code.page.getByRole("menuitem", { name: "Rename" }).hover();
  await code.press("Enter");
  await explorer.locator("input").fill(newName);
  await code.press("Enter");
  await explorer.getByRole("treeitem", { name: newName, exact: true }).waitFor();
}

export const scenarios = {
  async "tracking: an emoji is accepted exactly in the active editor"(world) {
    const { code } = world;
    await code.open("light.txt", 'light = "🔴"\n');
    await propose(world, edit("light.txt", "🔴", "🟢"));
    await code.hunks(1);
    await pressAt(code, 1, "Control+Alt+y");
    await saved(code, "light.txt", 'light = "🟢"\n');
    await code.press("Control+Alt+u");
    await saved(code, "light.txt", 'light = "🔴"\n');
    await code.click("Reject all");
  },

  async "tracking: a pull under a closed file is not overwritten"(world) {
    const { code } = world;
    const file = path.join(code.folder, "pulled.txt");
    write(file, NOTES);
    await propose(world, edit("pulled.txt", "two", "TWO"), edit("pulled.txt", "six", "SIX"));
    write(file, NOTES.replace("two", "pulled"));
    await code.click("Accept pulled.txt");
    await saved(code, "pulled.txt", NOTES.replace("two", "pulled").replace("six", "SIX"));
    await code.sees('.changes [aria-label="1 conflict"]');
    await code.notified("Skipped 1 conflict");

    // A second pull comes while the choices are open, so "Take proposed" is about other text.
    await code.visit("pulled.txt", "one");
    await code.hunks(1);
    await pressAt(code, 2, "Control+Alt+y");
    await code.page.getByPlaceholder("You changed these lines too").waitFor();
    write(file, NOTES.replace("two", "pulled again"));
    await code.shows("pulled again");
    await code.pick("Take proposed");
    await code.notified("Skipped 1 conflict");
    await holds(code, NOTES.replace("two", "pulled again"));
    await code.click("Reject all");
  },

  async "tracking: a hunk stays in its function through a restart, a branch and a paste"(world) {
    const { code } = world;
    const start = `fn a() {\n  other();\n}\n\n${twins("b", "c")}`;
    await inRepository(world, "twins.txt", start, async (git) => {
      await code.open("twins.txt", start);
      await propose(world, edit("twins.txt", "b() {\n  run();\n", "b() {\n  run();\n  more();\n"));
      await pressAt(code, 1, ...Array(4).fill("Shift+ArrowDown"), "Delete", "ControlOrMeta+End");
      await code.page.keyboard.insertText(twins("d"));
      await code.press("ControlOrMeta+s");
      await saved(code, "twins.txt", twins("b", "c", "d"));
      await code.palette("pairls: Restart Server");
      await code.hunks(1);
      await code.sees(".changes li", "twins.txt");

      git("commit", "--all", "--message=Move on");
      git("switch", "--create", "other", "HEAD~");
      await code.sees(".changes", /1 hunk parked/);
      await code.shows("other();");
      git("switch", "main");
      await holds(code, twins("b", "c", "d"));
      await code.click("Accept twins.txt");
      const b = twins("b").replace("run();", "run();\n  more();");
      await saved(code, "twins.txt", b + twins("c", "d"));

      await propose(world, edit("twins.txt", "#[test]\nfn c", "#[bench]\nfn c"));
      await code.goTo(7);
      await code.page.keyboard.insertText(twins("p"));
      await code.click("Accept all");
      await code.hunks(0);
      await pressAt(code, 1, "ControlOrMeta+s");
      await saved(code, "twins.txt", b + twins("p", "c", "d").replace(/test(?=\]\nfn c)/, "bench"));
    });
  },

  async "tracking: deleting a line and undoing, or a stash and its pop, changes no hunk"(world) {
    const { code } = world;
    await inRepository(world, "stash.txt", "one\nseven\n", async (git) => {
      await code.open("stash.txt", NOTES);
      await propose(
        world,
        edit("stash.txt", "two\n", "two\nadded\n"),
        edit("stash.txt", "five\n", ""),
      );
      for (const [line, text] of [
        [2, "two\n"],
        [5, "five\n"],
      ]) {
        await pressAt(code, line, "ControlOrMeta+Shift+k");
        await holds(code, NOTES.replace(text, ""));
        await code.press("ControlOrMeta+z");
        await holds(code, NOTES);
        await code.hunks(2);
      }
      git("stash");
      await holds(code, "one\nseven\n");
      git("stash", "pop");
      await holds(code, NOTES);
      await code.click("Accept all");
      await saved(code, "stash.txt", NOTES.replace("two", "two\nadded").replace("five\n", ""));
    });
  },

  async "tracking: undoing an accept keeps what the agent has added below it"(world) {
    const { code } = world;
    await code.open("imports.txt", "import a\n\nrun()\n");
    await propose(world, edit("imports.txt", "import a\n", "import a\nimport b\n"));
    await code.click("Accept all");
    await saved(code, "imports.txt", "import a\nimport b\n\nrun()\n");
    await propose(world, edit("imports.txt", "import b\n", "import b\nimport c\n"));
    await pressAt(code, 1, "Control+Alt+u");
    await holds(code, "import a\n\nrun()\n");
    await code.hunks(2);
    await code.newText(/import b.*import c|import c.*import b/).waitFor();
    await code.screenshot("two insertions");
    await code.click("Accept all");
    await saved(code, "imports.txt", "import a\nimport b\nimport c\n\nrun()\n");
  },

  async "tracking: no line repeats when accepts are closed unsaved, and then undone"(world) {
    const { code } = world;
    await code.open("letters.txt", "a\nb\nc\nd\n");
    // Unsaved typing keeps the accepts from being saved.
    await pressAt(code, 5, "e");
    await propose(world, edit("letters.txt", "c\n", "x\ny\n"));
    await code.click("Accept all");
    await holds(code, "a\nb\nx\ny\nd\ne");
    await propose(world, edit("letters.txt", "b\nx\n", ""));
    await code.click("Accept all");
    await holds(code, "a\ny\nd\ne");
    await code.goTo(1);
    await code.command("workbench.action.closeActiveEditor");
    await code.dialog("Do you want to save", "Don't Save");
    await code.sees(".changes li", "letters.txt");
    await code.click("Undo last accept or reject");
    await code.notified(/nothing to undo/i);
    await code.panel.locator(".changes .file").click();
    await holds(code, "a\nb\nc\nd\n");
    await code.click("Accept all");
    await saved(code, "letters.txt", "a\ny\nd\n");
  },

  async "tracking: the editor's undo makes a saved accept pending, and its redo accepts"(world) {
    const { code } = world;
    const undoAndRedo = async (hunks) => {
      await code.hunks(0);
      await pressAt(code, 1, "ControlOrMeta+z");
      await code.hunks(hunks);
      assert.equal(await code.lens("Take proposed").count(), 0);
      await code.press("ControlOrMeta+Shift+z");
      await code.hunks(0);
    };
    await code.open("undo.txt", NOTES);
    await propose(world, edit("undo.txt", "four", "FOUR"));
    await code.click("Accept all");
    const before = NOTES.replace("four", "FOUR");
    await saved(code, "undo.txt", before);
    await undoAndRedo(1);

    await propose(world, edit("undo.txt", "two", "TWO"), edit("undo.txt", "six", "SIX"));
    await code.click("Accept all");
    await saved(code, "undo.txt", before.replace("two", "TWO").replace("six", "SIX"));
    await undoAndRedo(2);
    await code.press("Control+Alt+u");
    await holds(code, before);
    await code.hunks(2);
    await code.click("Reject all");
  },

  async "tracking: the editor's undo makes an accepted new file pending"(world) {
    const { code } = world;
    await propose(world, ["write_file", { file_path: "fresh.txt", content: "fresh\nlines\n" }]);
    await code.click("Accept all");
    await saved(code, "fresh.txt", "fresh\nlines\n");
    await code.visit("fresh.txt", "fresh");
    await pressAt(code, 1, "ControlOrMeta+z");
    await code.sees(".changes li", "fresh.txt");
    // VS Code deletes the file and closes its tab, which leaves no editor to redo in.
    await saved(code, "fresh.txt", undefined);
    await code.click("Accept all");
    await saved(code, "fresh.txt", "fresh\nlines\n");
    await code.sees(".changes", "Nothing left to review");
  },

  async "tracking: a file that the user creates meanwhile is a conflict"(world) {
    const { code } = world;
    await propose(world, ["write_file", { file_path: "both.txt", content: "theirs\n" }]);
    await code.open("both.txt", "mine\nalone\n");
    await code.newText("theirs").waitFor();
    await code.lens("Take proposed").click();
    await saved(code, "both.txt", "theirs\n");
  },

  async "tracking: hunks follow the explorer's renames"(world) {
    const { code } = world;
    // The names sort first, since the explorer draws only the rows that fit.
    write(path.join(code.folder, ".a closed"), NOTES);
    write(path.join(code.folder, "a/closed.txt"), NOTES);
    await code.open("a/open.txt", NOTES);
    await code.open("a clean.txt", NOTES);
    await code.open("a typed.txt", NOTES);
    const names = [".a closed", "a/closed.txt", "a/open.txt", "a clean.txt", "a typed.txt"];
    const edits = names.map((name) => edit(name, "two", "TWO"));
    await propose(world, ...edits, edit("a typed.txt", "six", "SIX"));
    await code.goTo(6);
    await code.page.keyboard.type("my ");
    await pressAt(code, 1, "0", "Enter");

    await code.command("workbench.view.explorer");
    for (const name of [".a closed", "a", "a clean.txt", "a typed.txt"]) {
      await rename(code, name, name.replace("a", "ab"));
    }
    await code.command("pairls.ui.ask");
    await code.sees(".changes li", "ab typed.txt");
    await code.goTo(1);
    await code.hunks(2);
    await code.newText("SIX").waitFor();
    await code.lens("Keep mine").waitFor();
    await code.screenshot("renamed");
    await code.click("Accept all");
    const loud = NOTES.replace("two", "TWO");
    for (const name of names.slice(0, -1)) await saved(code, name.replace("a", "ab"), loud);
    await code.page.locator(".tab", { hasText: "ab typed.txt" }).click();
    await holds(code, `0\n${loud.replace("six", "my six")}`);
    await code.hunks(1);
    await code.lens("Take proposed").click();
    await holds(code, `0\n${loud.replace("six", "SIX")}`);
  },

  async "tracking: Latin-1 and UTF-16 files are clean, and keep their bytes"(world) {
    const { code, model } = world;
    world.configure('commands.allow = ["cat", "wc"]');
    fs.writeFileSync(path.join(code.folder, "latin.txt"), "menu\ncafé\n", "latin1");
    fs.writeFileSync(path.join(code.folder, "wide.txt"), "\ufeffné\n", "utf16le");
    await code.visit("latin.txt", "menu");
    await code.visit("wide.txt", "né");
    await propose(
      world,
      ["read_file", { file_path: "wide.txt" }],
      edit("wide.txt", "né", "nu"),
      edit("latin.txt", "menu", "list"),
      ["bash_run", { command: "cat latin.txt wide.txt | wc -c" }],
    );
    assert.match(model.heard, /\\tné/);
    assert.match(model.request.messages.at(-1).content, /^18$/m);
    assert.equal(await code.panel.locator(".changes li").count(), 0);
  },
};
