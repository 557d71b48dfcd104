// The picker of the workspace's conversations, and what can be done to one.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Panel } from "./panel";
import { confirm, withoutIcons } from "./pickers";
import type { Summary as Stored } from "./protocol";
import type { Server } from "./server";
import { count } from "./words";

type Item = vscode.QuickPickItem & { stored: Stored };

const button = (icon: string, tooltip: string) => ({
  iconPath: new vscode.ThemeIcon(icon),
  tooltip,
});
const MARKDOWN = button("markdown", "Export as Markdown");
const JSON_FILE = button("json", "Export as JSON");
const DELETE = button("trash", "Delete");

export async function showHistory(
  server: Server,
  conversations: Conversations,
  panel: Panel,
): Promise<void> {
  const history = await server.send("history", {});
  const picked = await pick(history.map((stored) => item(stored, conversations.current)));
  if (!picked) return;
  const [{ conversation, title, hunks, elsewhere }, pressed] = picked;

  if (pressed === DELETE) {
    const lost = hunks > 0 ? ` Its ${count(hunks, "pending hunk")} will go with it.` : "";
    if (await confirm(`Delete “${title}”?`, `This cannot be undone.${lost}`, "Delete")) {
      await server.send("delete", { conversation });
    }
    await showHistory(server, conversations, panel);
  } else if (pressed) {
    await server.send("export", {
      conversation,
      format: pressed === MARKDOWN ? "markdown" : "json",
    });
  } else {
    const detail = "It is open in another window or a terminal, and will be closed there.";
    if (elsewhere && !(await confirm(`Take over “${title}”?`, detail, "Take Over"))) return;
    await server.send("resume", { conversation, takeOver: elsewhere });
    conversations.show(conversation);
    await panel.focus();
  }
}

function item(stored: Stored, current: string | undefined): Item {
  const { conversation, title, date, state, hunks, elsewhere } = stored;
  const facts = [
    date,
    state,
    hunks > 0 && `${count(hunks, "hunk")} pending`,
    elsewhere && "open elsewhere",
    conversation === current && "in the panel",
  ];
  return {
    stored,
    label: withoutIcons(title) || conversation,
    detail: facts.filter(Boolean).join(" · "),
    buttons: elsewhere ? [MARKDOWN, JSON_FILE] : [MARKDOWN, JSON_FILE, DELETE],
  };
}

/** `showQuickPick` has no buttons on its items. */
function pick(items: Item[]): Promise<[Stored, vscode.QuickInputButton?] | undefined> {
  const picker = vscode.window.createQuickPick<Item>();
  picker.items = items;
  picker.matchOnDetail = true;
  picker.placeholder = items.length > 0 ? "Resume a conversation" : "No conversations yet";
  return new Promise<[Stored, vscode.QuickInputButton?] | undefined>((resolve) => {
    picker.onDidAccept(() => resolve(picker.selectedItems[0] && [picker.selectedItems[0].stored]));
    picker.onDidTriggerItemButton(({ item, button }) => resolve([item.stored, button]));
    picker.onDidHide(() => resolve(undefined));
    picker.show();
  }).finally(() => picker.dispose());
}
