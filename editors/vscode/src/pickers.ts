// The commands that first ask the user something.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Panel } from "./panel";
import { activeSelection } from "./selection";
import type { Server } from "./server";
import { count } from "./words";

export async function editSelection(server: Server): Promise<void> {
  const asked = activeSelection();
  if (!asked) throw new Error("Open a saved file first.");
  const prompt = await vscode.window.showInputBox({
    title: `Edit ${asked.label}`,
    placeHolder: "What should change?",
  });
  if (!prompt?.trim()) return;
  // The text may have moved while the box was open, and the selection moves with it.
  const now = activeSelection();
  const { uri, range } = now?.uri === asked.uri ? now : asked;
  await server.send("run", { prompt, mode: "edit", uri, range });
}

export async function switchConversation(
  conversations: Conversations,
  panel: Panel,
): Promise<void> {
  const items = [...conversations.summaries].reverse().map(([id, { state, hunks }]) => ({
    id,
    label: conversations.titles.get(id)?.trim().split("\n")[0] || id,
    description: hunks.length > 0 ? `${state}, ${count(hunks.length, "hunk")} pending` : state,
  }));
  const placeHolder = items.length > 0 ? "Show a conversation" : "No conversations yet";
  const picked = await vscode.window.showQuickPick(items, { placeHolder });
  if (!picked) return;
  conversations.show(picked.id);
  await panel.focus();
}

export async function chooseInConflict() {
  const choices = [
    { label: "Keep mine", command: "reject" },
    { label: "Take proposed", command: "accept" },
    { label: "Redo on my text", command: "redo" },
  ] as const;
  const placeHolder = "You changed these lines too";
  return (await vscode.window.showQuickPick(choices, { placeHolder }))?.command;
}
