import path from "node:path";
import * as vscode from "vscode";
import type { Range } from "./protocol";

/** The active file and its selection, as `pairls.run` takes them and as the user reads them. */
export function activeSelection(): { uri: string; range?: Range; label: string } | undefined {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return undefined;
  const uri = editor.document.uri.toString();
  return { uri, range: plainRange(editor.selection), label: selectionLabel(editor) };
}

/** VS Code's own range turns into an array in JSON. An empty one stands for the whole file. */
export function plainRange({ start, end, isEmpty }: vscode.Range): Range | undefined {
  if (isEmpty) return undefined;
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

export function selectionLabel({ document, selection }: vscode.TextEditor): string {
  const name = path.basename(document.fileName);
  const { start, end, isEmpty } = selection;
  if (isEmpty) return name;
  const [first, last] = [start.line + 1, end.character === 0 ? end.line : end.line + 1];
  return first === last ? `${name}:${first}` : `${name}:${first}–${last}`;
}
