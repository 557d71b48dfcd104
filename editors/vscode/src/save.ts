// Answers `pairls/save`. The server chooses the files.

import * as vscode from "vscode";

let turn: Promise<unknown> = Promise.resolve();

/** Requests take turns, since each may switch tabs and back. */
export function save({ uris }: { uris: string[] }): Promise<null> {
  const saved = turn.then(() => saveAll(uris));
  turn = saved.catch(() => undefined);
  return saved;
}

/** Ends when the requests so far are answered. */
export function saving(): Promise<unknown> {
  return turn;
}

async function saveAll(uris: string[]): Promise<null> {
  const wanted = new Set(uris.map((uri) => vscode.Uri.parse(uri).toString()));
  const { activeTab } = vscode.window.tabGroups.activeTabGroup;
  let switched = false;
  for (const document of vscode.workspace.textDocuments) {
    if (!document.isDirty || !wanted.has(document.uri.toString())) continue;
    if (changesOnSave(document)) {
      // The only way to save the text as it is works on the active editor. A diff that kept the
      // focus would still count as that.
      const preserveFocus = activeTab?.input instanceof vscode.TabInputText;
      await vscode.window.showTextDocument(document, { preserveFocus, preview: false });
      switched = true;
      if (vscode.window.activeTextEditor?.document === document) {
        await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
        continue;
      }
    }
    await document.save();
  }
  if (switched && activeTab) await returnTo(activeTab);
  return null;
}

/** It may have closed meanwhile, as a diff does with its last hunk. */
async function returnTo({ input, label }: vscode.Tab): Promise<void> {
  const { tabs, viewColumn } = vscode.window.tabGroups.activeTabGroup;
  const uriOf = (it: unknown) => (it instanceof vscode.TabInputText ? it.uri.toString() : "");
  const index = tabs.findIndex((tab) => tab.label === label && uriOf(tab.input) === uriOf(input));
  if (index < 0 || tabs[index]?.isActive) return;
  if (input instanceof vscode.TabInputText) {
    await vscode.window.showTextDocument(input.uri, { viewColumn, preserveFocus: true });
  } else {
    // Showing a diff's document would open that one side in a tab of its own.
    await vscode.commands.executeCommand("workbench.action.openEditorAtIndex", index);
  }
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
