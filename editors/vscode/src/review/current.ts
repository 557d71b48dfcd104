// Shows which hunk the keys act on: a bar beside it, and its number and controls in the status bar.

import * as vscode from "vscode";
import { choices, control } from "./controls";
import type { Hunk, Hunks } from "./hunks";
import { isOnScreen, type Spots } from "./spots";

/** The most that `choices` gives, and the number. */
const ITEMS = 4;
/** How long the controls stay away after a decision, so that a double click makes only one. */
const PAUSE_MS = 400;

export function registerCurrent(hunks: Hunks, spots: Spots): vscode.Disposable {
  const bar = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderColor: new vscode.ThemeColor("focusBorder"),
    borderStyle: "solid",
    borderWidth: "0 0 0 2px",
  });
  const items = Array.from({ length: ITEMS }, (_, index) =>
    vscode.window.createStatusBarItem(`review${index}`, vscode.StatusBarAlignment.Left, -index),
  );
  let drawn = "";
  let last: Hunk | undefined;
  let pause: NodeJS.Timeout | undefined;

  function draw(): void {
    const active = vscode.window.activeTextEditor;
    const spot = spots.current(active);
    if (last && hunks.indexOf(last) < 0) {
      clearTimeout(pause);
      pause = setTimeout(() => {
        pause = undefined;
        draw();
      }, PAUSE_MS);
    }
    last = spot?.hunk;
    for (const editor of vscode.window.visibleTextEditors) {
      const isMarked = spot && editor === active && hunks.decisions.length > 1;
      editor.setDecorations(bar, isMarked ? [new vscode.Range(spot.first, 0, spot.last, 0)] : []);
    }
    const number = spot && `$(diff-multiple) ${hunks.progress(spot.hunk)}`;
    const row = number ? [control(number, "review", "Review the whole proposal")] : [];
    if (active && spot && !pause && isOnScreen(active, spot)) row.push(...choices(spot));
    if (JSON.stringify(row) === drawn) return;
    drawn = JSON.stringify(row);
    for (const [index, item] of items.entries()) {
      const shown = row[index];
      item.name = "pairls review";
      item.text = shown?.title ?? "";
      item.tooltip = shown?.tooltip;
      item.command = shown;
      if (shown) item.show();
      else item.hide();
    }
  }

  return vscode.Disposable.from(
    bar,
    ...items,
    { dispose: () => clearTimeout(pause) },
    spots.onDidChange(draw),
    vscode.window.onDidChangeActiveTextEditor(draw),
    vscode.window.onDidChangeTextEditorSelection(draw),
    vscode.window.onDidChangeTextEditorVisibleRanges(draw),
  );
}
