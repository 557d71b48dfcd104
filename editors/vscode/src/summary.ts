// A conversation's state without its transcript, and how events move it on.

import type { Asides } from "./asides";
import type { Envelope, Snapshot, Step } from "./protocol";

export type Summary = Omit<Snapshot, "transcript" | "text" | "conversations">;

const NO_USAGE = { inputTokens: 0, cachedTokens: 0, outputTokens: 0, cost: null };
const MAX_TITLE = 80;

export function isActive({ state }: Pick<Summary, "state">): boolean {
  return state === "running" || state === "waiting";
}

export function hasRunningJob({ jobs }: Pick<Summary, "jobs">): boolean {
  return jobs.some(({ running }) => running);
}

/** Whether a run in this mode works on what the user asked, unlike a check or a compaction. */
export function isRequest(mode: string | null): boolean {
  return !["check", "install", "compact"].includes(mode ?? "");
}

/** A check, an install or a compaction is not continued, but the request before it can be. */
export function canContinue({ state, mode }: Pick<Summary, "state" | "mode">, asides: Asides) {
  const isUnfinished = ["stopped", "cancelled", "failed"].includes(state);
  return isUnfinished && (isRequest(mode) || asides.isStanding === true);
}

/** Events and the answer to `pairls.status` can overtake each other. */
export function isNews(summary: Summary, event: Envelope): boolean {
  if (event.run === summary.run) return event.seq > summary.seq;
  if (event.type === "run-start") return event.time >= (summary.startedAt ?? 0);
  // A job can begin a conversation. Its events name a run, though the snapshot has none yet.
  return summary.run === null && event.seq > summary.seq;
}

export function advance(summary: Summary, event: Envelope): Summary {
  return { ...summary, run: event.run, seq: event.seq, ...changes(summary, event) };
}

function changes(summary: Summary, event: Envelope): Partial<Summary> {
  switch (event.type) {
    case "run-start":
      return {
        title: summary.title || titleOf(event.prompt),
        state: "running",
        reason: null,
        mode: event.mode,
        startedAt: event.time,
        endedAt: null,
        usage: NO_USAGE,
        steps: [],
      };
    case "run-end": {
      const { state, reason } = event.standing ?? event;
      return { state, reason, endedAt: event.time };
    }
    case "question":
      if (!isActive(summary)) return { question: event.question };
      return { question: event.question, state: event.question ? "waiting" : "running" };
    case "iteration":
    case "retry":
      return { model: event.model };
    case "todos":
      return { todos: event.todos };
    case "usage":
      return {
        usage: event.usage,
        totalUsage: event.total,
        context: event.context ?? summary.context,
      };
    case "check":
      return { check: event.check };
    case "problems":
      return { problems: event.problems, problemsUnknown: event.unknown };
    case "proposal":
      return { hunks: event.hunks };
    case "parked":
      return { parked: event.parked };
    case "jobs":
      return { jobs: event.jobs };
    case "attempts":
      return { attempts: event.attempts };
    case "findings":
      return { findings: event.findings };
    case "step-start": {
      const { step = "", name, kind, title } = event;
      const rest = { ...(title && { title }), summary: "", todos: [], usage: NO_USAGE };
      return { steps: [...summary.steps, { step, name, kind, state: "running", ...rest }] };
    }
    case "step-end":
      return inStep(summary, event, { state: event.state, summary: event.summary });
    case "step-todos":
      return inStep(summary, event, { todos: event.todos });
    case "step-usage":
      return inStep(summary, event, { usage: event.usage });
    default:
      return {};
  }
}

function titleOf(prompt: string): string {
  const characters = Array.from(prompt.match(/\P{White_Space}+/gu)?.join(" ") ?? "");
  return characters.slice(0, MAX_TITLE).join("") + (characters.length > MAX_TITLE ? "…" : "");
}

function inStep({ steps }: Summary, event: Envelope, change: Partial<Step>): Partial<Summary> {
  const index = steps.findLastIndex(({ step }) => step === event.step);
  const step = steps[index];
  return step ? { steps: steps.with(index, { ...step, ...change }) } : {};
}
