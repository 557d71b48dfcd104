// Edit Selection, where hunks are already pending.

import assert from "node:assert/strict";
import { text } from "../model.mjs";
import { until } from "../until.mjs";
import { edit, propose } from "./steps.mjs";

/** Fills the open box, and has the model answer with these lines. */
async function instruct({ code, model }, words, lines) {
  await code.page.getByPlaceholder("What should change?").fill(words);
  await code.press("Enter");
  await model.reply(text(`\`\`\`\n${lines}\n\`\`\``));
  await code.sees(".user", words);
  await code.sees(".outcome", "Done");
}

async function editLine(world, line, words, lines) {
  await world.code.goTo(line);
  await world.code.press("Shift+End");
  await world.code.press("Control+Alt+k");
  await instruct(world, words, lines);
}

export const scenarios = {
  async "refine: two in a file share a conversation, and one on a hunk replaces it"(world) {
    const { code } = world;
    await code.open("twice.txt", "alpha\n\n\nbeta\n");
    await editLine(world, 1, "Shout the first", "ALPHA");
    await editLine(world, 4, "Shout the second", "BETA");
    await code.hunks(2);
    await editLine(world, 1, "Louder", "ALPHA!");
    await code.newText("ALPHA!").waitFor();
    await code.hunks(2);
    await code.click("Accept all");
    await until("both on disk", () => code.onDisk("twice.txt") === "ALPHA!\n\n\nBETA\n");
  },

  async "refine: proposed lines, below another conversation's hunk and in a new file"(world) {
    const { code } = world;
    await code.open("green.txt", "top\n\n\nbottom\n");
    await propose(world, edit("green.txt", "top", "top\nx\ny"));
    await code.newConversation();
    await propose(world, edit("green.txt", "bottom", "added\nbottom"), [
      "write_file",
      { file_path: "green2.txt", content: "one\ntwo\n" },
    ]);
    await code.lens("Refine").nth(1).waitFor();
    await code.goTo(4);
    await code.press("Control+Alt+k");
    await instruct(world, "Two lines", "added\nagain");
    await code.newText("1 more line").nth(1).waitFor();

    await code.press("Control+Alt+y");
    await code.green("again").waitFor();
    await code.cursorAt(6);
    await code.press("ArrowDown");
    await code.press("Shift+End");
    await code.press("Control+Alt+k");
    await instruct(world, "Shout that", "AGAIN");
    await code.green(/AGAIN/).waitFor();
    await code.titleButton("Accept File").click();
    await until(
      "the file",
      () => code.onDisk("green.txt") === "top\nx\ny\n\n\nadded\nAGAIN\nbottom\n",
    );

    await code.activeTab("green2.txt (proposed)");
    await code.lens("Accept new file").waitFor();
    await code.screenshot("new file");
    await editLine(world, 2, "As a number", "2");
    await code.green(/^2$/).waitFor();
    await code.press("Control+Alt+y");
    await until("the new file", () => code.onDisk("green2.txt") === "one\n2\n");
  },

  async "refine: several selections are refused"({ code, model }) {
    await code.open("several.txt", "same\nsame\n");
    await code.goTo(1);
    await code.press("ControlOrMeta+Shift+l");
    await code.page.locator("#status\\.editor\\.selection", { hasText: "2 selections" }).waitFor();
    await code.press("Control+Alt+k");
    await code.notified("takes one selection, and there are 2");
    assert.ok(!model.isAsked);
  },
};
