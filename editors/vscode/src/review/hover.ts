// The hover of a hunk in the user's editor: the new text that does not fit in place, and the
// controls if CodeLens is off.

import * as vscode from "vscode";
import { count } from "../words";
import { choices, type Control } from "./controls";
import type { Spot } from "./spots";
import { linesOf } from "./text";

const MAX_LINES = 60;

export function hover(spot: Spot, document: vscode.TextDocument): vscode.MarkdownString[] {
  const hasLenses = vscode.workspace.getConfiguration("editor", document).get<boolean>("codeLens");
  if (spot.isWhole && hasLenses) return [];
  const controls = choices(spot);
  // Only this part may run commands, and the model's text is in another.
  const links = new vscode.MarkdownString(controls.map(link).join(" \u00a0|\u00a0 "), true);
  links.isTrusted = { enabledCommands: controls.map(({ command }) => command) };
  if (spot.isWhole || !spot.hunk.newText) return [links];
  return [links, codeBlock(spot.hunk.newText, document.languageId)];
}

function link({ title, command, arguments: list }: Control): string {
  const query = encodeURIComponent(JSON.stringify(list));
  // A title can hold a file's name.
  return `[${title.replace(/[[\]<>`*_\\]/g, "\\$&")}](<command:${command}?${query}>)`;
}

function codeBlock(newText: string, language: string): vscode.MarkdownString {
  const all = linesOf(newText);
  const text = all.slice(0, MAX_LINES).join("\n");
  // Longer than any run of backticks in the text, which could otherwise end the block.
  const runs = text.match(/`+/g) ?? [];
  const fence = "`".repeat(runs.reduce((longest, run) => Math.max(longest, run.length), 2) + 1);
  const rest = all.length - MAX_LINES;
  const notice = rest > 0 ? `\n\n… and ${count(rest, "more line")}, which the diff shows.` : "";
  return new vscode.MarkdownString(`${fence}${language}\n${text}\n${fence}${notice}`);
}
