// A conversation's state without its transcript, and how events move it on.

import type { Envelope, Snapshot } from "./protocol";

export type Summary = Omit<Snapshot, "transcript" | "text" | "conversations">;

export function isActive({ state }: Pick<Summary, "state">): boolean {
  return state === "running" || state === "waiting";
}

/** Events and the answer to `pairls.status` can overtake each other. */
export function isNews(summary: Summary, event: Envelope): boolean {
  if (event.run === summary.run) return event.seq > summary.seq;
  return event.type === "run-start" && event.time >= (summary.startedAt ?? 0);
}

export function advance(summary: Summary, event: Envelope): Summary {
  return { ...summary, run: event.run, seq: event.seq, ...changes(summary, event) };
}

function changes(summary: Summary, event: Envelope): Partial<Summary> {
  switch (event.type) {
    case "run-start":
      return {
        state: "running",
        reason: null,
        mode: event.mode,
        startedAt: event.time,
        endedAt: null,
        usage: { inputTokens: 0, cachedTokens: 0, outputTokens: 0, cost: null },
      };
    case "run-end":
      return { state: event.state, reason: event.reason, endedAt: event.time };
    case "question":
      if (!isActive(summary)) return { question: event.question };
      return { question: event.question, state: event.question ? "waiting" : "running" };
    case "iteration":
      return { model: event.model };
    case "todos":
      return { todos: event.todos };
    case "usage":
      return { usage: event.usage };
    case "check":
      return { check: event.check };
    case "proposal":
      return { hunks: event.hunks };
    default:
      return {};
  }
}
