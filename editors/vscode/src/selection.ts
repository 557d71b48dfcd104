import path from "node:path";
import * as vscode from "vscode";
import type { Range } from "./protocol";

/** The active file and its selection, as `pairls.run` takes them and as the user reads them. */
export function activeSelection(): { uri: string; range?: Range; label: string } | undefined {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return undefined;
  const uri = editor.document.uri.toString();
  const name = path.basename(editor.document.fileName);
  const { start, end, isEmpty } = editor.selection;
  if (isEmpty) return { uri, label: name };
  const [first, last] = [start.line + 1, end.character === 0 ? end.line : end.line + 1];
  return {
    uri,
    range: {
      start: { line: start.line, character: start.character },
      end: { line: end.line, character: end.character },
    },
    label: first === last ? `${name}:${first}` : `${name}:${first}–${last}`,
  };
}
