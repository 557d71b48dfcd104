// The status bar item, and the context keys that menus and keybindings depend on.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import { activeFile } from "./review/diff";
import type { Hunks } from "./review/hunks";
import type { Server } from "./server";
import { canContinue, hasRunningJob, isActive } from "./summary";
import { count } from "./words";

export function registerStatus(
  server: Server,
  conversations: Conversations,
  hunks: Hunks,
): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "pairls";
  item.command = "pairls.ui.ask";
  const keys = new Map<string, boolean>();

  function describe(): { icon: string; text?: string; background?: string } {
    const summaries = [...conversations.summaries.values()];
    if (server.health.state === "failed") {
      return { icon: "error", text: "not running", background: "errorBackground" };
    }
    if (summaries.some(({ question }) => question)) {
      return { icon: "question", text: "waiting for you", background: "warningBackground" };
    }
    const todos = summaries.findLast(isActive)?.todos;
    if (todos) {
      const done = todos.filter(({ status }) => status === "completed").length;
      return { icon: "loading~spin", text: todos.length ? `${done}/${todos.length}` : "working" };
    }
    const left = hunks.decisions.length;
    if (left > 0) return { icon: "diff", text: `${count(left, "hunk")} left` };
    return { icon: server.health.state === "ready" ? "comment-discussion" : "loading~spin" };
  }

  function update(): void {
    const { icon, text, background } = describe();
    const label = text ? `pairls: ${text}` : "pairls";
    if (item.text !== `$(${icon}) ${label}`) {
      item.text = `$(${icon}) ${label}`;
      item.tooltip = "Open the pairls panel";
      item.accessibilityInformation = { label, role: "button" };
      item.backgroundColor = background && new vscode.ThemeColor(`statusBarItem.${background}`);
    }
    const { summary } = conversations;
    for (const [key, value] of Object.entries({
      hasConversation: summary !== undefined,
      running: summary !== undefined && isActive(summary),
      canContinue: summary !== undefined && canContinue(summary, conversations.asides),
      parked: Boolean(summary?.parked),
      hasJobs: Boolean(summary?.jobs.length),
      jobRuns: summary !== undefined && hasRunningJob(summary),
      jobListens: Boolean(summary?.jobs.some(({ urls }) => urls.length > 0)),
      hasHunks: hunks.all.length > 0,
      fileHasHunks: hunks.matching(activeFile()).length > 0,
      cursorInHunk: hunks.atCursor() !== undefined,
    })) {
      if (keys.get(key) === value) continue;
      keys.set(key, value);
      void vscode.commands.executeCommand("setContext", `pairls.${key}`, value);
    }
  }

  update();
  item.show();
  return vscode.Disposable.from(
    item,
    conversations.onDidChange(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.window.onDidChangeTextEditorSelection(update),
  );
}
