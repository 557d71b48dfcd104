import assert from "node:assert/strict";
import path from "node:path";
import { calls } from "../model.mjs";
import { edit, finish } from "./steps.mjs";

const MOCK = path.join(import.meta.dirname, "../../../../tests/integration/language-server.mjs");
const MARKUP = "BAD <b>bold</b> [link](https://example.com) $(zap)";

const server = (name, ...args) =>
  `[language_servers.${name}]
   command = ${JSON.stringify(process.execPath)}
   args = ${JSON.stringify([MOCK, ...args])}
   extensions = ["${name}"]\n`;
const create = (file_path, content) => ["write_file", { file_path, content }];

/** A run whose edits start this server, which the user allows. */
async function propose(world, name, ...list) {
  await world.code.send("Change it");
  await world.model.reply(calls(...list));
  await world.code.sees(".question", `Let ${name} look for errors in the proposal?`);
  await world.code.click("In this conversation");
  await finish(world);
}

export const scenarios = {
  async "the errors that a proposal adds show on their hunk and in the panel"(world) {
    const { code, model } = world;
    world.configure(`analysis = true\n${server("x")}${server("y", "crash")}`);
    const rows = code.panel.locator(".problems li");
    await code.open("sums.x", "one\ntwo\nthree\nfour\nfive\n");
    await propose(world, "x", edit("sums.x", "one", "one\nmore"), edit("sums.x", "four", MARKUP));
    await code.sees(".problems-summary", /^The proposal adds 1 error$/);
    await code.newText(`${MARKUP} (x)`).waitFor();
    assert.equal(await code.newText("(x)").count(), 1);
    await rows.getByText(`sums.x:5 ${MARKUP}`).click();
    await code.cursorAt(4);
    await code.lens("1 error").waitFor();
    await code.screenshot("problems on a hunk");

    // The server's warning of that error is no news to the model.
    await code.editor.locator(".squiggly-warning").first().waitFor();
    await code.send("Look for errors");
    await model.reply(calls(["diagnostics", {}]));
    await finish(world, "I have looked.");
    assert.doesNotMatch(model.heard, /With the proposal: /);

    await code.lens("1 error").click();
    await code.page.locator(".tab.active", { hasText: "sums.x (proposed)" }).waitFor();
    await code.cursorAt(5);
    await code.newText(`${MARKUP} (x)`).waitFor();
    await code.closeActive();
    await code.click("Reject sums.x");
    await code.panel.locator(".problems-summary").waitFor({ state: "detached" });
    await code.lens("error").waitFor({ state: "detached" });
    await code.newText("(x)").waitFor({ state: "detached" });

    await propose(
      world,
      "y",
      create("new.x", `fine\n${"BAD\n".repeat(12)}`),
      create("new.y", "fine\n"),
    );
    await code.sees(".problems-summary", "adds 12 errors, and perhaps more: y has ended");
    assert.equal(await rows.count(), 3);
    await code.looks("problems");
    await code.click("Show 9 more");
    await rows.getByText("new.x:13 BAD").click();
    await code.cursorAt(13);
    await code
      .newText(/^BAD \(x\)$/)
      .nth(11)
      .waitFor();
    await code.screenshot("problems in a new file");

    await code.click("Reject new.x");
    await code.sees(".problems-summary", "Whether the proposal adds errors is not known: y has");
    await code.click("Reject all");
    await code.panel.locator(".problems-summary").waitFor({ state: "detached" });
  },
};
