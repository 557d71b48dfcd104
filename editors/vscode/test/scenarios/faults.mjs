// Steps that lose the user's work or do what they did not ask for, if the panel is careless.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { calls, text } from "../model.mjs";
import { until } from "../until.mjs";
import {
  edit,
  finish,
  give,
  hidePanel,
  offerSpare,
  PNG,
  reloadWindow,
  resume,
  run,
} from "./steps.mjs";

/** Clicks a button, and clicks there again the moment that `next` has taken its place. */
async function clickTwice(code, button, next) {
  await button.click({ trial: true });
  const { x, y, width, height } = await button.boundingBox();
  const [left, top] = [x + width / 2, y + height / 2];
  const { mouse } = code.page;
  // The page's clock stands still, or a slow machine would decide how soon the second click comes.
  const body = code.panel.locator("body");
  await body.evaluate(() => {
    const now = performance.now();
    performance.now = () => now;
  });
  try {
    await mouse.click(left, top);
    await next.waitFor();
    const box = await next.boundingBox();
    assert.ok(left > box.x && left < box.x + box.width && top > box.y && top < box.y + box.height);
    for (const clickCount of [2, 1]) {
      await mouse.down({ clickCount });
      await mouse.up({ clickCount });
    }
  } finally {
    await body.evaluate(() => delete performance.now);
  }
}

export const scenarios = {
  async "a double click allows one command, and removes one todo"(world) {
    const { code, model } = world;
    const todos = ["One", "Two", "Three"].map((content) => ({ content, status: "pending" }));
    await code.send("Run both");
    await model.reply(calls(["write_todos", { todos }], run("echo first"), run("echo other")));
    const allow = (command) =>
      code.panel
        .locator(".question", { hasText: command })
        .getByRole("button", { name: "Run once" });
    await clickTwice(code, allow("echo first"), allow("echo other"));
    const remove = (todo) => code.panel.getByRole("button", { name: `Remove: ${todo}` });
    await code.send("Not the other");
    await model.stream();
    assert.match(model.heard, /Not the other/);
    await code.sees(".user.answer", /echo other.*Not the other/s);

    await clickTwice(
      code,
      remove("One"),
      code.panel.locator(".todos li:first-child").locator(remove("Two")),
    );
    await code.click("Stop");
    await code.sees(".outcome", "Stopped");
    assert.deepEqual(await code.panel.locator(".todos .task").allTextContents(), ["Two", "Three"]);
  },

  async "words typed while a question is open answer it"(world) {
    const { code, model } = world;
    await code.send("Name it");
    const question = "Which name shall `Cart` get? It is **public**.";
    await model.reply(calls(["ask_user", { question, options: ["Basket", "`Order`"] }]));
    await code.sees(".question strong", "public");
    assert.equal(await code.prompt.getAttribute("placeholder"), "Type your answer…");
    await code.screenshot("ask", ".part.sidebar");
    await code.send("Trolley");
    await finish(world);
    assert.match(model.heard, /answered: Trolley/);
    await code.sees(".user.answer", /Which name.*It is public.*Trolley/s);
    await code.screenshot("answered", ".part.sidebar");
  },

  async "a stopped run stays stopped after a check"(world) {
    const { code, model } = world;
    world.configure('check = "true"\ncommands.allow = ["true"]');
    await code.open("stopped.txt", "old\n");
    await code.send("Begin");
    await model.reply(calls(edit("stopped.txt", "old", "new")));
    await model.stream();
    await code.click("Stop");
    await code.click("Check again");
    await code.sees(".check.passed");
    await code.sees(".outcome", /Stopped\s*Continue/);
    await hidePanel(code);
    await code.command("pairls.ui.ask");
    await code.sees(".outcome", /Stopped\s*Continue/);
    await code.screenshot("stopped", ".part.sidebar");
    await code.click("Continue");
    await finish(world);
    await code.click("Reject all");
  },

  async "Continue goes to the model that is picked, with an image once"(world) {
    const { code, model } = world;
    await give(code, "paste", "shot.png");
    await code.sees(".chip", "shot.png");
    await code.send("What is this?");
    await model.refuse(401, "Not for you");
    await code.sees(".failure", "Not for you");
    await offerSpare(world);
    await code.panel.getByLabel("Model", { exact: true }).selectOption("local/spare");
    await code.click("Continue");
    await finish(world);
    assert.equal(model.request.model, "spare");
    assert.equal(model.heard.split(PNG).length - 1, 1);
    await code.sees(".ending", "Not for you");
  },

  async "a steering message reaches the model after a restart"(world) {
    const { code, model } = world;
    await code.send("Take your time");
    (await model.stream()).send(text("Slowly "));
    await code.sees(".reply", "Slowly");
    await code.send("Use tabs");
    await code.sees(".user", "Use tabs");
    await code.palette("pairls: Restart Server");
    await code.click("Continue");
    await finish(world);
    assert.equal(model.heard.split("Use tabs").length - 1, 1);
  },

  async "the file chip stays off"(world) {
    const { code, model } = world;
    await code.open("private.txt", "Not for the model.\n");
    await code.click("private.txt");
    await hidePanel(code);
    await code.command("pairls.ui.ask");
    await code.sees('.context[aria-pressed="false"]', "private.txt");
    await code.send("Without the file");
    await finish(world);
    assert.doesNotMatch(model.heard, /Not for the model/);
    await code.newConversation();
    await code.sees('.context[aria-pressed="true"]');
    await resume(code, "Without the file");
    await code.sees('.context[aria-pressed="false"]');
  },

  async "each conversation keeps its mode, model and draft, also through a reload"(world) {
    const { code } = world;
    const [mode, model] = ["Mode", "Model"].map((it) => code.panel.getByLabel(it, { exact: true }));
    const box = () => Promise.all([mode, model, code.prompt].map((it) => it.inputValue()));
    await offerSpare(world);
    await code.mode("ask");
    await model.selectOption("local/spare");
    await code.send("The older one");
    await finish(world);
    await code.prompt.fill("older draft");

    await code.command("pairls.ui.newConversation");
    await code.sees(".welcome");
    assert.deepEqual(await box(), ["agent", "", ""]);
    await code.send("The newer one");
    await finish(world);
    await code.prompt.fill("newer draft");

    await resume(code, "The older one");
    assert.deepEqual(await box(), ["ask", "local/spare", "older draft"]);
    await resume(code, "The newer one");
    assert.deepEqual(await box(), ["agent", "", "newer draft"]);
    await resume(code, "The older one");
    await code.palette("pairls: Restart Server");
    await code.sees(".user", "The older one");
    await reloadWindow(code);
    await code.sees(".user", "The older one");
    assert.deepEqual(await box(), ["ask", "local/spare", "older draft"]);
  },

  async "an export that the user has edited outlasts a reload"(world) {
    const { code, root } = world;
    await code.send("Worth keeping");
    await finish(world);
    await code.command("pairls.ui.history");
    const row = code.page.locator(".quick-input-list .monaco-list-row", { hasText: "Worth keep" });
    await row.hover();
    await row.getByRole("button", { name: "Export as Markdown" }).click();
    await code.shows("# pairls");
    await code.goTo(1);
    await code.page.keyboard.type("My note\n");
    await code.press("ControlOrMeta+s");
    const folder = path.join(root, "share/pairls/exports");
    const name = fs.readdirSync(folder).find((it) => it.includes("worth-keeping"));
    const isKept = () => fs.readFileSync(path.join(folder, name), "utf8").startsWith("My note\n");
    await until("the save", isKept);
    await reloadWindow(code);
    await code.sees(".user", "Worth keeping");
    assert.ok(isKept());
    await code.closeActive();
  },
};
