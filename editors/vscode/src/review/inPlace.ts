// How much of a hunk's new text can be drawn in the user's own editor. An extension can add text
// inside a line or at its end, but it cannot open a row between two lines.

import type { HunkInfo, Position } from "../protocol";
import { count } from "../words";
import { isDescribed, isInsertion, linesOf, withPlainBreaks } from "./text";

const MAX_ROWS = 12;
/** With more, a line is easier to read whole. */
const MAX_WORDS_IN_LINE = 2;
const PREVIEW_LENGTH = 40;
const GAP = 3;
/** Characters that hide or reorder text. The diff points them out. */
const UNSEEN = /(?![\t\r\n\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

export interface Room {
  tabSize: number;
  /** Text past this column counts as out of sight. */
  width: number;
}

export interface Drawing {
  /** Parts of lines to strike out, each with the text that follows it. */
  words: { start: Position; end: Position; text: string }[];
  /** Text for the ends of lines, `gap` columns away. */
  ends: { line: number; gap: number; text: string }[];
  /** Whether this shows all of the new text. */
  isWhole: boolean;
}

/** `firstLine` is the user's line at which the hunk starts. */
export function draw(hunk: HunkInfo, firstLine: string, room: Room): Drawing {
  if (!hunk.newText) return { words: [], ends: [], isWhole: true };
  if (isDescribed(hunk)) {
    const text = `${hunk.oldText.trim()} → ${hunk.newText.trim()}`;
    return { words: [], ends: [{ line: 0, gap: GAP, text }], isWhole: true };
  }
  const fits = linesOf(hunk.newText).length <= MAX_ROWS && hunk.newText.search(UNSEEN) < 0;
  return (fits && (asWords(hunk, room) ?? asEnds(hunk, firstLine, room))) || preview(hunk);
}

/** The start of the new text, and how much more there is. */
export function preview({ newText, range }: HunkInfo): Drawing {
  const lines = linesOf(newText);
  const first = Array.from(lines.find((line) => line.trim())?.trim() ?? "");
  const start = first.slice(0, PREVIEW_LENGTH).join("").replace(UNSEEN, "\ufffd");
  const rest = lines.length > 1 ? ` … ${count(lines.length - 1, "more line")}` : "";
  const text = `+ ${start}${rest || (first.length > PREVIEW_LENGTH ? "…" : "")}`;
  const ends = newText ? [{ line: range.start.line, gap: GAP, text }] : [];
  return { words: [], ends, isWhole: false };
}

function asWords(hunk: HunkInfo, { tabSize, width }: Room): Drawing | undefined {
  const [old, proposed] = [Array.from(hunk.oldText), Array.from(hunk.newText)];
  const words: Drawing["words"] = [];
  for (const [oldStart, oldEnd, newStart, newEnd] of hunk.words ?? []) {
    const removed = old.slice(oldStart, oldEnd).join("");
    const text = proposed.slice(newStart, newEnd).join("");
    if (/[\r\n]/.test(removed + text)) return undefined;
    const above = withPlainBreaks(old.slice(0, oldStart).join("")).split("\n");
    const left = above.pop() ?? "";
    const line = hunk.range.start.line + above.length;
    const start = { line, character: left.length };
    words.push({ start, end: { line, character: left.length + removed.length }, text });
    const inLine = words.filter((word) => word.start.line === line).map((word) => word.text);
    const reach = columns(left + removed + inLine.join(""), tabSize);
    if (inLine.length > MAX_WORDS_IN_LINE || reach > width) return undefined;
  }
  return words.length > 0 ? { words, ends: [], isWhole: true } : undefined;
}

function asEnds(hunk: HunkInfo, firstLine: string, { tabSize, width }: Room): Drawing | undefined {
  const hosts = isInsertion(hunk) ? [firstLine] : linesOf(hunk.oldText);
  const lines = linesOf(hunk.newText);
  // The indentation that both sides share is left out, to save room.
  const indent = /^[ \t]*/.exec(firstLine)?.[0] ?? "";
  if (lines.length > hosts.length) return undefined;
  if (lines.some((line) => line && !line.startsWith(indent))) return undefined;
  const widths = hosts.slice(0, lines.length).map((host) => columns(host, tabSize));
  const column = Math.max(...widths) + GAP;
  const ends = lines.map((line, row) => ({
    line: hunk.range.start.line + row,
    gap: column - (widths[row] ?? 0),
    text: `+ ${line.slice(indent.length)}`,
  }));
  if (ends.some(({ text }) => column + columns(text, tabSize) > width)) return undefined;
  return { words: [], ends, isWhole: true };
}

/** Close enough: emoji and East Asian letters take two columns. */
function columns(text: string, tabSize: number): number {
  let width = 0;
  for (const character of text) {
    if (character === "\t") width += tabSize - (width % tabSize);
    else width += (character.codePointAt(0) ?? 0) >= 0x2e80 ? 2 : 1;
  }
  return width;
}
