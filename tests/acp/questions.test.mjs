// A run's own questions: a command's permission, trust, and `ask_user`.

import assert from "node:assert/strict";
import { calls, scenario, shout, shouted, text, work } from "./support/world.mjs";

const ofKind = (wanted) => (question) => question.options.find(({ kind }) => kind === wanted).name;
const which = ["ask_user", { question: "Which day?" }];
const whichOf = ["ask_user", { question: "Which day?", options: ["Monday", "Friday"] }];

scenario("a command is shown whole, and runs only if it is allowed", async (world) => {
  world.configure('commands.unasked = "allowed"');
  const session = await world.session();
  const replies = work(["bash_run", { command: "expr 6 \\* 7\nuname" }]);
  const { questions } = await session.prompt("Run", { replies, answers: [ofKind("reject_once")] });
  assert.equal(questions[0].kind, "execute");
  assert.match(questions[0].title, /expr 6 \\\* 7.*uname/);
  assert.doesNotMatch(world.toolResult, /42/);

  await session.prompt("Do run it", { replies, answers: [ofKind("allow_once")] });
  assert.match(world.toolResult, /42/);
});

scenario("a command that is always allowed is not asked about again", async (world) => {
  world.configure('commands.unasked = "allowed"');
  const session = await world.session();
  const replies = work(["bash_run", { command: "expr 40 + 2" }]);
  await session.prompt("Run", { replies, answers: [ofKind("allow_always")] });
  await session.prompt("Again", { replies });
  assert.match(world.toolResult, /42/);
});

scenario("a workspace's own check does not run without trust", async (world) => {
  world.editor.save(".pairls/config.toml", 'check = "expr 40 + 2"');
  const turn = await (
    await world.session()
  ).prompt("Write", {
    replies: work(["write_file", { file_path: "new.txt", content: "new\n" }]),
    answers: [ofKind("reject_once"), "Decide later"],
  });
  assert.match(JSON.stringify(turn.questions[0]), /expr 40 \+ 2/);
  assert.ok(turn.calls.every(({ kind }) => kind !== "execute"));
});

scenario("an open question ends the turn, and the next prompt answers it", async (world) => {
  const session = await world.session();
  const asked = await session.prompt("Book it", { replies: [calls(which)] });
  assert.deepEqual([asked.stopReason, asked.said.trim()], ["end_turn", "Which day?"]);
  assert.match((await session.prompt("/diff")).said, /nothing to review/);

  const turn = await session.prompt("Thursday", { replies: [text("Booked.")] });
  assert.equal(world.toolResult, "The user answered: Thursday");
  assert.match(turn.said, /Booked/);
  assert.equal(session.updates.calls[0].status, "completed");
});

scenario("a question's options are numbered, and a number picks one", async (world) => {
  const session = await world.session();
  const meanings = { 2: "Friday", 3: "3", Sunday: "Sunday" };
  for (const [answer, meaning] of Object.entries(meanings)) {
    const asked = await session.prompt("Book it", { replies: [calls(whichOf)] });
    assert.match(asked.said, /Which day\?\s+1\. Monday\n2\. Friday/);
    await session.prompt(answer, { replies: [text("Booked.")] });
    assert.equal(world.toolResult, `The user answered: ${meaning}`);
  }
});

scenario("a plan takes feedback from the next prompt, and is then carried out", async (world) => {
  const session = await world.session();
  await session.choose("mode", "plan");
  const first = await session.prompt("Plan it", {
    replies: [text("1. Whisper")],
    answers: ["Give feedback"],
  });
  assert.match(first.questions[0].content[0].content.text, /1\. Whisper/);
  assert.match(first.said, /next message/);

  const todos = [{ content: "Shout", status: "completed" }];
  const revised = () => {
    assert.match(world.model.heard, /Louder/);
    return text("1. Shout");
  };
  const replies = [revised, ...work(shout("two"), ["write_todos", { todos }])];
  const turn = await session.prompt("Louder", { replies, answers: ["Approve", "Accept"] });
  assert.equal(turn.of("plan").at(-1).entries[0].content, "Shout");
  assert.equal(world.editor.text("list.txt"), shouted("two"));
});

scenario("after a cancel, the next prompt is no answer to the open question", async (world) => {
  const session = await world.session();
  await session.prompt("Book it", { replies: [calls(which)] });
  await session.cancel();
  await session.prompt("Something else", { replies: [text("Fine.")] });
  assert.doesNotMatch(world.model.heard, /The user answered/);
  assert.match(world.model.heard, /Something else/);
});
