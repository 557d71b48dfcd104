// The rows of tool calls: what happened in one line, and the diff or the output under it.

import type { CallKind, Entry, JsonValue } from "../protocol";
import { diffView } from "./diff";
import { drawer, h, icon, type Child } from "./dom";
import { fold, type RowView } from "./fold";
import { linkPaths } from "./links";
import { lastLines, readable } from "./output";
import { argument, looksTitle, type Call } from "./rows";

const ICONS: Record<CallKind, string> = {
  read: "eye",
  search: "search",
  edit: "edit",
  command: "terminal",
  plan: "checklist",
  other: "tools",
};

/** The end of a title that tells the result, which a long subject must not push out of sight. */
const RESULTS: Partial<Record<CallKind, RegExp>> = {
  edit: /( \+\d+)?( −\d+)?$/,
  command: /: (\d+ (failed|passed)|exit code -?\d+|timed out)$/,
};

type Heading = Pick<Call, "kind" | "title" | "ok">;

export function callView(call: Call): RowView {
  const head = h("span", { class: "head" });
  const drawHead = drawer(head, heading);
  const tail = h("pre", { class: "tail" });
  const drawTail = drawer(tail, (text: string) => [text && linkPaths(h("span", {}, text))]);
  const body = h("div", { class: "result" });
  const drawBody = resultDrawer(call, body);
  const folded = fold([head], body, (open) => {
    const { kind, title, ok } = call;
    drawHead({ kind, title, ok });
    drawTail(kind === "command" && !ok && !open ? lastLines(call.output) : "");
    if (open) drawBody();
  });
  return {
    element: h("div", { class: `tool ${call.kind}` }, folded.element, tail),
    update: folded.update,
  };
}

/** Reads and searches in one row, which unfolds to a row for each. */
export function looksView(): RowView {
  let calls: Call[] = [];
  const views = new Map<Entry, RowView>();
  const head = h("span", { class: "head" });
  const drawHead = drawer(head, heading);
  const list = h("div", { class: "calls" });
  const folded = fold([head], list, (open) => {
    const kind = calls.some((call) => call.kind === "read") ? "read" : "search";
    const isRunning = calls.some(({ ok }) => ok === null);
    drawHead({ kind, title: looksTitle(calls), ok: isRunning ? null : true });
    if (!open) return;
    for (const [call, { element }] of views) {
      // A call that fails leaves for a row of its own.
      if (!calls.includes(call as Call)) element.remove();
    }
    for (const call of calls) {
      const view = views.get(call) ?? callView(call);
      views.set(call, view);
      if (!view.element.parentNode) list.append(view.element);
      view.update([call]);
    }
  });
  return {
    element: h("div", { class: "looks" }, folded.element),
    update(entries) {
      calls = entries.filter((entry) => entry.type === "tool");
      folded.update();
    },
  };
}

function heading({ kind, title, ok }: Heading): Child[] {
  const result = RESULTS[kind]?.exec(title)?.[0] ?? "";
  const subject = title.slice(0, title.length - result.length);
  const parts = kind === "edit" ? result.split(/(?= )/) : [result];
  const look = (part: string) => (ok && !part.includes("−") ? "added" : "removed");
  return [
    ok === null ? icon("loading", "Running") : ok ? icon(ICONS[kind]) : icon("error", "Failed"),
    ...subjectLine(subject, title),
    ...parts.map((part) => part && h("span", { class: `verdict ${look(part)}` }, part)),
  ];
}

/** A path that does not fit loses its start, since its end has the file's name. */
function subjectLine(subject: string, title: string): Child[] {
  const [, verb, path] = /^(\w+ )([^\s:]+\/\S+)$/.exec(subject) ?? [];
  if (!verb || !path) return [linkPaths(h("span", { class: "line", title }, subject))];
  const line = h("span", { class: "line path", title }, h("span", { dir: "ltr" }, path));
  return [h("span", { class: "verb" }, verb), linkPaths(line)];
}

function resultDrawer(call: Call, body: HTMLElement): () => void {
  const output = h("pre", { class: "output", tabindex: "0" });
  let drawn: string | undefined;
  return () => {
    const progress = `${call.output.length} ${String(call.ok)}`;
    if (progress === drawn) return;
    drawn = progress;
    if (call.changes?.length) {
      body.replaceChildren(...call.changes.map(diffView));
      return;
    }
    const isNew = !output.parentNode;
    if (isNew) body.append(...input(call), output);
    const isAtEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 8;
    output.textContent = readable(call.output) || (call.ok === null ? "" : "No output");
    linkPaths(output);
    if (call.kind === "command" && isAtEnd) output.scrollTop = output.scrollHeight;
  };
}

/** The whole command, or the arguments of a tool whose title can say nothing of them. */
function input(call: Call): HTMLElement[] {
  const block = (look: string, text = "") =>
    text ? [h("pre", { class: look, tabindex: "0" }, readable(text))] : [];
  if (call.kind === "command") return block("command", argument(call, "command"));
  const isForeign = call.name.startsWith("mcp__") || call.title.endsWith(` ${call.name}`);
  return call.kind === "other" && isForeign ? block("arguments", describe(call.arguments)) : [];
}

function describe(value: JsonValue): string {
  const show = (part: JsonValue) => (typeof part === "string" ? part : JSON.stringify(part));
  if (typeof value !== "object" || value === null) return show(value);
  return Object.entries(value)
    .map(([name, part]) => `${name}: ${show(part)}`)
    .join("\n");
}
