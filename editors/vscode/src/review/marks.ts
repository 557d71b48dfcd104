// Draws hunks in the user's editors, and their errors there and in the diffs.

import * as vscode from "vscode";
import { problemText } from "../words";
import { hover } from "./hover";
import { translate, viewOf, type Layout } from "./layout";
import { sideOf, type Sides } from "./sides";
import type { Spot, Spots } from "./spots";
import { isDescribed, isInsertion } from "./text";

type Style = keyof ReturnType<typeof createStyles>;
type Mark = vscode.DecorationOptions & { style: Style };

export function registerMarks(spots: Spots, sides: Sides): vscode.Disposable {
  const styles = createStyles();

  function draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const side = sideOf(document.uri)?.side;
      if (side === "old") continue;
      const marks = side
        ? inDiff(document, sides.shownIn(document))
        : spots.in(document).flatMap((spot) => inFile(editor, spot));
      for (const [name, type] of Object.entries(styles)) {
        editor.setDecorations(
          type,
          marks.filter(({ style }) => style === name),
        );
      }
    }
  }

  return vscode.Disposable.from(...Object.values(styles), spots.onDidChange(draw));
}

function inFile({ document, options }: vscode.TextEditor, spot: Spot): Mark[] {
  const { hunk, first, last, drawing } = spot;
  const { words = [], ends = [] } = drawing ?? {};
  // The text is drawn by a style sheet, which would collapse white space.
  const spaced = (text: string) =>
    text.replaceAll("\t", " ".repeat(Number(options.tabSize))).replaceAll(" ", "\u00a0");
  const marks: Mark[] = [];
  if (hunk.kind !== "rename") {
    const range = new vscode.Range(first, 0, last, document.lineAt(last).text.length);
    marks.push({ style: lineStyle(spot), range, hoverMessage: hover(spot, document) });
  }
  for (const { start, end, text } of words) {
    const range = new vscode.Range(start.line, start.character, end.line, end.character);
    if (!range.isEmpty) marks.push({ style: "struck", range });
    if (text) marks.push(after("proposed", range.end, { contentText: spaced(text) }));
  }
  for (const { line, gap, text } of ends) {
    const look = { contentText: spaced(`${text} `), margin: `0 0 0 ${gap}ch` };
    marks.push(after("proposed", endOf(document, line), look));
  }
  const [problem] = hunk.problems;
  if (problem)
    marks.push(after("error", endOf(document, last), { contentText: problemText(problem) }));
  return marks;
}

function lineStyle({ hunk, drawing }: Spot): Style {
  if (hunk.conflict) return "conflicted";
  if (drawing?.words.length || isDescribed(hunk)) return "reworded";
  return isInsertion(hunk) ? "inserted" : "replaced";
}

function inDiff(document: vscode.TextDocument, layout: Layout | undefined): Mark[] {
  if (!layout) return [];
  if (layout.placed.length === 0) {
    return [after("note", endOf(document, 0), { contentText: "Nothing left to review here" })];
  }
  return layout.placed.flatMap(({ hunk, new: { start } }) => {
    if (hunk.problems.length === 0) return [];
    const view = viewOf(layout, hunk.conversation);
    return hunk.problems.map((problem) => {
      const end = endOf(document, translate(view, layout, problem.line) ?? start);
      return after("error", end, { contentText: problemText(problem) });
    });
  });
}

function after(
  style: Style,
  position: vscode.Position,
  look: vscode.ThemableDecorationAttachmentRenderOptions,
): Mark {
  return { style, range: new vscode.Range(position, position), renderOptions: { after: look } };
}

function endOf(document: vscode.TextDocument, line: number): vscode.Position {
  return document.lineAt(Math.min(line, document.lineCount - 1)).range.end;
}

function createStyles() {
  const colour = (id: string) => new vscode.ThemeColor(id);
  const style = (options: vscode.DecorationRenderOptions) =>
    vscode.window.createTextEditorDecorationType({
      rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
      ...options,
    });
  const lines = (ruler: string, options: vscode.DecorationRenderOptions) =>
    style({
      isWholeLine: true,
      overviewRulerColor: colour(`editorOverviewRuler.${ruler}Foreground`),
      overviewRulerLane: vscode.OverviewRulerLane.Center,
      ...options,
    });
  return {
    proposed: style({
      after: {
        color: colour("pairls.proposedForeground"),
        backgroundColor: colour("pairls.proposedBackground"),
      },
    }),
    error: style({
      after: { color: colour("editorError.foreground"), fontStyle: "italic", margin: "0 0 0 3ch" },
    }),
    note: style({ after: { color: colour("descriptionForeground"), fontStyle: "italic" } }),
    struck: style({
      backgroundColor: colour("pairls.struckBackground"),
      textDecoration: "line-through",
    }),
    reworded: lines("modified", {}),
    replaced: lines("modified", { backgroundColor: colour("pairls.replacedBackground") }),
    inserted: lines("added", {
      borderColor: colour("editorGutter.addedBackground"),
      borderStyle: "solid",
      borderWidth: "2px 0 0 0",
    }),
    conflicted: lines("warning", { backgroundColor: colour("pairls.conflictBackground") }),
  };
}
