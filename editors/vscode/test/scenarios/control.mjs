import assert from "node:assert/strict";
import { calls, text } from "../model.mjs";
import { until } from "../until.mjs";
import { edit, finish, propose } from "./steps.mjs";

export const scenarios = {
  async "a silent provider is shown until it speaks or the run ends"({ code, model }) {
    const status = (hasText) => code.page.locator(".statusbar-item", { hasText });
    await code.send("Go");
    const stream = await model.stream();
    await code.sees(".outcome", /Waiting for local\/coder, \d+ s/);
    await status("pairls: Waiting for local/coder").waitFor();
    await code.screenshot("silence");
    stream.send(text("Here."));
    await code.sees(".outcome", "Working…");
    await code.sees(".outcome", "Waiting for local/coder");
    await code.click("Stop");
    await code.sees(".outcome", "Stopped");
    await status("Waiting for").waitFor({ state: "hidden" });
  },

  async "text that turns out to be reasoning is folded"({ code, model }) {
    await code.send("Go");
    const stream = await model.stream();
    stream.send(text("Let me see."));
    await code.sees(".reply", "Let me see.");
    stream.send(text("\n</think>\nIt is four."));
    stream.end();
    await code.sees(".outcome", "Done");
    await code.sees(".reasoning", "Let me see.");
    assert.deepEqual(await code.panel.locator(".reply").allInnerTexts(), ["It is four."]);
  },

  async "the user edits the todos during a run, and the model is told"(world) {
    const { code, model } = world;
    const todos = [
      { content: "Read", status: "completed", result: "Found **two** faults" },
      { content: "Build", status: "failed", error: "No compiler" },
      { content: "Mend", status: "in_progress", tools: ["edit_file"] },
      { content: "Boast", status: "pending" },
    ];
    const listed = (...wanted) =>
      until(wanted.join(), async () => {
        const shown = await code.panel.locator(".todos .task").allTextContents();
        return shown.join() === wanted.join();
      });
    await code.send("Work");
    await model.reply(calls(["write_todos", { todos, reason: "The build is broken" }]));
    const stream = await model.stream();
    await code.sees(".todos .revision", "The build is broken");
    await code.panel.locator(".todos .in_progress").hover();
    await code.looks("todos");

    await code.click("Remove: Boast");
    await listed("Read", "Build", "Mend");
    await code.click("Reword: Mend");
    await code.panel.getByLabel("Todo", { exact: true }).fill("Mend gently");
    await code.press("Enter");
    await code.click("Move up: Mend gently");
    await listed("Read", "Mend gently", "Build");
    await code.click("Add a todo");
    await code.page.keyboard.type("Write it up\n");
    await code.panel.getByLabel("Status of Write it up").selectOption("in_progress");
    await code.sees(".todos .in_progress", "Write it up");
    await code.sees('.todos .pending [title*="edit_file"]', "Mend gently");
    await code.sees(".todos .completed .note strong", "two");
    await code.sees(".todos .failed .error", "No compiler");

    stream.send(calls(["find_files", { pattern: "*.none" }]));
    stream.end();
    await model.stream();
    assert.match(JSON.stringify(model.request.messages.slice(-2)), /Mend gently.*Write it up/);
    await code.click("Stop");
  },

  async "a question's option is one press, and arguments can be edited"(world) {
    const { code, model } = world;
    world.configure('checkpoints.before_tools = ["write_file"]');
    await code.send("Paint it");
    await model.reply(calls(["ask_user", { question: "Which colour?", options: ["Red", "Teal"] }]));
    await code.sees(".question", "Which colour?");
    await code.screenshot("options", ".part.sidebar");
    await code.click("Teal");
    await model.reply(calls(["write_file", { file_path: "teal.txt", content: "teal\n" }]));
    assert.match(model.heard, /answered: Teal/);
    await code.click("Change the arguments…");
    const draft = code.panel.locator(".question textarea");
    await draft.fill((await draft.inputValue()).replace("teal.txt", "paint.txt"));
    await draft.press("Control+Enter");
    await finish(world);
    await code.click("Reject paint.txt");
  },

  async "a soft limit asks, and the run goes on"(world) {
    const { code, model } = world;
    world.configure("limits.max_iterations = 1");
    await code.send("Search");
    await model.reply(calls(["find_files", { pattern: "*.none" }]));
    await code.sees(".question code", "max_iterations");
    await code.screenshot("limit", ".part.sidebar");
    await code.click("Go on for 1 more");
    await finish(world);
  },

  async "a plan shows as Markdown, and editing it can be cancelled"({ code, model }) {
    const steps = Array.from({ length: 30 }, (_, at) => `${at + 1}. Tidy \`part${at}.py\``);
    const plan = `## Goal\n\nA **tidy** shop.\n\n${steps.join("\n")}`;
    await code.mode("plan");
    await code.send("Tidy up");
    await model.reply([{ content: plan }]);
    await code.sees(".question .markdown strong", "tidy");
    await code.looks("plan");
    const draft = code.panel.locator(".question textarea");
    await code.click("Edit…");
    await draft.fill("Never mind");
    await code.click("Cancel");
    await code.click("Edit…");
    assert.equal(await draft.inputValue(), plan);
    await draft.fill("1. Sweep\n2. Mop");

    await code.command("workbench.view.explorer");
    await code.frame.waitFor({ state: "detached" });
    await code.press("Control+Alt+p");
    assert.equal(await draft.inputValue(), "1. Sweep\n2. Mop");
    await code.screenshot("draft", ".part.sidebar");
    await code.click("Send answer");
    await code.sees(".todos li", "Mop");
    await model.stream();
    assert.match(model.heard, /Sweep/);
    await code.click("Stop");
  },

  async "a retry shows while it waits, and a broken reply's text goes"(world) {
    const { code, model } = world;
    await code.send("Hello");
    await model.refuse(429, "Slow down", { "Retry-After": "2" });
    await code.sees(".outcome", /Trying local\/coder (in \d s|now), because.*Slow down/);
    await code.screenshot("retry");
    const broken = await model.stream();
    broken.send(text("Half a "));
    await code.sees(".reply", "Half a");
    await code.sees(".outcome", "Working");
    broken.cut();
    await finish(world);
    assert.equal(await code.panel.locator(".reply").count(), 1);
  },

  async "rewinding asks, takes back the later hunks, and returns the prompt"(world) {
    const { code, model } = world;
    await code.open("rewind.txt", "one\n\n\ntwo\n");
    await propose(world, edit("rewind.txt", "one", "ONE"));
    await code.send("And the other");
    await model.reply(calls(edit("rewind.txt", "two", "TWO")));
    await finish(world, "Both are loud.");
    await code.hunks(2);
    const later = code.panel.locator(".user", { hasText: "And the other" });
    await later.getByRole("button").click();
    await code.dialog("Go back", "Cancel");
    await later.getByRole("button").click();
    await code.dialog("Go back", "Rewind");
    await later.waitFor({ state: "detached" });
    await code.hunks(1);
    await until("the prompt", async () => (await code.prompt.inputValue()) === "And the other");
    await code.prompt.fill("");
    await code.click("Reject all");
  },

  async "the palette compacts the conversation, and opens the playbook"(world) {
    const { code, model } = world;
    for (const topic of ["Apples", "Pears", "Plums"]) {
      await code.send(`${topic}?`);
      await finish(world, `${topic} are sweet. ${"Very sweet. ".repeat(40)}`);
    }
    await code.palette("pairls: Compact the Conversation");
    await code.sees(".user", "Compact the conversation");
    await code.sees(".outcome", "Working");
    // The history is summed up a piece at a time.
    await until("the compaction", async () => {
      if (model.isAsked) await model.reply(text("We spoke of fruit."));
      return code.panel.locator(".outcome", { hasText: "Done" }).isVisible();
    });
    await code.send("And now?");
    await finish(world);
    assert.match(model.heard, /We spoke of fruit/);

    await code.palette("pairls: Open the Playbook");
    await code.page.locator(".tab.active", { hasText: /playbook/i }).waitFor();
    await code.closeActive();
  },
};
