import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { environment, write } from "../launch.mjs";
import { calls } from "../model.mjs";
import { edit, finish, propose } from "./steps.mjs";

const rowOf = (code, hasText) =>
  code.page.locator(".quick-input-list .monaco-list-row", { hasText });

async function pressOn(code, title, name) {
  await rowOf(code, title).hover();
  await rowOf(code, title).getByRole("button", { name }).click();
}

export const scenarios = {
  async "the history exports a conversation, and deletes it with its hunks"(world) {
    const { code, model } = world;
    await code.open("kept.txt", "old\n");
    await code.send("Keep $(check) this");
    await model.reply(calls(edit("kept.txt", "old", "new")));
    await finish(world);
    const title = "Keep $(check) this";
    for (const [format, shown] of [
      ["Markdown", "# pairls"],
      ["JSON", '"conversation":'],
    ]) {
      await code.command("pairls.ui.history");
      await pressOn(code, title, `Export as ${format}`);
      await code.shows(shown);
      await code.closeActive();
    }
    await code.hunks(1);
    await code.command("pairls.ui.history");
    await rowOf(code, /Keep.*\d{4}-.*done · 1 hunk pending/s).hover();
    await code.screenshot("history");
    await pressOn(code, title, "Delete");
    await code.dialog("1 pending hunk", "Cancel");
    await pressOn(code, title, "Delete");
    await code.dialog("1 pending hunk", "Delete");
    await code.sees(".welcome");
    await code.page.getByPlaceholder(/Resume a conversation|No conversations yet/).waitFor();
    assert.equal(await rowOf(code, title).count(), 0);
    await code.press("Escape");
    // VS Code drops a refresh of its lenses if the editor loses the focus meanwhile.
    await code.goTo(1);
    await code.hunks(0);
  },

  async "taking over a terminal's conversation asks first"(world) {
    const { code, model, root } = world;
    const options = { cwd: code.folder, env: environment(root), stdio: "ignore" };
    const terminal = spawn(process.env.PAIRLS_BIN, ["run", "Begun in a terminal"], options);
    const exited = once(terminal, "exit");
    try {
      await model.reply(calls(["write_file", { file_path: "remote.txt", content: "far\n" }]));
      await model.stream();
      for (const choice of ["Cancel", "Take Over"]) {
        await code.sees(".welcome");
        await code.command("pairls.ui.history");
        await code.pick(/Begun in a terminal.*open elsewhere/s);
        await code.dialog("Take over", choice);
      }
      await code.sees(".user", "Begun in a terminal");
      await code.click("Reject remote.txt");
      await code.sees(".changes", "Nothing left to review");
    } finally {
      terminal.kill("SIGKILL");
      await exited;
    }
  },

  async "a proposal is parked on another git branch, and can be brought along"(world) {
    const { code, root } = world;
    const git = (...words) =>
      execFileSync("git", words, { cwd: code.folder, env: environment(root) });
    git("init", "--quiet", "--initial-branch=main");
    try {
      await code.open("branch.txt", "old\n\n\non main\n");
      await propose(world, edit("branch.txt", "old", "new"));
      await code.hunks(1);
      git("switch", "--quiet", "--create", "other");
      write(path.join(code.folder, "branch.txt"), "old\n\n\non other\n");
      await code.sees(".changes", /1 hunk parked.*main/s);
      await code.hunks(0);
      await code.screenshot("parked");
      await code.click("Bring along");
      await code.hunks(1);
      await code.click("Reject all");
      await code.hunks(0);
    } finally {
      fs.rmSync(path.join(code.folder, ".git"), { recursive: true });
    }
  },
};
