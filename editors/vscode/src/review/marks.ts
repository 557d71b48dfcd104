// Colours the lines that pending hunks replace.

import * as vscode from "vscode";
import { showsNewText } from "../settings";
import { isInsertion, lines, type Hunk, type Hunks } from "./hunks";
import { codeBlock } from "./newText";

export function registerMarks(hunks: Hunks): vscode.Disposable {
  const colour = (id: string) => new vscode.ThemeColor(id);
  const mark = (ruler: string, options: vscode.DecorationRenderOptions) =>
    vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
      overviewRulerColor: colour(ruler),
      overviewRulerLane: vscode.OverviewRulerLane.Center,
      ...options,
    });
  const replaced = mark("editorOverviewRuler.modifiedForeground", {
    backgroundColor: colour("diffEditor.removedTextBackground"),
  });
  const inserted = mark("editorOverviewRuler.addedForeground", {
    borderColor: colour("editorGutter.addedBackground"),
    borderStyle: "solid",
    borderWidth: "2px 0 0 0",
  });
  const conflicted = mark("editorOverviewRuler.warningForeground", {
    backgroundColor: colour("inputValidation.warningBackground"),
  });
  const types = [replaced, inserted, conflicted];
  const typeOf = (hunk: Hunk) =>
    hunk.conflict ? conflicted : isInsertion(hunk) ? inserted : replaced;

  function draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const marked = hunks.in(document).filter((hunk) => hunk.kind !== "rename");
      const decorate = (hunk: Hunk): vscode.DecorationOptions => {
        const { start, end } = document.validateRange(lines(hunk));
        return {
          range: new vscode.Range(start, document.lineAt(end).range.end),
          hoverMessage: showsNewText() || !hunk.newText ? undefined : codeBlock(hunk, document),
        };
      };
      for (const type of types) {
        editor.setDecorations(type, marked.filter((hunk) => typeOf(hunk) === type).map(decorate));
      }
    }
  }

  return vscode.Disposable.from(
    ...types,
    hunks.onDidChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
    vscode.workspace.onDidChangeConfiguration(draw),
  );
}
