// Edit Selection, on the user's text or on text that is only proposed.

import path from "node:path";
import * as vscode from "vscode";
import type { Range } from "../protocol";
import { plainRange, selectionLabel } from "../selection";
import type { Server } from "../server";
import { keyOf, type Hunk, type Hunks } from "./hunks";
import { translate, viewOf, type Layout } from "./layout";
import { sideOf, type Sides } from "./sides";
import type { Spots } from "./spots";
import { isDescribed } from "./text";

/** What a request is about, as `pairls.run` takes it. */
type Subject = { uri: string; range?: Range } & (
  { join: true } | { inProposal: true; conversation: string }
);

export class SelectionEditor {
  constructor(
    private readonly server: Server,
    private readonly hunks: Hunks,
    private readonly sides: Sides,
    private readonly spots: Spots,
  ) {}

  /** With no selection, it takes the hunk at the cursor, or else the file. */
  async edit(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const side = editor && sideOf(editor.document.uri);
    if (!editor || (!side && editor.document.uri.scheme !== "file")) {
      throw new Error("Open a saved file first.");
    }
    if (editor.selections.length > 1) {
      throw new Error(
        `Edit Selection takes one selection, and there are ${editor.selections.length}. ` +
          "Select one range that covers them, or edit them one by one.",
      );
    }
    const { document, selection } = editor;
    const { line } = selection.active;
    const atCursor = this.spots
      .in(document)
      .find(({ hunk, first, last }) => first <= line && line <= last && !isDescribed(hunk));
    if (selection.isEmpty && atCursor) return this.refine(atCursor.hunk);

    const subject = (): Subject =>
      side?.side === "new"
        ? inProposal(this.sides.shownIn(document), editor.selection)
        : {
            uri: side?.uri ?? document.uri.toString(),
            range: plainRange(editor.selection),
            join: true,
          };
    // It refuses some selections, which is better done before the user has typed.
    const asked = subject();
    const prompt = await ask(`Edit ${selectionLabel(editor)}`);
    if (!prompt) return;
    // The text may have moved while the box was open, and the selection moves with it.
    const now = subject();
    if (asked.range && !now.range) throw new Error("The selected text has gone.");
    await this.server.send("run", { prompt, mode: "edit", ...now });
  }

  async refine(asked: Hunk): Promise<void> {
    const prompt = await ask(`Refine the change to ${path.basename(asked.path)}`);
    if (!prompt) return;
    const layout = await this.sides.update(asked.uri);
    const placed = layout.placed.find(({ hunk }) => keyOf(hunk) === keyOf(asked));
    if (!placed || !this.hunks.decisionOf(asked)) throw new Error("That hunk has just changed.");
    const { hunk, new: span } = placed;
    // A deletion has no proposed lines, and in a conflict the model sees the user's.
    const subject: Subject =
      hunk.conflict || !hunk.newText
        ? { uri: hunk.uri, range: hunk.range, join: true }
        : inProposal(layout, new vscode.Range(span.start, 0, span.end, 0));
    await this.server.send("run", { prompt, mode: "edit", ...subject });
  }
}

async function ask(title: string): Promise<string | undefined> {
  const prompt = await vscode.window.showInputBox({ title, placeHolder: "What should change?" });
  return prompt?.trim() ? prompt : undefined;
}

/** A range of the diff's new side, in the text of the conversation that proposed it. */
function inProposal(layout: Layout | undefined, { start, end, isEmpty }: vscode.Range): Subject {
  const endsAtBreak = end.character === 0 && end.line > start.line;
  const lastLine = end.line - Number(endsAtBreak);
  const touched = layout?.placed.filter(
    (it) => it.new.start <= lastLine && start.line < it.new.end,
  );
  const hunk = (touched?.[0] ?? layout?.placed[0])?.hunk;
  if (!layout || !touched || !hunk) throw new Error("Nothing is pending here.");
  const { conversation } = hunk;
  const renamed = layout.placed.find(
    (it) => it.hunk.conversation === conversation && it.hunk.newUri,
  );
  const uri = renamed?.hunk.newUri ?? hunk.uri;
  if (isEmpty) return { uri, conversation, inProposal: true };

  const view = viewOf(layout, conversation);
  const [first, last] = [start.line, lastLine].map((line) => translate(layout, view, line));
  const isOwn = touched.every((it) => it.hunk.conversation === conversation && !it.hunk.conflict);
  if (!isOwn || first === undefined || last === undefined) {
    throw new Error("The selection holds a conflict, or hunks of two conversations. Select less.");
  }
  const range = {
    start: { line: first, character: start.character },
    end: { line: last + Number(endsAtBreak), character: end.character },
  };
  return { uri, range, conversation, inProposal: true };
}
