// The extension's commands. They are under `pairls.ui.`, since the server's own take `pairls.`.

import * as vscode from "vscode";
import { USAGE_PAGE } from "./chatgpt";
import type { Conversations } from "./conversations";
import { showHistory } from "./history";
import { jobCommands } from "./jobs";
import { logIn } from "./login";
import type { Panel } from "./panel";
import { chooseInConflict, editSelection, rewind } from "./pickers";
import { activeFile, openDiff } from "./review/diff";
import type { Hunk, Hunks, Target } from "./review/hunks";
import { reveal, revealProblem, step } from "./review/navigation";
import { threadTarget } from "./review/newText";
import { showError, type Server } from "./server";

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
  const oneHunk = (target?: Target): [Hunk] => {
    const hunk = target?.id ? hunks.matching(target)[0] : hunks.atCursor();
    if (hunk) return [hunk];
    throw new Error(target?.id ? "That hunk has just changed." : "Put the cursor in a hunk first.");
  };
  const inFile = (target?: Target) => some(hunks.matching(target?.uri ? target : activeFile()));

  async function decide(name: "accept" | "reject" | "redo", chosen: Hunk[], reason?: string) {
    for (const conversation of new Set(chosen.map((hunk) => hunk.conversation))) {
      const ids = chosen.filter((hunk) => hunk.conversation === conversation).map(({ id }) => id);
      if (name === "accept") await server.send(name, { conversation, hunks: ids, conflicts: {} });
      else await server.send(name, { conversation, hunks: ids, reason });
    }
  }
  /** The server takes a conflict only while the user's text is still `shown`. */
  const takeProposed = ({ conversation, id }: Hunk, shown: string) =>
    server.send("accept", { conversation, hunks: [id], conflicts: { [id]: shown } });

  const commands: Record<string, (target?: Target & { number?: number }) => unknown> = {
    ask: () => panel.focus(),
    editSelection: () => editSelection(server),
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

    acceptHunk: async (target) => {
      const [hunk] = oneHunk(target);
      if (target?.oldText !== undefined) return takeProposed(hunk, target.oldText);
      if (target?.id || !hunk.conflict) return decide("accept", [hunk]);
      // The server would skip a conflict, so the key offers its choices.
      const name = await chooseInConflict();
      return name === "accept" ? takeProposed(hunk, hunk.oldText) : name && decide(name, [hunk]);
    },
    rejectHunk: (target) => decide("reject", oneHunk(target)),
    redoHunk: (target) => decide("redo", oneHunk(target)),
    rejectHunkWithReason: async (target) => {
      const chosen = oneHunk(target);
      const reason = await vscode.window.showInputBox({
        title: "Reject the hunk",
        prompt: "Tell the model why",
      });
      if (reason !== undefined) await decide("reject", chosen, reason || undefined);
    },
    acceptFile: (target) => decide("accept", inFile(target)),
    rejectFile: (target) => decide("reject", inFile(target)),
    acceptAll: (target) => server.send("accept", { ...reviewed(target), conflicts: {} }),
    rejectAll: (target) => server.send("reject", reviewed(target)),
    undo: (target) =>
      server.send("undo", {
        conversation: target?.conversation ?? conversations.lastReviewed ?? conversations.current,
      }),

    nextHunk: () => step(some(hunks.all), 1),
    previousHunk: () => step(some(hunks.all), -1),
    openFile: (target) => reveal(inFile(target)[0]),
    diff: (target) => openDiff(inFile(target)[0]),
    openProblem: (target) => {
      const problem = conversations.summary?.problems[target?.number ?? 0];
      if (!problem) throw new Error("That error has just gone.");
      return revealProblem(problem, hunks.matching({ ...current(), uri: problem.usersUri }));
    },
    diffProblem: (target) => {
      const [hunk] = oneHunk(target);
      return openDiff(hunk, hunk.problems[0]?.line);
    },
    refactorPreview: (target) => server.send("review", reviewed(target)),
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
  return threadTarget(argument) ?? argument;
}

function some(hunks: Hunk[]): [Hunk, ...Hunk[]] {
  const [first, ...rest] = hunks;
  if (!first) throw new Error("Nothing is pending here.");
  return [first, ...rest];
}
