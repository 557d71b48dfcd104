// Finds what may be a path in a text. Only the extension can tell whether there is such a file.

export interface Place {
  path: string;
  /** From 0. */
  line?: number;
}

const PATH = String.raw`(?:\b[A-Za-z]:(?=[\\/]))?[\p{L}\p{N}_.@+~/\\-]+`;
/** `:12`, `:12:5`, `:12-20`, `#L12`, TypeScript's `(12,5)` and Python's `", line 12`. */
const LINE = String.raw`:(\d+)(?:[:–-]\d+)?|#L(\d+)(?:-L?\d+)?|\((\d+),\d+\)|", line (\d+)`;
const IN_TEXT = new RegExp(`(${PATH})(?:${LINE})?`, "gu");
const WHOLE = new RegExp(`^(.+?)(?:${LINE})?$`, "u");
const LIKELY = /[/\\][^/\\]+$|\.\p{L}[\p{L}\p{N}]*$|^(Makefile|Dockerfile|LICENSE|README)$/u;
const MAX_PATH = 300;

export function* placesIn(text: string): Generator<Place & { start: number; end: number }> {
  for (const match of text.matchAll(IN_TEXT)) {
    const [whole, word = ""] = match;
    if (word.length > MAX_PATH) continue;
    // A mention's `@` and a sentence's full stop are no part of the name.
    const path = word.replace(/^@/, "").replace(/\.+$/, "");
    if (!LIKELY.test(path) || path.startsWith("//")) continue;
    const length = word.endsWith(".") ? word.replace(/\.+$/, "").length : whole.length;
    yield { path, line: lineOf(match), start: match.index, end: match.index + length };
  }
}

/** Reads a text that is one place and nothing else, so that its path may have spaces. */
export function placeOf(text: string): Place | undefined {
  const match = text.length > MAX_PATH ? null : WHOLE.exec(text);
  return match?.[1] ? { path: match[1], line: lineOf(match) } : undefined;
}

function lineOf(match: RegExpMatchArray): number | undefined {
  const digits = match.slice(2).find(Boolean);
  return digits ? Math.max(0, Number(digits) - 1) : undefined;
}
