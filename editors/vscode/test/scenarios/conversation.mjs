// How the conversation reads: its rows, its links, and its share of the panel.

import assert from "node:assert/strict";
import path from "node:path";
import { write } from "../launch.mjs";
import { calls, reasoning, text } from "../model.mjs";
import { until } from "../until.mjs";
import { create, edit, finish, hidePanel, propose, run, SHOP } from "./steps.mjs";

const TAXED = "    return subtotal * (1 + TAX) - discount";
const FIXED = "    net = max(subtotal - discount, 0)\n    return net * (1 + TAX)";
const TESTS = `echo "collected 5 items"
echo "test_discount FAILED"
echo "    assert total([10], 2) == 9.6"
echo "E   assert 10.0 == 9.6"
echo "store/cart.py:8: AssertionError"
echo "2 failed, 3 passed in 0.04s"
exit 1
`;
const REPLY = `The discount now comes off **before** tax, in \`store/cart.py:9\`. Nothing in store/absent.py uses it.

\`\`\`python
total([10], discount=2)  # 9.6
\`\`\`
`;

const read = (file_path) => ["read_file", { file_path }];
const todos = (...list) => [
  "write_todos",
  { todos: list.map(([content, status]) => ({ content, status })) },
];
const link = (code, within, name) =>
  code.panel.locator(within).getByRole("link", { name, exact: true });

export const scenarios = {
  async "rows say what happened, and unfold to a diff or the output"(world) {
    const { code, model } = world;
    world.configure('commands.allow = ["sh"]\nmodels."local/coder".context_window = 16000');
    write(path.join(code.folder, "store/orders.py"), "from cart import total\n");
    write(path.join(code.folder, "store/test"), TESTS);
    await code.open("store/cart.py", SHOP);
    await code.send("Discounts are being taxed. Fix that, and check the tests.");
    const first = await model.stream();
    first.send(reasoning("The total is wrong.\nThe order of operations in total() looks odd, "));
    first.send(reasoning("so I should read the cart and find who calls it"));
    await code.sees(".reasoning.live", /Thinking.*find who calls it/);
    await code.screenshot("thinking", ".part.sidebar");
    first.send(
      calls(
        todos(["Find where `total` is used", "in_progress"], ["Fix store/cart.py", "pending"]),
        read("store/cart.py"),
        read("store/orders.py"),
        ["read_file", { file_path: "store/cart.py", offset: 6 }],
        ["grep", { pattern: "total", path: "store" }],
        read("store/tax.py"),
      ),
    );
    first.end();
    await model.reply(text("First, to see it fail."), calls(run("sh store/test")));
    await model.reply(
      calls(
        edit("store/cart.py", TAXED, FIXED),
        todos(["Find where `total` is used", "completed"], ["Fix store/cart.py", "completed"]),
      ),
    );
    await model.reply(text(REPLY));
    await code.sees(".outcome", "Done");

    assert.deepEqual(await code.panel.locator(".entry .head").allTextContents(), [
      "Read 2 files, searched once",
      "Could not read store/tax.py",
      "Ran sh store/test: 2 failed",
      "Edited store/cart.py +2 −1",
    ]);
    const tail = await code.panel.locator(".command .tail").innerText();
    assert.match(tail, /^test_discount FAILED.*2 failed, 3 passed in 0.04s$/s);
    await code.sees(".title", "Discounts are being taxed");
    await code.sees(".todos .task code", "total");
    await code.sees(".usage", /\d% context.*8\.4K.*\$0\.016/);
    await code.looks("conversation");

    await code.panel.locator(".tool.edit summary").press("Enter");
    await code.sees(".diff .minus", TAXED);
    const added = await code.panel.locator(".diff .plus .source").allTextContents();
    assert.equal(added.join("\n"), FIXED);
    await code.panel.locator(".looks > details > summary").press("Enter");
    await code.sees(".looks .tool", "Searched for total");
    assert.doesNotMatch(await code.panel.locator("main").innerText(), /_file|file_path|_todos/);
    await code.panel.locator(".diff").scrollIntoViewIfNeeded();
    await code.looks("diff");
    await code.screenshot("whole window");

    write(path.join(code.folder, "store/watch"), "echo watching; sleep 600\n");
    await code.send("Keep an eye on it");
    await model.reply(calls(run("sh store/watch")));
    await code.sees(".tool:has(.codicon-loading) .tail", "watching");
    await code.click("Stop");
    await code.sees(".usage", /10\.5K.*\$0\.020/);
    await code.click("Reject all");
  },

  async "paths are links if the file exists or is proposed, and code can be copied or inserted"(
    world,
  ) {
    const { code, model } = world;
    world.configure('commands.allow = ["grep"]');
    write(path.join(code.folder, "links/far.txt"), "a\nb\nc\nd\n");
    write(path.join(code.folder, "links/two words.txt"), "a\nb\n");
    await code.open("links/near.txt", "one\ntwo\nthree\nfour\n");
    await code.send("Show me");
    await model.reply(
      calls(
        edit("links/near.txt", "one", "one\nmore\nand more"),
        create("links/fresh.txt", "x\ny\nz\n"),
        run("grep -Hn c links/far.txt"),
        todos(["Look at links/far.txt:2", "completed"]),
      ),
    );
    await model.reply(
      text("See links/near.txt:6, `links/fresh.txt:3`, [this](links/far.txt#L4), "),
      text("`links/two words.txt:2` and links/none.txt:1.\n\n```\nsnippet\n```"),
    );
    await code.sees(".outcome", "Done");
    await code.panel.locator(".tool.command summary").press("Enter");
    for (const [within, name, file, line] of [
      [".reply", "links/fresh.txt:3", "fresh.txt", 3],
      [".reply", "this", "far.txt", 4],
      [".reply", "links/two words.txt:2", "two words.txt", 2],
      [".output", "links/far.txt:3", "far.txt", 3],
      [".todos .task", "links/far.txt:2", "far.txt", 2],
      // Line 6 with the proposal is line 4 of the user's text.
      [".reply", "links/near.txt:6", "near.txt", 4],
    ]) {
      await link(code, within, name).click();
      await code.page.locator(".tab.active", { hasText: file }).waitFor();
      await code.cursorAt(line);
    }
    assert.equal(await link(code, ".reply", "links/none.txt:1").count(), 0);
    await link(code, ".tool.edit", "links/near.txt").press("Enter");
    await code.cursorAt(2);
    assert.equal(await code.panel.locator(".tool.edit details[open]").count(), 0);

    await code.click("Reject all");
    await link(code, ".reply", "links/fresh.txt:3").waitFor({ state: "detached" });
    await code.open("links/target.txt", "end\n");
    await code.click("Insert at the cursor");
    await code.shows("snippet\nend");
    await code.press("ControlOrMeta+s");
    await code.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await code.click("Copy code");
    await until("the clipboard", async () => {
      return (await code.page.evaluate(() => navigator.clipboard.readText())) === "snippet\n";
    });
  },

  async "the conversation keeps most of the height, and the buttons stay in view"(world) {
    const { code, model } = world;
    const height = async (selector) => (await code.panel.locator(selector).boundingBox()).height;
    async function inView(...names) {
      const frame = await code.frame.boundingBox();
      for (const name of names) {
        const button = code.panel.getByRole("button", { name, exact: true });
        const { y, height } = await button.boundingBox();
        assert.ok(y >= frame.y && y + height <= frame.y + frame.height, `${name} is out of view`);
        await button.click({ trial: true });
      }
    }
    await code.send("Add a wish list to the shop");
    await model.reply(
      text("I will add the model, its view and a test."),
      calls(
        create("wish/Cargo.lock", "# locked\n"),
        create("wish/model.py", "class Wish:\n    pass\n"),
        create("wish/view.py", "def show():\n    pass\n"),
      ),
    );
    await code.sees(".changes li:last-child", /Cargo\.lock.*generated/);
    await finish(world);
    await code.mode("team");
    await code.send("Now test it");
    await model.reply(
      calls(
        todos(
          ["Add the `Wish` model", "completed"],
          ["Add the view", "completed"],
          ["Run the **tests**", "in_progress"],
          ["Update the docs", "pending"],
        ),
        ["delegate", { agent: "tester", task: "Test the wish list" }],
      ),
    );
    await model.reply(text("Running the suite."), calls(run("python3 -m pytest wish -q")));
    await code.sees(".question pre", "pytest wish");
    for (const part of [".todos", ".steps", ".changes"]) await code.sees(`${part} header`);
    assert.ok((await height("main")) > (await height("body")) / 2);
    await inView("Run once", "Accept all");
    await code.looks("crowded");

    for (const part of [".todos", ".steps", ".changes"]) {
      const toggle = code.panel.locator(`${part} .toggle`);
      if ((await toggle.getAttribute("aria-expanded")) === "false") await toggle.click();
      await code.sees(`${part} li`);
    }
    await inView("Run once", "Accept all", "Stop");

    const long = Array.from({ length: 60 }, (_, at) => `echo *${at}* \`id\` <b>`).join("\n");
    await code.send("Not that");
    await model.reply(calls(run(long)));
    await code.sees(".question .unseen", "Scroll to read it all");
    assert.equal(await code.panel.locator(".question pre").textContent(), long);
    await inView("Run once", "Accept all", "Stop");
    await code.screenshot("long command", ".part.sidebar");
    await code.click("Stop");
    await code.click("Reject all");
  },

  async "a context that is nearly full offers to compact"({ code, model }) {
    await code.send("Read everything");
    const stream = await model.stream();
    stream.send(text("I have."));
    stream.end(750_000);
    await code.sees(".meter.full", "75% context");
    await code.click("Compact");
    await code.sees(".user", "Compact the conversation");
    await until("the compaction", async () => {
      if (model.isAsked) await model.reply(text("I read it all."));
      return code.panel.locator(".outcome", { hasText: "Done" }).isVisible();
    });
  },

  async "the user is told of a run that waits or ends out of sight"(world) {
    const { code, model } = world;
    await code.send("Work while I am away");
    const stream = await model.stream();
    await hidePanel(code);
    stream.send(calls(["ask_user", { question: "Go on?", options: ["Yes"] }]));
    stream.end();
    const asked = await code.notification("has a question in “Work while I am away”");
    await code.page.locator('.activitybar [aria-label*="News in 1"]').first().waitFor();
    await asked.getByRole("button", { name: "Show" }).click();
    await code.command("notifications.clearAll");
    await code.click("Yes");

    await code.newConversation();
    await model.reply(calls(create("away.txt", "done\n")));
    await model.reply(text("Finished."));
    const ended = await code.notification(/has finished.*with 1 file to review/);
    await ended.getByRole("button", { name: "Show" }).click();
    await code.command("notifications.clearAll");
    await code.sees(".reply", "Finished.");
    await code.click("Reject all");
    await propose(world, read("away.txt"));
    assert.equal(await code.page.locator(".notification-toast", { hasText: "pairls" }).count(), 0);
  },

  async "the user is told why a run failed or stopped out of sight, also an edit"(world) {
    const { code, model } = world;
    await code.open("unseen.txt", "quiet\n");
    await hidePanel(code);
    await code.goTo(1);
    await code.press("Control+Alt+k");
    await code.page.getByPlaceholder("What should change?").fill("Shout");
    await code.press("Enter");
    await model.refuse(401, "No [shouting](command:pairls.ui.acceptAll)");
    const failed = await code.notification(/has failed in “Shout”: .*No \[shouting/);
    await failed.getByRole("button", { name: "Show" }).click();
    await code.sees(".failure", "shouting");

    world.configure("limits.max_total_tokens = 50000");
    await code.newConversation();
    await code.send("Spend it all");
    const stream = await model.stream();
    await hidePanel(code);
    stream.send(calls(read("unseen.txt")));
    stream.end(60_000);
    await code.notified(/has stopped “Spend it all”: .*token/);
  },
};
