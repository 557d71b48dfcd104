// The tab with one file's diff.

import path from "node:path";
import * as vscode from "vscode";
import type { Hunk, Target } from "./hunks";
import { sideOf, sidesOf } from "./sides";

/** `inFile` are all the file's hunks, and `line` is of the proposed side. */
export async function openDiff(inFile: [Hunk, ...Hunk[]], line: number): Promise<void> {
  const [users, proposed] = sidesOf(inFile);
  const title = `${path.posix.basename(proposed.path)} (proposed)`;
  const selection = new vscode.Range(line, 0, line, 0);
  await vscode.commands.executeCommand("vscode.diff", users, proposed, title, { selection });
}

/** The user's file, if the tab has its diff. */
export function fileOfDiff(tab: vscode.Tab | undefined): string | undefined {
  return tab?.input instanceof vscode.TabInputTextDiff
    ? sideOf(tab.input.modified)?.uri
    : undefined;
}

/** The file that an editor shows, itself or as a diff. */
export function activeFile(uri = vscode.window.activeTextEditor?.document.uri): Target | undefined {
  return uri && { uri: sideOf(uri)?.uri ?? uri.toString() };
}
