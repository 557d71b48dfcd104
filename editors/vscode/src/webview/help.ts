// What `/help` shows.

import type { Completion } from "../protocol";
import { h, iconButton, type Child } from "./dom";

const KEYS: [string, string][] = [
  ["@", "Mention a file, folder or symbol, @diff or @diagnostics"],
  ["Enter", "Send. During a run, steer it or answer its question."],
  ["Shift+Enter", "Add a line"],
  ["Ctrl+Alt+P", "Go to the prompt"],
  ["Ctrl+Alt+K", "Edit the selection"],
  ["Ctrl+Alt+X", "Stop the run"],
  ["Ctrl+Alt+.", "Go to the next hunk"],
  ["Ctrl+Alt+Y", "Accept the hunk"],
  ["Ctrl+Alt+N", "Reject the hunk"],
];

export function help(commands: Completion[] | undefined, close: () => void): Child[] {
  if (!commands) return [];
  const rows = [...commands.map(({ text, detail }) => [text, detail]), ...KEYS];
  return [
    h(
      "header",
      {},
      h("h2", { class: "line" }, "Commands and keys"),
      iconButton("close", "Close the help", close),
    ),
    h(
      "dl",
      {},
      ...rows.flatMap(([key, use]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, use)]),
    ),
  ];
}
