// Cuts a tool's output down to what a row shows.

/** A command's log can be far larger than a page can lay out. */
const MAX_OUTPUT = 50_000;
const MAX_EXCERPT = 2_000;
const LAST_LINES = 5;

// eslint-disable-next-line no-control-regex -- Terminal colours start with the escape character.
const COLOURS = /\u001b\[[\d;?]*[A-Za-z]/g;

export function readable(output: string): string {
  const cut = output.length - MAX_OUTPUT;
  const notice = cut > 0 ? `[The first ${cut} characters are not shown.]\n` : "";
  return notice + linesOf(output.slice(-MAX_OUTPUT)).join("\n").trimEnd();
}

/** Without the exit code, which the row's title has. */
export function lastLines(output: string): string {
  const end = output.slice(-MAX_EXCERPT).replace(/\[Exit code -?\d+\]\s*$/, "");
  return linesOf(end).filter(hasWords).slice(-LAST_LINES).join("\n");
}

/** As a terminal leaves them: a progress bar returns to the start of its line and writes over it. */
function linesOf(text: string): string[] {
  const lines = text.replace(COLOURS, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "");
}

function hasWords(line: string): boolean {
  return line.trim() !== "";
}
