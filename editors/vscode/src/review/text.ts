// What kind of change a hunk is, and its text as lines.

import type { HunkInfo } from "../protocol";

export function isInsertion({ range: { start, end } }: HunkInfo): boolean {
  return start.line === end.line && start.character === end.character;
}

/** A rename, a mode bit or binary content: a change that has no lines in the file. */
export function isDescribed(hunk: HunkInfo): boolean {
  return hunk.kind === "rename" || (hunk.kind === "edit" && isInsertion(hunk) && !!hunk.oldText);
}

/** With the line breaks that the editor would give it. */
export function withPlainBreaks(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

export function linesOf(text: string): string[] {
  return text ? withPlainBreaks(text).replace(/\n$/, "").split("\n") : [];
}
