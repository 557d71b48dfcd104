// The extension's commands. They are under `pairls.ui.`, since the server's own take `pairls.`.

import * as vscode from "vscode";
import { USAGE_PAGE } from "./chatgpt";
import type { Conversations } from "./conversations";
import { showHistory } from "./history";
import { jobCommands } from "./jobs";
import { logIn } from "./login";
import type { Panel } from "./panel";
import { rewind } from "./pickers";
import { activeFile } from "./review/diff";
import type { Target } from "./review/hunks";
import type { Review } from "./review/review";
import { showError, type Server } from "./server";

export function registerCommands(
  server: Server,
  conversations: Conversations,
  review: Review,
  panel: Panel,
): vscode.Disposable {
  const current = () => {
    if (conversations.current === undefined) throw new Error("The panel shows no conversation.");
    return { conversation: conversations.current };
  };

  const commands: Record<string, (target?: Target & { number?: number }) => unknown> = {
    ask: () => panel.focus(),
    newConversation: () => {
      conversations.show(undefined);
      return panel.focus();
    },
    history: () => showHistory(server, conversations, panel),
    stop: () => server.send("cancel", current()),
    continue: () => server.send("continue", { ...current(), model: conversations.pickedModel }),
    compact: () => server.send("compact", current()),
    rewind: (target) => rewind(server, panel, { ...current(), number: target?.number }),
    addTodo: () => panel.focus({ type: "addTodo" }),
    viewAttempt: (target) => server.send("attempt", { ...current(), number: target?.number }),
    swapAttempt: (target) =>
      server.send("attempt", { ...current(), number: target?.number, swap: true }),
    bring: () => server.send("bring", current()),
    ...jobCommands(server, conversations, panel),
    ...review.commands,

    check: () => server.send("check", current()),
    checkAccepted: () => server.send("check", { ...current(), accepted: true }),
    install: () => server.send("install", { conversation: conversations.lastReviewed }),

    login: () => logIn(server, conversations),
    manageUsage: () => vscode.env.openExternal(vscode.Uri.parse(USAGE_PAGE)),
    getStarted: async () => {
      const open = () =>
        vscode.commands.executeCommand("workbench.action.openWalkthrough", "pairls.pairls#start");
      // VS Code learns of extensions' walkthroughs as it opens its first, and shows its own instead.
      await open();
      await open();
    },
    playbook: () => server.send("playbook", {}),
    openSettings: () =>
      vscode.commands.executeCommand("workbench.action.openSettings", "@ext:pairls.pairls"),
    showLog: () => server.log.show(),
    restart: () => server.restart(),
  };

  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`pairls.ui.${name}`, async (argument?: object) => {
        try {
          await run(argument && asTarget(argument));
        } catch (error) {
          showError(error);
        }
      }),
    ),
  );
}

function asTarget(argument: object): Target | undefined {
  // An editor's menus pass its URI, and that editor need not be the active one.
  if (argument instanceof vscode.Uri) return activeFile(argument);
  return argument;
}
