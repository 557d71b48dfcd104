// Keeps the review's tabs in step with the proposal.

import * as vscode from "vscode";
import type { Server } from "../server";
import { fileOfDiff } from "./diff";
import type { Hunks } from "./hunks";
import { isProposalTab, type ProposalTab } from "./proposalTab";

export function registerTabs(
  server: Server,
  hunks: Hunks,
  proposal: ProposalTab,
): vscode.Disposable {
  const { tabGroups } = vscode.window;
  let files = new Set<string>();
  let wasActive = proposal.isActive;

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

  function followActiveTab(): void {
    if (proposal.isActive === wasActive) return;
    wasActive = proposal.isActive;
    void vscode.commands.executeCommand("setContext", "pairls.inProposal", wasActive);
    // Reopening takes the focus, so it waits until the user turns to the tab.
    if (wasActive && proposal.missing.length > 0) void proposal.open();
  }

  void vscode.commands.executeCommand("setContext", "pairls.inProposal", wasActive);
  return vscode.Disposable.from(
    hunks.onDidChange(closeFinished),
    tabGroups.onDidChangeTabs(followActiveTab),
    tabGroups.onDidChangeTabGroups(followActiveTab),
  );
}
