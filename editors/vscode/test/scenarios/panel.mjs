import assert from "node:assert/strict";
import { calls, reasoning, text } from "../model.mjs";
import { until } from "../until.mjs";
import * as conversation from "./conversation.mjs";
import * as faults from "./faults.mjs";
import { edit, finish, propose } from "./steps.mjs";

const HOSTILE = `<script>document.body.dataset.ran = 1</script>

<img src=x onerror="document.body.dataset.ran = 1"> <b>bold</b>

![picture](http://127.0.0.1/picture.png) [script](javascript:alert(1)) [command](command:pairls.ui.acceptAll)

\`\`\`"><img src=x>
<iframe src="x"></iframe>
\`\`\`
`;

export const scenarios = {
  async "a message steers a run, Stop ends it, and Continue takes it up"({ code, model }) {
    await code.send("Look around");
    const first = await model.stream();
    first.send(text("Looking "));
    await code.sees(".reply", "Looking");
    await code.send("Only Python files");
    await code.sees(".user", "Only Python files");
    first.send(calls(["find_files", { pattern: "*.py" }]));
    first.end();
    const second = await model.stream();
    assert.match(model.heard, /Only Python files/);
    second.send(text("And on "));
    await code.sees(".reply", "And on");
    await code.click("Stop");
    await code.sees(".outcome", "Stopped");
    assert.equal(await code.panel.locator(".user").count(), 2);
    await code.click("Continue");
    await finish({ code, model });
    assert.match(model.heard, /Look around/);
  },

  async "a reloaded panel redraws from the server, in the middle of a stream"({ code, model }) {
    await code.open("notes.txt", "Ship on Friday.\n");
    await code.mode("ask");
    await code.send("When do we ship?");
    await model.reply(
      reasoning("The notes say."),
      calls(["read_file", { file_path: "notes.txt" }]),
    );
    assert.doesNotMatch(JSON.stringify(model.request.tools), /"name":"edit_file"/);
    const stream = await model.stream();
    stream.send(text("one two "));
    await code.sees(".reply", "one two");
    await code.prompt.fill("a draft");

    await code.command("workbench.view.explorer");
    await code.frame.waitFor({ state: "detached" });
    stream.send(text("three "));
    await code.press("Control+Alt+p");
    await code.sees(".reply", "one two three");
    await code.sees("textarea:focus");
    stream.send(
      text(
        "four\n\n- a list\n- of `code`\n\n```python\ndef ship(day='Friday'):\n    return 5\n```",
      ),
    );
    stream.end();
    await code.sees(".outcome", "Done");
    assert.equal(await code.panel.locator(".reply p").innerText(), "one two three four");
    assert.equal(await code.prompt.inputValue(), "a draft");

    await code.panel.locator(".reasoning summary").click();
    await code.sees(".reasoning .markdown", "The notes say.");
    await code.panel.locator(".tool summary").press("Enter");
    await code.sees(".tool .output", "Ship on Friday.");
    await code.screenshot("unfolded");
  },

  async "an earlier conversation keeps its hunks, and can be shown again"(world) {
    const { code } = world;
    await code.open("earlier.txt", "top\nbottom\n");
    await propose(world, edit("earlier.txt", "top\n", "top\nmiddle\n"));
    await code.newConversation();
    await code.hunks(1);
    await code.click("1 other conversation in progress");
    await code.pick("1 hunk pending");
    await code.sees(".tool", "earlier.txt");
    await code.click("Accept earlier.txt");
    await code.shows("top\nmiddle\nbottom");
  },

  async "a file's row counts and accepts the hunks of every conversation"(world) {
    const { code } = world;
    await code.open("both.txt", "top\n\n\nbottom\n");
    await propose(world, edit("both.txt", "top", "TOP"));
    await code.newConversation();
    await propose(world, edit("both.txt", "bottom", "BOTTOM"));
    await code.sees(".files li", /shared\s*\+2\s*−2/);
    await code.sees(".changes", /1 file\s*\+1\s*−1/);
    await code.click("Review the whole proposal");
    await code.activeTab("pairls proposal");
    await code.click("Accept both.txt");
    await until("both on disk", () => code.onDisk("both.txt") === "TOP\n\n\nBOTTOM\n");
  },

  async "a question shows its command, and takes an answer or a reason"(world) {
    const { code, model } = world;
    await code.send("Run something");
    await model.reply(calls(["bash_run", { command: "echo $((6 * 7))" }]));
    await code.sees(".question pre", "echo $((6 * 7))");
    await code.page.locator(".statusbar-item", { hasText: "waiting for you" }).waitFor();
    await code.screenshot("question");
    await code.panel.locator('[data-key$="continue"]').click();
    await model.reply(calls(["bash_run", { command: "echo again" }]));
    await code.sees(".question pre", "echo again");
    await code.panel.locator(".tool summary").first().click();
    await code.sees(".tool .output", "42");
    assert.match(await code.prompt.getAttribute("placeholder"), /^Refuse/);
    await code.send("Once is enough");
    await finish(world);
    assert.match(model.heard, /Once is enough/);
    await code.sees(".user.answer", /echo again.*Once is enough/s);
    await code.panel.locator(".question").waitFor({ state: "hidden" });
  },

  async "the check's result shows beside the changes"(world) {
    const { code } = world;
    world.configure('check = "grep -q good checked.txt"\ncommands.allow = ["grep"]');
    await code.open("checked.txt", "bad\n");
    await code.send("Change nothing");
    await finish(world, "Nothing it is.");
    assert.equal(await code.panel.locator(".changes").isVisible(), false);
    await propose(world, edit("checked.txt", "bad", "good"));
    await code.sees(".check.passed", "grep -q good");
    await code.screenshot("check");
    await code.click("Check what was accepted");
    await code.sees(".check", "failed without the pending hunks");
    await code.click("Reject all");
  },

  async "hostile text from the model or a tool stays text"(world) {
    const { code, model } = world;
    await code.open("hostile.txt", "plain\n");
    await code.send("<i>Hello</i>");
    await model.reply(
      reasoning(HOSTILE),
      text(HOSTILE),
      calls(
        ["write_todos", { todos: [{ content: "<img src=x>", status: "completed" }] }],
        edit("hostile.txt", "plain", "```\n[link](http://127.0.0.1/)"),
        ["<img src=x>", { "<b>": "<script>" }],
      ),
    );
    await finish(world);
    for (const summary of await code.panel.locator(".entry summary").all()) await summary.click();
    await code.sees(".reply", "<script>document.body");
    await code.sees(".reasoning .markdown", "<b>bold</b>");
    await code.sees(".tool .arguments", "<b>: <script>");
    await code.sees(".todos li", "<img src=x>");
    await code.sees(".diff .plus", "[link](http://127.0.0.1/)");
    const live =
      ":is(main, .todos) :is(script, img, iframe, b, i), [data-ran], a[href]:not([href^=http])";
    assert.equal(await code.panel.locator(live).count(), 0);
    await code.click("Reject all");
  },

  async "a 2,000-message conversation keeps the page small and a delta's work bounded"(world) {
    const { code, model } = world;
    await code.send("Talk a lot");
    const stream = await model.stream();
    for (let round = 0; round < 1000; round++) {
      stream.send([{ content: `Round ${round}.` }, ...reasoning("And next?")]);
    }
    stream.send(text("A settled paragraph.\n\n".repeat(50) + "Last: "));
    await code.sees(".reply", "Last:");
    const entries = code.panel.locator(".entry");
    assert.equal(await entries.count(), 100);
    await code.sees(".more", "1902 earlier messages");

    // Not the line under the rows, which counts the seconds of a silence.
    const rows = code.panel.getByRole("log");
    await rows.evaluate((element) => {
      window.touched = 0;
      new MutationObserver((records) => {
        for (const { addedNodes, removedNodes } of records) {
          const size = (node) => 1 + (node.querySelectorAll?.("*").length ?? 0);
          for (const node of [...addedNodes, ...removedNodes]) window.touched += size(node);
        }
      }).observe(element, { childList: true, subtree: true });
    });
    for (let word = 0; word < 10; word++) {
      stream.send(text(`word${word} `));
      await code.sees(".reply", `word${word}`);
    }
    const touched = await rows.evaluate(() => window.touched);
    assert.ok(touched > 0 && touched <= 10 * 4, `10 deltas touched ${touched} nodes`);
    stream.end();
    await code.sees(".outcome", "Done");

    await code.click("1902 earlier messages");
    await code.click("1802 earlier messages");
    await code.sees(".more", "100 later messages");
    assert.equal(await entries.count(), 200);
    await code.click("Go to the latest");
    await code.sees(".reply", "word9");
    assert.equal(await entries.count(), 100);
  },

  ...conversation.scenarios,
  ...faults.scenarios,
};
