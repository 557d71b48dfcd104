// Puts the review together, and gives it its commands.

import * as vscode from "vscode";
import type { Conversations } from "../conversations";
import { chooseInConflict } from "../pickers";
import type { Server } from "../server";
import { registerActions } from "./actions";
import { registerCurrent } from "./current";
import { Decisions, type Verdict } from "./decisions";
import { activeFile } from "./diff";
import { SelectionEditor } from "./editSelection";
import type { Decision, Hunk, Hunks, Target } from "./hunks";
import { registerMarks } from "./marks";
import { Navigation } from "./navigation";
import { ProposalTab } from "./proposalTab";
import { Sides } from "./sides";
import { isOnScreen, Spots } from "./spots";
import { registerTabs } from "./tabs";

export class Review implements vscode.Disposable {
  private readonly spots: Spots;
  private readonly proposal: ProposalTab;
  private readonly navigation: Navigation;
  private readonly decisions: Decisions;
  private readonly selection: SelectionEditor;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly conversations: Conversations,
    private readonly hunks: Hunks,
  ) {
    const sides = new Sides(server, hunks);
    this.spots = new Spots(hunks, sides);
    this.proposal = new ProposalTab(hunks, sides);
    this.navigation = new Navigation(hunks, sides, this.spots, this.proposal);
    this.decisions = new Decisions(server, hunks, this.navigation);
    this.selection = new SelectionEditor(server, hunks, sides, this.spots);
    this.subscriptions = vscode.Disposable.from(
      sides,
      registerActions(hunks, this.spots, this.proposal),
      registerMarks(this.spots, sides),
      registerCurrent(hunks, this.spots),
      registerTabs(server, hunks, this.proposal, this.navigation),
    );
  }

  /** A hunk's controls pass its id, the panel passes its conversation, and a key passes nothing. */
  readonly commands: Record<string, (target?: Target & { number?: number }) => unknown> = {
    editSelection: (target) =>
      target?.id ? this.selection.refine(this.some(target)[0]) : this.selection.edit(),

    acceptHunk: (target) => this.onHunk(target, (decision) => this.acceptance(decision, target)),
    rejectHunk: (target) => this.onHunk(target, () => ({ name: "reject" })),
    redoHunk: (target) => this.onHunk(target, () => ({ name: "redo" })),
    rejectHunkWithReason: (target) =>
      this.onHunk(target, async () => {
        const box = { title: "Reject the hunk", prompt: "Tell the model why" };
        const reason = await vscode.window.showInputBox(box);
        return reason === undefined ? undefined : { name: "reject", reason: reason || undefined };
      }),
    acceptFile: (target) => this.onFile(target, { name: "accept" }),
    rejectFile: (target) => this.onFile(target, { name: "reject" }),
    acceptAll: (target) => this.onAll(target, "accept"),
    rejectAll: (target) => this.onAll(target, "reject"),
    undo: async (target) => {
      const { lastReviewed, current } = this.conversations;
      if (target?.conversation)
        await this.server.send("undo", { conversation: target.conversation });
      else if (await this.decisions.ready())
        await this.decisions.undoAndGoBack(lastReviewed ?? current);
    },

    nextHunk: () => this.step(1),
    previousHunk: () => this.step(-1),
    // `number` is a proposed line, which only the diff has.
    openFile: (target) =>
      target?.number === undefined
        ? this.navigation.reveal(this.inFile(target)[0], "file")
        : this.navigation.showInDiff(this.some(target)[0], target.number),
    diff: async (target) => {
      await this.decisions.settled();
      const hunk = this.spots.current(vscode.window.activeTextEditor)?.hunk;
      const [first] = target?.id ? this.some(target) : this.inFile(target);
      const isHere = !target?.conversation && hunk?.uri === first.uri;
      return this.navigation.showInDiff(isHere ? hunk : first);
    },
    review: () => this.openProposal(),
    refactorPreview: () => this.server.send("review", this.chooseAll()),
    openProblem: (target) => {
      const problem = this.conversations.summary?.problems[target?.number ?? 0];
      if (!problem) throw new Error("That error has just gone.");
      return this.navigation.revealProblem(problem, this.conversations.current);
    },
    diffProblem: async (target) => {
      await this.decisions.settled();
      const [first] = this.some(target);
      const hunk =
        this.hunks.decisionOf(first)?.find(({ problems }) => problems.length > 0) ?? first;
      return this.navigation.showInDiff(hunk, hunk.problems[0]?.line);
    },
  };

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async onHunk(
    target: Target | undefined,
    judge: (decision: Decision) => Verdict | Promise<Verdict | undefined>,
  ): Promise<void> {
    if (!(await this.decisions.ready())) return;
    const hunk = target?.id ? this.named(target.id, target) : await this.atCursor();
    const decision = hunk && this.hunks.decisionOf(hunk);
    const verdict = decision && (await judge(decision));
    if (verdict) await this.decisions.sendAndMoveOn(decision, verdict);
  }

  private named(id: string, target: Target): Hunk | undefined {
    const [hunk] = this.hunks.matching(target);
    if (hunk || this.decisions.wasLast(target.conversation, id)) return hunk;
    throw new Error("That hunk has just changed.");
  }

  /** With no hunk on the screen, a key brings the nearest into view and decides nothing. */
  private async atCursor(): Promise<Hunk | undefined> {
    const editor = vscode.window.activeTextEditor;
    const spot = this.spots.current(editor);
    if (editor && spot && isOnScreen(editor, spot)) return spot.hunk;
    await this.navigation.reveal(spot?.hunk ?? this.some({})[0]);
    return undefined;
  }

  private async acceptance([hunk]: Decision, target?: Target): Promise<Verdict | undefined> {
    const take = (shown: string): Verdict => ({ name: "accept", conflicts: { [hunk.id]: shown } });
    if (target?.id) return target.oldText === undefined ? { name: "accept" } : take(target.oldText);
    const spot = this.spots.current(vscode.window.activeTextEditor);
    if (!spot?.isWhole) {
      await this.navigation.showInDiff(spot?.hunk ?? hunk);
      return undefined;
    }
    if (!hunk.conflict) return { name: "accept" };
    // The server would skip a conflict, so the key offers its choices.
    const name = await chooseInConflict();
    return name === "accept" ? take(spot.hunk.oldText) : name && { name };
  }

  private async onFile(target: Target | undefined, verdict: Verdict): Promise<void> {
    const chosen = this.inFile(target);
    if (target?.conversation) await this.decisions.send(chosen, verdict);
    else if (await this.decisions.ready()) await this.decisions.sendAndMoveOn(chosen, verdict);
  }

  private async onAll(target: Target | undefined, name: "accept" | "reject"): Promise<void> {
    if (this.proposal.isActive && !target?.conversation) {
      const shown = new Set(this.proposal.files);
      await this.decisions.send(
        this.some({}).filter(({ uri }) => shown.has(uri)),
        { name },
      );
    } else if (name === "accept") {
      await this.server.send(name, { ...this.chooseAll(target), conflicts: {} });
    } else {
      await this.server.send(name, this.chooseAll(target));
    }
  }

  private async openProposal(): Promise<void> {
    await this.decisions.settled();
    this.some({});
    return this.proposal.open();
  }

  private async step(direction: 1 | -1): Promise<void> {
    this.some({});
    if (await this.decisions.ready()) await this.navigation.step(direction);
  }

  /** With nothing pending in the panel's conversation, "all" can only mean the last that has some. */
  private chooseAll(target?: Target): { conversation?: string } {
    const { current, summary } = this.conversations;
    const isPanels = target?.conversation ?? summary?.hunks.length;
    const conversation = isPanels ? current : this.some({}).at(-1)?.conversation;
    this.hunks.choose(this.hunks.matching({ conversation }));
    return { conversation };
  }

  /** A file's commands cover all that is marked in it, whatever the conversation. */
  private inFile(target?: Target): [Hunk, ...Hunk[]] {
    return this.some(target?.uri ? { uri: target.uri } : activeFile());
  }

  private some(target: Target | undefined): [Hunk, ...Hunk[]] {
    const [first, ...rest] = this.hunks.matching(target);
    if (first) return [first, ...rest];
    throw new Error(target?.id ? "That hunk has just changed." : "Nothing is pending here.");
  }
}
