// Where the hunks are in an editor, which shows a file or a side of its diff, and which of them
// the keys act on.

import * as vscode from "vscode";
import { showsNewText } from "../settings";
import { lines, type Decision, type Hunk, type Hunks } from "./hunks";
import { draw, preview, type Drawing } from "./inPlace";
import { sideOf, type Sides } from "./sides";
import { isDescribed } from "./text";

export interface Spot {
  hunk: Hunk;
  decision: Decision;
  first: number;
  last: number;
  /** The line above which its controls go. */
  row: number;
  /** Whether the editor shows all that an accept would write. */
  isWhole: boolean;
  /** Unset in a diff. */
  drawing?: Drawing;
}

export class Spots {
  constructor(
    private readonly hunks: Hunks,
    private readonly sides: Sides,
  ) {}

  /** Calls `listener` whenever `in` may have a new answer. */
  readonly onDidChange = (listener: () => void): vscode.Disposable =>
    vscode.Disposable.from(
      this.hunks.onDidChange(listener),
      this.sides.onDidChange(listener),
      vscode.window.onDidChangeVisibleTextEditors(listener),
      vscode.window.onDidChangeTextEditorOptions(listener),
      vscode.workspace.onDidChangeConfiguration(listener),
    );

  in(document: vscode.TextDocument): Spot[] {
    const side = sideOf(document.uri)?.side;
    return side ? this.inDiff(document, side) : this.inFile(document);
  }

  /** The hunk at the cursor, or else the nearest. One on the screen comes before any other. */
  current(editor: vscode.TextEditor | undefined): Spot | undefined {
    if (!editor) return undefined;
    const { start, end } = editor.selection;
    const lastLine = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
    const distance = ({ first, last, hunk }: Spot) =>
      Math.max(first - lastLine, start.line - last, 0) + (isDescribed(hunk) ? 0.5 : 0);
    const all = this.in(editor.document);
    const seen = all.filter((spot) => isOnScreen(editor, spot));
    return (seen.length > 0 ? seen : all).sort((a, b) => distance(a) - distance(b))[0];
  }

  private inDiff(document: vscode.TextDocument, side: "old" | "new"): Spot[] {
    return (this.sides.shownIn(document)?.placed ?? []).flatMap((placed) => {
      const decision = this.hunks.decisionOf(placed.hunk);
      if (!decision) return [];
      const { start, end } = placed[side];
      // Controls above the green lines would part them from the red ones.
      const lines = { first: start, last: Math.max(start, end - 1), row: end };
      return [{ hunk: placed.hunk, decision, ...lines, isWhole: true }];
    });
  }

  private inFile(document: vscode.TextDocument): Spot[] {
    const editor = vscode.window.visibleTextEditors.find((it) => it.document === document);
    const tabSize = Number(editor?.options.tabSize ?? 4);
    // An extension is not told how wide an editor is.
    const width = vscode.workspace.getConfiguration("pairls").get("inPlaceColumns", 80);
    const showsText = showsNewText();
    const found = this.hunks.in(document).map((hunk) => {
      const { start, end } = document.validateRange(lines(hunk));
      return { hunk, first: start.line, last: end.line, row: start.line };
    });
    const textual = found.filter(({ hunk }) => !isDescribed(hunk));
    // Two hunks on one line would be drawn over each other.
    const crowded = new Set<Hunk>();
    let reach: (typeof found)[number] | undefined;
    for (const spot of textual) {
      if (reach && spot.first <= reach.last) crowded.add(reach.hunk).add(spot.hunk);
      if (!reach || spot.last > reach.last) reach = spot;
    }
    return found.map((spot) => {
      const { hunk } = spot;
      const decision = this.hunks.decisionOf(hunk) ?? [hunk];
      let drawing = crowded.has(hunk)
        ? preview(hunk)
        : draw(hunk, document.lineAt(spot.first).text, { tabSize, width });
      if (!showsText && hunk.newText) drawing = { words: [], ends: [], isWhole: false };
      return { ...spot, decision, drawing, isWhole: drawing.isWhole && decision.length === 1 };
    });
  }
}

export function isOnScreen({ visibleRanges }: vscode.TextEditor, { first, last }: Spot): boolean {
  return visibleRanges.some(({ start, end }) => start.line <= last && first <= end.line);
}

/** Whether the controls of a decision go with this one of its hunks. */
export function leads({ hunk, decision: [first] }: Spot): boolean {
  return hunk.id === first.id && hunk.conversation === first.conversation;
}
