// The two sides of a file's diff, and where each hunk is in them. The server previews one
// conversation at a time, so the hunks of all are put together here.

import type { Hunk } from "./hunks";
import { isDescribed, linesOf, withPlainBreaks } from "./text";

/** Lines from 0, without `end`. */
export interface Span {
  start: number;
  end: number;
}

export interface Placed {
  hunk: Hunk;
  old: Span;
  new: Span;
}

export interface Layout {
  /** The user's text. */
  base: string;
  old: string;
  new: string;
  placed: Placed[];
}

/** `hunks` are one file's, in order. Where two replace the same lines, both new texts show. */
export function apply(usersText: string, hunks: Hunk[]): Layout {
  const base = withPlainBreaks(usersText);
  const lines = base.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const parts: string[] = [];
  const placed: Placed[] = [];
  let taken = 0;
  let written = 0;
  const write = (text: string) => {
    if (!text) return;
    if (parts.at(-1)?.endsWith("\n") === false) parts.push("\n");
    parts.push(text);
    written += linesOf(text).length;
  };
  for (const hunk of hunks) {
    if (isDescribed(hunk)) continue;
    const span = hunk.kind === "edit" ? replaced(hunk) : { start: 0, end: lines.length };
    const old = { start: Math.max(span.start, taken), end: Math.max(span.end, taken) };
    write(lines.slice(taken, old.start).join(""));
    const start = written;
    write(withPlainBreaks(hunk.newText));
    placed.push({ hunk, old, new: { start, end: written } });
    taken = old.end;
  }
  write(lines.slice(taken).join(""));
  return { base, old: base, new: parts.join(""), placed };
}

/** As `apply`, with a place in sight for the controls of every hunk. */
export function layOut(usersText: string, hunks: Hunk[]): Layout {
  const layout = apply(usersText, hunks);
  const described = hunks.filter(isDescribed);
  const [first] = layout.placed;
  if (!first) return describe(layout.base, described);
  // Unchanged lines are folded away, except for those next to a change.
  const above = ({ start }: Span) => ({
    start: Math.max(start - 1, 0),
    end: Math.max(start - 1, 0),
  });
  const extra = described.map((hunk) => ({ hunk, old: above(first.old), new: above(first.new) }));
  // A binary file has only its description.
  const old = layout.old || (first.hunk.kind === "delete" ? first.hunk.oldText : "");
  // Controls need a line below their hunk, and VS Code draws an empty side as one changed line.
  const padding = old && layout.new.endsWith("\n") ? "" : "\n";
  const placed = [...extra, ...layout.placed];
  return { ...layout, old: old + padding, new: layout.new + padding, placed };
}

/** A file with no changed lines shows what happens to it, in words. */
function describe(base: string, hunks: Hunk[]): Layout {
  const side = (text: (hunk: Hunk) => string) => hunks.map((it) => `${text(it).trim()}\n`).join("");
  return {
    base,
    old: side((hunk) => hunk.oldText || hunk.path),
    new: side((hunk) => hunk.newPath ?? hunk.newText),
    placed: hunks.map((hunk, start) => {
      const span = { start, end: start + 1 };
      return { hunk, old: span, new: span };
    }),
  };
}

/** The text that one conversation works on: its own hunks, but the user's side of a conflict. */
export function viewOf({ base, placed }: Layout, conversation: string): Layout {
  const own = ({ hunk }: Placed) => hunk.conversation === conversation && !hunk.conflict;
  return apply(
    base,
    placed.filter(own).map(({ hunk }) => hunk),
  );
}

/** A line of one layout's new side in another's. A line of a hunk that `to` lacks has none. */
export function translate(from: Layout, to: Layout, line: number): number | undefined {
  const inside = from.placed.find((it) => it.new.start <= line && line < it.new.end);
  if (inside) {
    const twin = to.placed.find(({ hunk }) => hunk === inside.hunk);
    return twin && twin.new.start + line - inside.new.start;
  }
  const above = from.placed.findLast((it) => it.new.end <= line);
  const old = above ? line - above.new.end + above.old.end : line;
  const before = to.placed.findLast((it) => it.old.end <= old);
  return before ? old - before.old.end + before.new.end : old;
}

function replaced({ range: { start, end } }: Hunk): Span {
  // A last line with no line break ends in its middle.
  const boundary = ({ line, character }: typeof start) => line + Number(character > 0);
  return { start: boundary(start), end: boundary(end) };
}
