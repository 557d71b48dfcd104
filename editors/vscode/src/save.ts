// Answers `pairls/save`. The server chooses the files.

import * as vscode from "vscode";

export async function save({ uris }: { uris: string[] }): Promise<null> {
  const wanted = new Set(uris.map((uri) => vscode.Uri.parse(uri).toString()));
  const active = vscode.window.activeTextEditor;
  let switched = false;
  for (const document of vscode.workspace.textDocuments) {
    if (!document.isDirty || !wanted.has(document.uri.toString())) continue;
    if (changesOnSave(document)) {
      // The only way to save the text as it is works on the active editor.
      await vscode.window.showTextDocument(document, { preserveFocus: true });
      switched ||= document !== active?.document;
      if (vscode.window.activeTextEditor?.document === document) {
        await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
        continue;
      }
    }
    await document.save();
  }
  if (switched && active) {
    await vscode.window.showTextDocument(active.document, active.viewColumn, true);
  }
  return null;
}

function changesOnSave(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const switches = [
    "editor.formatOnSave",
    "files.trimTrailingWhitespace",
    "files.trimFinalNewlines",
    "files.insertFinalNewline",
  ];
  const actions = settings.get<object | null>("editor.codeActionsOnSave") ?? {};
  return switches.some((key) => settings.get(key)) || Object.keys(actions).length > 0;
}
