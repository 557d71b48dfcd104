// Finds and opens the files that a conversation names.

import path from "node:path";
import * as vscode from "vscode";
import type { HunkInfo } from "./protocol";
import type { Summary } from "./summary";

/** Where the user has the file, or will have it if it is only proposed. */
export async function locate(summary: Summary, name: string): Promise<vscode.Uri | undefined> {
  // On Windows, merely looking at a network path signs in to its host.
  if (/^[\\/]{2}/.test(name) || !summary.root) return undefined;
  const uri = vscode.Uri.file(path.resolve(vscode.Uri.parse(summary.root).fsPath, name));
  const proposed = summary.hunks.find((hunk) => isSame(hunk.newUri ?? hunk.uri, uri));
  if (proposed) return vscode.Uri.parse(proposed.uri);
  const stat = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
  if (stat) return stat.type & vscode.FileType.File ? uri : undefined;
  // Models often leave out the folder of a file that they have just changed.
  const named = summary.hunks.filter((hunk) => (hunk.newPath ?? hunk.path).endsWith(`/${name}`));
  const [only, ...others] = new Set(named.map((hunk) => hunk.uri));
  return only && others.length === 0 ? vscode.Uri.parse(only) : undefined;
}

/** `line` counts from 0, in the text with the proposal applied, which is what the model sees. */
export async function openPath(summary: Summary, name: string, line?: number): Promise<void> {
  const uri = await locate(summary, name);
  if (!uri) throw new Error(`${name} is no longer there.`);
  const hunks = summary.hunks.filter((hunk) => isSame(hunk.uri, uri));
  if (!hunks.some(({ kind }) => kind === "create")) {
    const at = line === undefined ? hunks[0]?.range.start.line : usersLine(hunks, line);
    const selection = at === undefined ? undefined : new vscode.Range(at, 0, at, 0);
    await vscode.commands.executeCommand("vscode.open", uri, { selection });
    return;
  }
  const target = { conversation: summary.conversation, uri: uri.toString(), number: line };
  await vscode.commands.executeCommand("pairls.ui.openFile", target);
}

/** A proposed line has no place in the user's text, so its hunk's start stands for it. */
function usersLine(hunks: HunkInfo[], line: number): number {
  let shift = 0;
  for (const { kind, conflict, range, added, removed } of hunks) {
    if (kind !== "edit" || conflict) continue;
    const start = range.start.line + shift;
    if (line < start) break;
    if (line < start + added) return range.start.line;
    shift += added - removed;
  }
  return line - shift;
}

function isSame(text: string, uri: vscode.Uri): boolean {
  return vscode.Uri.parse(text).fsPath === uri.fsPath;
}
