// The extension's commands. They are under `pairls.ui.`, since the server's own take `pairls.`.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Panel } from "./panel";
import { activeFile, openDiff } from "./review/diff";
import type { Hunk, Hunks, Target } from "./review/hunks";
import { reveal, step } from "./review/navigation";
import { activeSelection } from "./selection";
import { showError, type Server } from "./server";
import { count } from "./words";

export function registerCommands(
  server: Server,
  conversations: Conversations,
  hunks: Hunks,
  panel: Panel,
): vscode.Disposable {
  const current = () => {
    if (conversations.current === undefined) throw new Error("The panel shows no conversation.");
    return { conversation: conversations.current };
  };
  /** With nothing pending in the panel's conversation, "all" can only mean the last that has some. */
  const reviewed = (target?: Target) =>
    target?.conversation || conversations.summary?.hunks.length
      ? current()
      : { conversation: some(hunks.all).at(-1)?.conversation };
  const oneHunk = (target?: Target): Hunk[] => {
    const hunk = target?.id ? some(hunks.matching(target))[0] : hunks.atCursor();
    if (!hunk) throw new Error("Put the cursor in a hunk first.");
    return [hunk];
  };
  const inFile = (target?: Target) => some(hunks.matching(target?.uri ? target : activeFile()));

  async function decide(name: "accept" | "reject" | "redo", chosen: Hunk[], reason?: string) {
    for (const conversation of new Set(chosen.map((hunk) => hunk.conversation))) {
      const ids = chosen.filter((hunk) => hunk.conversation === conversation).map(({ id }) => id);
      await server.send(name, { conversation, hunks: ids, reason });
      // So that Undo takes this back.
      if (conversation !== conversations.current) conversations.show(conversation);
    }
  }

  const commands: Record<string, (target?: Target) => unknown> = {
    ask: () => panel.focus(),
    editSelection: () => editSelection(server),
    newConversation: () => {
      conversations.show(undefined);
      return panel.focus();
    },
    switchConversation: () => switchConversation(conversations, panel),
    stop: () => server.send("cancel", current()),

    acceptHunk: (target) => decide("accept", oneHunk(target)),
    rejectHunk: (target) => decide("reject", oneHunk(target)),
    redoHunk: (target) => decide("redo", oneHunk(target)),
    rejectHunkWithReason: async (target) => {
      const chosen = oneHunk(target);
      const reason = await vscode.window.showInputBox({ prompt: "Tell the model why" });
      if (reason !== undefined) await decide("reject", chosen, reason || undefined);
    },
    acceptFile: async (target) => {
      // Naming a conflict would take the proposed text over the user's.
      const all = inFile(target);
      const clean = all.filter((hunk) => !hunk.conflict);
      await decide("accept", clean);
      if (clean.length === all.length) return;
      const skipped = count(all.length - clean.length, "conflict");
      void vscode.window.showWarningMessage(`pairls: Skipped ${skipped}. Choose in the code.`);
    },
    rejectFile: (target) => decide("reject", inFile(target)),
    acceptAll: (target) => server.send("accept", reviewed(target)),
    rejectAll: (target) => server.send("reject", reviewed(target)),
    undo: () => server.send("undo", current()),

    nextHunk: () => step(some(hunks.all), 1),
    previousHunk: () => step(some(hunks.all), -1),
    openFile: (target) => reveal(inFile(target)[0]),
    diff: (target) => openDiff(inFile(target)[0]),
    refactorPreview: (target) => server.send("review", reviewed(target)),
    check: () => server.send("check", current()),
    checkAccepted: () => server.send("check", { ...current(), accepted: true }),

    openSettings: () =>
      vscode.commands.executeCommand("workbench.action.openSettings", "@ext:pairls.pairls"),
    showLog: () => server.log.show(),
    restart: () => server.restart(),
  };

  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`pairls.ui.${name}`, async (target?: Target | vscode.Uri) => {
        try {
          // An editor's menus pass its URI, and that editor need not be the active one.
          await run(target instanceof vscode.Uri ? activeFile(target) : target);
        } catch (error) {
          showError(error);
        }
      }),
    ),
  );
}

function some(hunks: Hunk[]): [Hunk, ...Hunk[]] {
  const [first, ...rest] = hunks;
  if (!first) throw new Error("Nothing is pending here.");
  return [first, ...rest];
}

async function editSelection(server: Server): Promise<void> {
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

async function switchConversation(conversations: Conversations, panel: Panel): Promise<void> {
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
