// The commands that first ask the user something.

import * as vscode from "vscode";
import type { Panel } from "./panel";
import type { Server } from "./server";

export async function rewind(
  server: Server,
  panel: Panel,
  target: { conversation: string; number?: number },
): Promise<void> {
  const which = target.number === undefined ? "your last request" : "this message";
  const detail =
    "It and all that followed are dropped, and the proposal goes back to what it was then. " +
    "Your files, with what you accepted, stay as they are.";
  if (!(await confirm(`Go back to before ${which}?`, detail, "Rewind"))) return;
  const { prompt } = await server.send("rewind", target);
  await panel.focus({ type: "prompt", text: prompt });
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  return (
    (await vscode.window.showWarningMessage(question, { modal: true, detail }, action)) === action
  );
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

/** A picker would draw `$(name)` as an icon. */
export function withoutIcons(label: string): string {
  return label.replaceAll("$(", "\\$(");
}
