// Keeps the review's tabs in step with the proposal.

import * as vscode from "vscode";
import type { Server } from "../server";
import { fileOfDiff } from "./diff";
import type { Hunks } from "./hunks";
import type { Navigation } from "./navigation";
import { isProposalTab, type ProposalTab } from "./proposalTab";
import { sideOf } from "./sides";

/** After a reload, conversations come back one by one. */
const RESTORE_DELAY_MS = 500;

export function registerTabs(
  server: Server,
  hunks: Hunks,
  proposal: ProposalTab,
  navigation: Navigation,
): vscode.Disposable {
  const { tabGroups } = vscode.window;
  let files = new Set<string>();
  let wasActive = proposal.isActive;
  let timer: NodeJS.Timeout | undefined;

  function closeFinished(): void {
    const before = files;
    files = new Set(hunks.files);
    // Hunks come back after a restart or a reload, and their tabs wait for them.
    if (server.health.state !== "ready") return;
    const isFinished = (tab: vscode.Tab) => {
      if (isProposalTab(tab)) return before.size > 0 && files.size === 0;
      const uri = fileOfDiff(tab) ?? "";
      return before.has(uri) && !files.has(uri);
    };
    const finished = tabGroups.all.flatMap(({ tabs }) => tabs).filter(isFinished);
    if (finished.length > 0) void tabGroups.close(finished, true);
  }

  /** VS Code draws a restored tab before its files have their language, and so with no controls. */
  function reopenRestored(): void {
    clearTimeout(timer);
    if (proposal.files.length > 0) return;
    timer = setTimeout(() => {
      if (proposal.isActive && proposal.missing.length > 0) void proposal.open();
    }, RESTORE_DELAY_MS);
  }

  /** "Open File" in a diff opens its proposed side alone, where removed lines are not to be seen. */
  async function redirect({ opened }: vscode.TabChangeEvent): Promise<void> {
    for (const tab of opened) {
      const side = tab.input instanceof vscode.TabInputText ? sideOf(tab.input.uri) : undefined;
      if (!side) continue;
      const [hunk] = hunks.matching({ uri: side.uri });
      await tabGroups.close(tab, true);
      if (hunk) await navigation.reveal(hunk, "file");
      else await vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(side.uri));
    }
  }

  function followActiveTab(): void {
    if (proposal.isActive === wasActive) return;
    wasActive = proposal.isActive;
    void vscode.commands.executeCommand("setContext", "pairls.inProposal", wasActive);
    // Reopening takes the focus, so it waits until the user turns to the tab.
    if (wasActive && proposal.missing.length > 0) void proposal.open();
  }

  void vscode.commands.executeCommand("setContext", "pairls.inProposal", wasActive);
  return vscode.Disposable.from(
    { dispose: () => clearTimeout(timer) },
    hunks.onDidChange(closeFinished),
    hunks.onDidChange(reopenRestored),
    tabGroups.onDidChangeTabs(redirect),
    tabGroups.onDidChangeTabs(followActiveTab),
    tabGroups.onDidChangeTabGroups(followActiveTab),
  );
}
