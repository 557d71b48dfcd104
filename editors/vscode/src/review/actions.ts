// The row of controls at each hunk, and "Edit selection…" beside the server's code actions.

import * as vscode from "vscode";
import { count } from "../words";
import { choices, control, extras } from "./controls";
import type { Hunks } from "./hunks";
import type { ProposalTab } from "./proposalTab";
import { SCHEME, sideOf } from "./sides";
import { leads, type Spots } from "./spots";

const FILES = { scheme: "file" };

export function registerActions(
  hunks: Hunks,
  spots: Spots,
  proposal: ProposalTab,
): vscode.Disposable {
  const changes = new vscode.EventEmitter<void>();
  const kind = vscode.CodeActionKind.RefactorRewrite;

  function lenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const side = sideOf(document.uri)?.side;
    if (side === "old") return [];
    const missing = side && proposal.isActive ? proposal.missing.length : 0;
    return spots
      .in(document)
      .filter(leads)
      .flatMap((spot) => {
        const row = [...choices(spot), ...extras(spot)];
        if (hunks.total > 1) {
          row.push(control(hunks.progress(spot.hunk), "review", "Review the whole proposal"));
        }
        if (missing > 0) {
          const title = `$(refresh) Show ${count(missing, "more file")}`;
          row.push(control(title, "review", "The proposal has grown since this tab opened"));
        }
        const range = document.validateRange(new vscode.Range(spot.row, 0, spot.row, 0));
        return row.map((command) => new vscode.CodeLens(range, command));
      });
  }

  return vscode.Disposable.from(
    changes,
    spots.onDidChange(() => changes.fire()),
    // VS Code drops a refresh of an editor's lenses if the editor loses the focus meanwhile.
    vscode.window.onDidChangeActiveTextEditor(() => changes.fire()),
    vscode.languages.registerCodeLensProvider([FILES, { scheme: SCHEME }], {
      onDidChangeCodeLenses: changes.event,
      provideCodeLenses: lenses,
    }),
    vscode.languages.registerCodeActionsProvider(
      FILES,
      {
        provideCodeActions(_, range) {
          if (range.isEmpty) return [];
          const action = new vscode.CodeAction("pairls: Edit selection…", kind);
          action.command = { title: action.title, command: "pairls.ui.editSelection" };
          return [action];
        },
      },
      { providedCodeActionKinds: [kind] },
    ),
  );
}
