// Which of a transcript's entries get a row, and which share one.

import type { Ending, Entry } from "../protocol";
import { count } from "../words";

export type Call = Extract<Entry, { type: "tool" }>;

export interface Row {
  /** Several only for reads and searches that follow one another. */
  entries: [Entry, ...Entry[]];
  step: string | null;
  /** Whether the row before is of another step, so that this one names its own. */
  isLabelled: boolean;
  /** The entry before, which may have no row. */
  previous?: Entry;
  /** A row needs a new view when this changes. */
  shape: string;
}

/** A last entry that only repeats `standing` is left out. */
export function rowsOf(entries: Entry[], standing?: Ending): Row[] {
  const rows: Row[] = [];
  for (const [index, entry] of entries.entries()) {
    if (!needsRow(entry)) continue;
    const step = "step" in entry ? entry.step : null;
    const last = rows.at(-1);
    if (last?.step === step && isLook(last.entries[0]) && isLook(entry)) {
      last.entries.push(entry);
      last.shape = `looks ${String(last.isLabelled)}`;
    } else {
      const isLabelled = step !== null && step !== last?.step;
      const shape = `${entry.type} ${String(isLabelled)}`;
      rows.push({ entries: [entry], step, isLabelled, previous: entries[index - 1], shape });
    }
  }
  const last = rows.at(-1)?.entries[0];
  const ending = last?.type === "text" ? last.ending : undefined;
  if (ending && ending.state === standing?.state && ending.reason === standing.reason) rows.pop();
  return rows;
}

/** Such as "Read 3 files, searched 2 times". */
export function looksTitle(calls: Call[]): string {
  const running = calls.findLast(({ ok }) => ok === null);
  if (running) return running.title;
  const reads = calls.filter(({ kind }) => kind === "read");
  const files = new Set(reads.map(fileOf)).size;
  const searches = calls.length - reads.length;
  const times = searches === 1 ? "once" : `${searches} times`;
  if (files === 0) return `Searched ${times}`;
  return `Read ${count(files, "file")}${searches > 0 ? `, searched ${times}` : ""}`;
}

/** One of a call's arguments, if it is text. */
export function argument({ arguments: all }: Call, name: string): string | undefined {
  const value = typeof all === "object" && !Array.isArray(all) ? all?.[name] : undefined;
  return typeof value === "string" ? value : undefined;
}

export function isQuestion(entry: Entry | undefined): boolean {
  return entry?.type === "tool" && entry.name === "ask_user";
}

function fileOf(call: Call): string {
  const name = argument(call, "file_path") ?? argument(call, "path") ?? argument(call, "name");
  return name?.replace(/^\.\//, "") ?? call.title;
}

function needsRow(entry: Entry): boolean {
  switch (entry.type) {
    case "user":
      return true;
    case "tool":
      // The todos, and a question with its answer, show by themselves.
      return entry.ok === false || (entry.kind !== "plan" && !isQuestion(entry));
    default:
      // A block is empty until its first delta, and once a retry has voided it.
      return /\S/.test(entry.text) || "ending" in entry;
  }
}

function isLook(entry: Entry): boolean {
  return entry.type === "tool" && entry.ok !== false && ["read", "search"].includes(entry.kind);
}
