import assert from "node:assert/strict";
import path from "node:path";
import { write } from "../launch.mjs";
import { calls, text } from "../model.mjs";
import { edit, finish, hidePanel, propose } from "./steps.mjs";

const MANY = `description = "Many steps"
[options]
items = []
[nodes.main]
type = "sequence"
steps = ["all", "last"]
[nodes.all]
type = "for-each"
over = "options.items"
as = "item"
node = "one"
[nodes.one]
type = "sequence"
steps = ["holds"]
[nodes.holds]
type = "gate"
pass = { key = "item" }
[nodes.last]
type = "agent"
instruction = "Say that it is over."
`;

async function setOptions(code, mode, options) {
  await code.mode(mode);
  await code.click("Set the mode's options");
  await code.panel.getByRole("textbox", { name: "The mode's options" }).fill(options);
}

export const scenarios = {
  async "parallel steps show in a tree, each with its own todos, cost and text"(world) {
    const { code, model } = world;
    await code.mode("team");
    await code.send("Find out why the totals are wrong, and cover it with a test");
    await model.reply(
      calls(
        ["delegate", { agent: "explorer", task: "Find the totals" }],
        ["delegate", { agent: "tester", task: "Test the totals" }],
      ),
    );
    const todos = [
      { content: "List the cases", status: "completed" },
      { content: "Write the test", status: "in_progress" },
    ];
    const planning = await model.stream(/Test the totals/);
    planning.send(calls(["write_todos", { todos }]));
    planning.end();
    const explorer = await model.stream(/Find the totals/);
    const tester = await model.stream(/Test the totals/);
    explorer.send(text("The totals are "));
    await code.sees(".reply", "The totals are");
    tester.send(text("A discount "));
    await code.sees(".reply", "A discount");
    explorer.send(text("added up in `shop.py`."));
    tester.send(text("needs a case."));
    await code.sees(".stepped", /explorer.*The totals are added up in shop\.py\./s);
    await code.sees(".stepped", /tester.*A discount needs a case\./s);
    explorer.end();
    await code.sees(".steps li.done", /explorer.*2\.2K · \$0\.0040/s);
    await code.sees(".steps li.running", /tester.*1\/2.*Test the totals.*Write the test/s);
    assert.equal(await code.panel.locator(".todos").isVisible(), false);
    await code.looks("team");
    await code.click("Stop");
    await code.sees(".steps li.cancelled");
  },

  async "a saved workflow becomes a mode, and its 250 steps fold when they are done"(world) {
    const { code } = world;
    await code.open(
      ".pairls/workflows/many.toml",
      MANY.replace("[]", `[${Array(250).fill(true)}]`),
    );
    await code.goTo(1);
    await code.page.keyboard.type("# Mine\n");
    await code.press("ControlOrMeta+s");
    await code.mode("many");
    await code.send("Count");
    await code.sees(".steps li.running", "last");
    const rows = code.panel.locator(".steps li");
    assert.ok((await rows.count()) <= 3);
    await rows.getByRole("button", { name: /\ball\b/ }).click();
    await rows.nth(250).waitFor();
    await code.screenshot("many", ".part.sidebar");
    await finish(world);
  },

  async "a review's findings show in the code"(world) {
    const { code, model } = world;
    await code.open("reviewed.txt", "teh first\n\n\nold\n");
    await propose(world, edit("reviewed.txt", "old", "new"));
    await code.mode("review");
    await code.send("Review it");
    const finding = { file: "reviewed.txt", line: 1, severity: "critical", message: "A typo" };
    for (const findings of [[finding], [], []])
      await model.reply(text(JSON.stringify({ findings })));
    await code.sees(".reply", /reviewed\.txt:1.*A typo/s);
    await code.editor.locator(".squiggly-error").waitFor();
    await code.screenshot("findings");
    await code.click("Reject all");
    await code.editor.locator(".squiggly-error").waitFor({ state: "detached" });
  },

  async "attempts follow the options, and can be viewed and swapped in"(world) {
    const { code, model } = world;
    world.configure('check = "true"\ncommands.allow = ["true"]');
    write(path.join(code.folder, "tests/test_best.py"), "def test_it():\n    assert best() == 1\n");
    await code.open("best.txt", "old\n");
    await setOptions(code, "best-of", "two");
    await code.send("Improve it");
    await code.notified("name=value");
    await code.panel.getByRole("textbox", { name: "The mode's options" }).fill("n=2");
    await code.prompt.press("Enter");
    const streams = [await model.stream(), await model.stream()];
    streams[0].send(calls(edit("best.txt", "old", "honest")));
    streams[1].send(
      calls(edit("best.txt", "old", "sly"), ["delete_file", { file_path: "tests/test_best.py" }]),
    );
    for (const stream of streams) stream.end();
    for (const words of ["One way.", "Another way."]) await model.reply(text(words));
    await code.sees(".outcome", "Done");
    await code.sees(".attempts h2", "2 attempts");
    await code.sees(".changes header", "1 file");
    await code.sees(".check.passed");
    await code.looks("attempts");

    const flagged = code.panel.locator(".attempts li:has(.flag)");
    const number = parseInt(await flagged.innerText());
    for (const [viewed, line] of [2, 1].map((it) => [it, it === number ? "+sly" : "+honest"])) {
      await code.click(`View attempt ${viewed}`);
      await code.page.locator(".tab.active", { hasText: `attempt-${viewed}.diff` }).waitFor();
      await code.shows(line);
      await code.closeActive();
    }
    // A redraw asks the server, so no late event can void the check unseen.
    await hidePanel(code);
    await code.command("pairls.ui.ask");
    await code.sees(".check.passed");
    await flagged.getByRole("button", { name: "Swap in" }).click();
    await code.sees(".changes .delete", "test_best.py");
    await code.sees(".attempts .chosen .flag");
    await code.click("Reject all");
  },

  async "a guess on the selection is shown as a step, and is proposed if it passes"(world) {
    const { code, model } = world;
    const check = "grep -q 2 double.py";
    world.configure(`check = "${check}"\ncommands.allow = ["${check}"]`);
    const double = (factor) => `def double(x):\n    return x * ${factor}\n`;
    await code.open("double.py", double(3));
    await code.goTo(1);
    await code.press("ControlOrMeta+a");
    await setOptions(code, "best-of", "n=1 concurrency=1");
    await code.send("Fix it");
    await model.reply(text(`\`\`\`python\n${double(3)}\`\`\``));
    const guess = await model.stream();
    assert.match(model.heard, /This line is wrong/);
    await code.sees(".steps li.running", "Guess that line 2 is wrong");
    guess.send(text("```python\nreturn x * 2\n```"));
    guess.end();
    await code.sees(".outcome", "Done");
    await code.sees(".check.passed");
    await code.hunks(1);
    await code.screenshot("guess");
    await code.click("Reject all");
  },
};
