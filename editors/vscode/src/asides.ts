// What the panel needs to know of a run, and a summary does not hold.

import type { Entry, Envelope, Failure, Snapshot } from "./protocol";

export interface Retry {
  step?: string;
  model: string;
  reason: string;
  /** When the wait ends. */
  at: number;
}

export interface Asides {
  /** What the user must set up before the last request can go on. */
  failure?: Failure;
  /** The user has set up a provider since that failure. */
  isMended?: boolean;
  /** The state is that of an unfinished request, which a check or the like has followed. */
  isStanding?: boolean;
  retry?: Retry;
  /** By step, what to say of a provider that sends nothing. */
  silences?: Record<string, string | undefined>;
  /** Why the todos were last revised. */
  revision?: string;
}

/** Recovers from the transcript what `run-end` said, for a run that ended before it was shown. */
export function recall(asides: Asides, { state, reason, transcript }: Snapshot): Asides {
  const isCurrent = (entry?: Entry) =>
    entry?.type === "text" && entry.ending?.state === state && entry.ending.reason === reason;
  const entry = transcript.findLast(isCurrent);
  if (entry?.type !== "text") return asides;
  const last = transcript.findLast((other) => other.type !== "user" || !other.about);
  return { isStanding: entry !== last, failure: entry.ending?.failure, ...asides };
}

export function note(asides: Asides, event: Envelope): Asides {
  switch (event.type) {
    case "run-start":
    case "reload":
      return {};
    case "run-end":
      return {
        revision: asides.revision,
        failure: (event.standing ?? event).failure,
        isStanding: event.standing !== undefined,
      };
    case "todos":
      return { ...asides, revision: event.reason ?? asides.revision };
    case "retry": {
      const { step, model, reason, time, delayMs } = event;
      return { ...asides, retry: { step, model, reason, at: time + delayMs } };
    }
    case "wait": {
      const { step, wait } = event;
      const message = wait?.cause === "silence" ? wait.message : undefined;
      // A silence is that of a request, so the step's retry has been made.
      const retry = message && step === asides.retry?.step ? undefined : asides.retry;
      return { ...asides, retry, silences: { ...asides.silences, [step ?? ""]: message } };
    }
    case "iteration":
    case "reasoning-start":
    case "text-start":
    case "tool-start":
    case "step-end":
      // Steps beside the one that waits go on meanwhile.
      return event.step === asides.retry?.step ? { ...asides, retry: undefined } : asides;
    default:
      return asides;
  }
}
