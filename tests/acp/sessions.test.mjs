// Making, listing, bringing back and ending sessions.

import assert from "node:assert/strict";
import {
  CODES,
  LIST,
  calls,
  reasoning,
  scenario,
  shout,
  shouted,
  text,
  until,
  work,
} from "./support/world.mjs";

const listed = async ({ agent, editor }, params = { cwd: editor.folder }) =>
  (await agent.request("session/list", params)).sessions;

scenario("sessions have their own histories, and run at once", async (world) => {
  const first = await world.session();
  const second = await world.agent.open();
  const waiting = first.prompt("About apples");
  const slow = await world.model.stream(/apples/);
  const quick = await second.prompt("About pears", { replies: [text("Pears.")] });
  assert.doesNotMatch(world.model.heard, /apples/);
  slow.send(text("Apples."));
  slow.end();
  await waiting;
  assert.deepEqual([first.updates.said.trim(), quick.said.trim()], ["Apples.", "Pears."]);

  await first.prompt("More", { replies: [text("No.")] });
  assert.match(world.model.heard, /About apples.*Apples\..*More/);
  assert.doesNotMatch(world.model.heard, /pears/);
});

scenario("the list has a folder's sessions, with title and time", async (world) => {
  const session = await world.session();
  const turn = await session.prompt("Count the lines", { replies: [text("Nine.")] });
  assert.equal(turn.of("session_info_update").at(-1).title, "Count the lines");

  const [{ updatedAt, ...row }, ...others] = await listed(world);
  const { folder } = world.editor;
  assert.deepEqual(row, { sessionId: session.id, cwd: folder, title: "Count the lines" });
  assert.match(updatedAt, /^\d{4}-\d\d-\d\dT/);
  assert.deepEqual(others, []);
  assert.deepEqual(await listed(world, { cwd: world.home.folder }), []);
});

scenario("with no folder, the list has the sessions of every folder", async (world) => {
  const session = await world.session();
  await session.prompt("Hi", { replies: [text("Hello.")] });
  const rows = async () => (await listed(world, {})).map(({ sessionId, cwd }) => [sessionId, cwd]);
  assert.deepEqual(await rows(), [[session.id, world.editor.folder]]);
  await world.agent.stop();
  await world.connect();
  assert.deepEqual(await rows(), [[session.id, world.editor.folder]]);
});

scenario("load replays the history before it answers, and resume does not", async (world) => {
  const session = await world.session();
  const todos = [{ content: "Count", status: "completed" }];
  const first = calls(["read_file", { file_path: "list.txt" }], ["write_todos", { todos }]);
  await session.prompt("Count the lines", {
    replies: [[...reasoning("I should look."), ...first], text("There are nine.")],
  });
  await world.agent.stop();

  const agent = await world.connect();
  const loaded = await agent.open("load", { sessionId: session.id });
  const { replay, opened } = loaded;
  assert.deepEqual(replay.all.map((update) => update.sessionUpdate).slice(0, 5), [
    "user_message_chunk",
    "agent_thought_chunk",
    "tool_call",
    "tool_call",
    "agent_message_chunk",
  ]);
  assert.equal(replay.text("user_message_chunk"), "Count the lines");
  assert.equal(replay.text("agent_thought_chunk"), "I should look.");
  assert.equal(replay.said.trim(), "There are nine.\n\nResumed.");
  assert.deepEqual([replay.calls[0].kind, replay.calls[0].status], ["read", "completed"]);
  assert.equal(replay.of("plan").at(-1).entries[0].content, "Count");
  assert.equal(opened.modes.currentModeId, "agent");

  // The commands follow the response, and would count as the next request's replay.
  await until("the commands", () => loaded.updates.of("available_commands_update").at(-1));
  const resumed = await agent.open("resume", { sessionId: session.id });
  assert.deepEqual(resumed.replay.all, []);
  const turn = await resumed.prompt("And now?", { replies: [text("Still nine.")] });
  assert.equal(turn.said.trim(), "Still nine.");
  assert.match(world.model.heard, /Count the lines.*There are nine.*And now/);
});

for (const [how, signal] of [["load"], ["resume", "SIGKILL"]]) {
  scenario(`${how} brings a proposal back after ${signal ?? "an exit"}`, async (world) => {
    const { editor } = world;
    const session = await world.session();
    await session.prompt("Shout", { replies: work(shout("two")), answers: ["Decide later"] });
    await world.agent.stop(signal);
    editor.type("list.txt", "eight", "mine");

    const again = await (await world.connect()).open(how, { sessionId: session.id });
    assert.match((await again.prompt("/diff")).said, /^-two\n\+TWO$/m);
    assert.equal(editor.disk("list.txt"), LIST);
    await again.prompt("/accept");
    assert.equal(editor.text("list.txt"), shouted("two").replace("eight", "mine"));
  });
}

scenario("a proposal outlives an editor that quits at the question", async (world) => {
  const session = await world.session();
  const quit = () => world.agent.stop().then(() => null);
  await session.prompt("Shout", { replies: work(shout("two")), answers: [quit] }).catch(() => {});
  await world.agent.stop();
  assert.equal(world.editor.text("list.txt"), LIST);

  const again = await (await world.connect()).open("load", { sessionId: session.id });
  assert.match(again.replay.all.at(-1).content.text, /1 change pending/);
  await again.prompt("/review", { answers: ["Accept"] });
  assert.equal(world.editor.text("list.txt"), shouted("two"));
});

scenario("close cancels the prompt, and keeps the session for later", async (world) => {
  const session = await world.session();
  const turn = session.prompt("Take your time");
  await world.model.stream();
  await session.request("close");
  assert.equal((await turn).stopReason, "cancelled");
  await assert.rejects(session.prompt("Hi"), { code: CODES.notFound });

  const again = await world.agent.open("load", { sessionId: session.id });
  assert.equal(again.replay.text("user_message_chunk"), "Take your time");
  await again.prompt("Hi", { replies: [text("Hello.")] });
});

scenario("delete removes a session, open or not", async (world) => {
  const closed = await world.session();
  await closed.prompt("First", { replies: [text("One.")] });
  await world.agent.stop();
  const open = await world.session();
  await open.prompt("Second", { replies: [text("Two.")] });
  assert.equal((await listed(world)).length, 2);

  for (const { id: sessionId } of [open, closed, closed]) {
    await world.agent.request("session/delete", { sessionId });
    await assert.rejects(world.agent.open("load", { sessionId }), { code: CODES.notFound });
  }
  assert.deepEqual(await listed(world), []);
});

scenario("an unknown session is not found", async (world) => {
  const agent = await world.connect();
  const params = { sessionId: "none", cwd: world.editor.folder, mcpServers: [] };
  const prompt = [{ type: "text", text: "Hi" }];
  for (const method of ["load", "resume", "prompt", "set_mode"]) {
    const response = agent.request(`session/${method}`, { ...params, prompt, modeId: "ask" });
    await assert.rejects(response, { code: CODES.notFound });
  }
});

scenario("a session that another agent has open is not taken from it", async (world) => {
  const session = await world.session();
  await session.prompt("Hi", { replies: [text("Hello.")] });
  const other = await world.connect();
  await assert.rejects(other.open("load", { sessionId: session.id }), /another/);
  await session.prompt("Again", { replies: [text("Hello again.")] });
});

scenario("additional directories are part of the workspace", async (world) => {
  world.editor.save("../library/note.txt", "quiet\n");
  const additionalDirectories = [world.editor.path("../library")];
  const session = await (await world.connect()).open("new", { additionalDirectories });
  const replies = work(shout("quiet", world.editor.path("../library/note.txt")));
  await session.prompt("Shout", { replies, answers: ["Accept"] });
  assert.equal(world.editor.disk("../library/note.txt"), "QUIET\n");
});
