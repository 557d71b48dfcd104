// Takes the user to a hunk, in the kind of tab that they are reviewing in.

import * as vscode from "vscode";
import type { Problem } from "../protocol";
import { activeFile, fileOfDiff, openDiff } from "./diff";
import { keyOf, type Hunk, type Hunks } from "./hunks";
import { translate, viewOf } from "./layout";
import type { ProposalTab } from "./proposalTab";
import type { Sides } from "./sides";
import { isOnScreen, leads, type Spots } from "./spots";
import { isDescribed } from "./text";
import { when } from "./when";

export type Surface = "file" | "diff" | "proposal";

export class Navigation {
  constructor(
    private readonly hunks: Hunks,
    private readonly sides: Sides,
    private readonly spots: Spots,
    private readonly proposal: ProposalTab,
  ) {}

  get surface(): Surface {
    if (this.proposal.isActive) return "proposal";
    return fileOfDiff(vscode.window.tabGroups.activeTabGroup.activeTab) ? "diff" : "file";
  }

  async reveal(hunk: Hunk, surface = this.surface): Promise<void> {
    if (surface === "proposal" && this.proposal.isActive) {
      // A finished file shrinks, which would scroll the next one away again.
      await this.diffsSettled();
      if (await this.proposal.focus(hunk.uri)) return this.select(hunk);
    }
    // A new file has nothing to open yet, and a binary one has no text.
    const hasText = hunk.kind !== "create" && !(isDescribed(hunk) && hunk.kind === "edit");
    if (surface === "file" && hasText && (await goTo(hunk.uri, hunk.range.start.line))) return;
    await this.showInDiff(hunk);
  }

  /** Opens its file's diff at the hunk, or at `line` of the text that its conversation proposes. */
  async showInDiff(hunk: Hunk, line?: number): Promise<void> {
    const isShown = this.surface === "diff" && activeFile()?.uri === hunk.uri;
    if (isShown && line === undefined) return this.select(hunk);
    const layout = await this.sides.update(hunk.uri);
    const [first, ...rest] = this.hunks.matching({ uri: hunk.uri });
    if (!first) return;
    const start = layout.placed.find((it) => keyOf(it.hunk) === keyOf(hunk))?.new.start ?? 0;
    const view = viewOf(layout, hunk.conversation);
    const exact = line === undefined ? undefined : translate(view, layout, line);
    await openDiff([first, ...rest], exact ?? start);
  }

  async revealProblem(problem: Problem, conversation: string | undefined): Promise<void> {
    const inFile = this.hunks.matching({ conversation, uri: problem.usersUri });
    const created = inFile.find(({ kind }) => kind === "create");
    if (created) await this.showInDiff(created, problem.line);
    else await goTo(problem.usersUri, problem.usersLine);
  }

  /** Goes to the nearest hunk after or before the cursor, across files and round the ends. */
  async step(direction: 1 | -1): Promise<void> {
    const { decisions } = this.hunks;
    const editor = vscode.window.activeTextEditor;
    const here = editor ? this.spots.in(editor.document).filter(leads) : [];
    if (direction === -1) here.reverse();
    const line = editor?.selection.active.line ?? 0;
    const ahead = here.find(({ first, last }) => (direction === 1 ? first > line : last < line));
    if (ahead) return this.reveal(ahead.hunk);
    const indexes = here.map(({ hunk }) => this.hunks.indexOf(hunk));
    const after = indexes.length > 0 ? Math.max(...indexes) + 1 : 0;
    const before = indexes.length > 0 ? Math.min(...indexes) - 1 : -1;
    const next = decisions.at(direction === 1 ? after % decisions.length : before);
    if (next) await this.reveal(next[0]);
  }

  /** A diff follows a decision a moment later. */
  private async diffsSettled(): Promise<void> {
    const isCurrent = ({ document }: vscode.TextEditor) =>
      (this.sides.shownIn(document)?.placed ?? []).every((it) => this.hunks.indexOf(it.hunk) >= 0);
    const { onDidChangeVisibleTextEditors } = vscode.window;
    await when(
      () => vscode.window.visibleTextEditors.every(isCurrent),
      [this.sides.onDidChange, onDidChangeVisibleTextEditors],
    );
  }

  /** Puts the cursor on a hunk of the active diff, with its controls in sight. */
  private async select(hunk: Hunk): Promise<void> {
    const find = () => {
      const editor = vscode.window.activeTextEditor;
      if (!editor || activeFile()?.uri !== hunk.uri) return undefined;
      const spot = this.spots.in(editor.document).find((it) => keyOf(it.hunk) === keyOf(hunk));
      return spot && { editor, spot };
    };
    await this.diffsSettled();
    await when(() => !!find(), [this.sides.onDidChange, vscode.window.onDidChangeActiveTextEditor]);
    const { editor, spot } = find() ?? {};
    if (!editor || !spot) return;
    const { first, last } = spot;
    editor.selection = new vscode.Selection(first, 0, first, 0);
    const range = new vscode.Range(Math.max(first - 1, 0), 0, last + 1, 0);
    editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    await when(
      () => isOnScreen(editor, spot),
      [vscode.window.onDidChangeTextEditorVisibleRanges],
      500,
    );
  }
}

/** False if the file cannot be opened as text. */
async function goTo(uri: string, line: number): Promise<boolean> {
  const selection = new vscode.Range(line, 0, line, 0);
  const document = await vscode.workspace
    .openTextDocument(vscode.Uri.parse(uri))
    .then(undefined, () => undefined);
  if (!document) return false;
  const editor = await vscode.window.showTextDocument(document, { selection });
  editor.revealRange(selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  return true;
}
