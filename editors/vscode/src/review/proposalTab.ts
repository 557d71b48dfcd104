// The tab with the diffs of all files. VS Code fixes its list of files as it opens, and has no
// API to scroll it, so this reopens it for a new file and walks through it with a command.

import * as vscode from "vscode";
import { activeFile } from "./diff";
import type { Hunks } from "./hunks";
import { prepare, sideOf, sidesOf, type Sides } from "./sides";
import { when } from "./when";

const TITLE = "pairls proposal";
/** More than fit on a screen. The rest have their language before they scroll into view. */
const FILES_IN_VIEW = 20;
/** A step shows a moment after its command returns, and does nothing while VS Code compares a file. */
const STEP_MS = 200;
const SPARE_STEPS = 10;

export function isProposalTab(tab: vscode.Tab | undefined): boolean {
  // The type of its input is not in the stable API.
  return !!tab && tab.label.startsWith(TITLE) && !(tab.input instanceof vscode.TabInputText);
}

export class ProposalTab {
  /** Empty for a tab that VS Code has restored. */
  files: string[] = [];
  private opening: Promise<void> | undefined;

  constructor(
    private readonly hunks: Hunks,
    private readonly sides: Sides,
  ) {}

  get isActive(): boolean {
    return isProposalTab(vscode.window.tabGroups.activeTabGroup.activeTab);
  }

  /** The files that got hunks after the tab opened. */
  get missing(): string[] {
    const listed = new Set(this.files);
    return this.hunks.files.filter((uri) => !listed.has(uri));
  }

  /** Opens it with the files that have hunks now, in place of any earlier one. */
  open(): Promise<void> {
    this.opening ??= this.replace().finally(() => (this.opening = undefined));
    return this.opening;
  }

  /** Moves the focus to a file of the active tab. False if this VS Code cannot. */
  async focus(uri: string): Promise<boolean> {
    if (!this.files.includes(uri)) await this.open();
    const { files } = this;
    const here = () => files.indexOf(activeFile()?.uri ?? "");
    let isForward = here() < files.indexOf(uri);
    for (let steps = 0; activeFile()?.uri !== uri; steps++) {
      if (steps > 2 * files.length + SPARE_STEPS || !this.isActive) return false;
      const before = here();
      this.skipChanges(isForward);
      try {
        await vscode.commands.executeCommand(
          `multiDiffEditor.goTo${isForward ? "Next" : "Previous"}Change`,
        );
      } catch {
        return false;
      }
      await when(() => here() !== before, [vscode.window.onDidChangeActiveTextEditor], STEP_MS);
      // Going back sticks at a deletion of the first line. Going forward comes round in the end.
      isForward ||= here() === before;
    }
    return true;
  }

  /** Puts the cursor past the file's changes, so that the next step leaves the file. */
  private skipChanges(isForward: boolean): void {
    const editor = vscode.window.activeTextEditor;
    const edge = editor && this.sides.shownIn(editor.document)?.placed.at(isForward ? -1 : 0);
    if (!edge) return;
    const line = isForward ? edge.new.end : Math.max(edge.new.start - 1, 0);
    editor.selection = new vscode.Selection(line, 0, line, 0);
  }

  private async replace(): Promise<void> {
    const { tabGroups } = vscode.window;
    const { files } = this.hunks;
    const resources = files.flatMap((uri) => {
      const [first, ...rest] = this.hunks.matching({ uri });
      return first ? [[vscode.Uri.parse(uri), ...sidesOf([first, ...rest])] as const] : [];
    });
    // This tab reads a file's settings once, as it draws the file, so the language must come first.
    await Promise.all(resources.slice(0, FILES_IN_VIEW).map(([, , proposed]) => prepare(proposed)));
    await tabGroups.close(tabGroups.all.flatMap(({ tabs }) => tabs).filter(isProposalTab), true);
    this.files = files;
    await vscode.commands.executeCommand("vscode.changes", TITLE, resources);
    // The command returns before the tab is there.
    const isReady = () => {
      const editor = vscode.window.activeTextEditor;
      return this.isActive && !!editor && !!sideOf(editor.document.uri);
    };
    await when(isReady, [tabGroups.onDidChangeTabs, vscode.window.onDidChangeActiveTextEditor]);
    // As a preview, it would give way to the next file that opens.
    if (this.isActive) await vscode.commands.executeCommand("workbench.action.keepEditor");
  }
}
