// The pending hunks of every conversation in the window.

import * as vscode from "vscode";
import type { Conversations } from "../conversations";
import type { HunkInfo, Problem } from "../protocol";
import { Progress } from "./progress";

/** Its `uri` is spelled as VS Code spells it, so that strings compare. */
export type Hunk = HunkInfo & { conversation: string; problems: Problem[] };

/** What the user accepts or rejects at once: a hunk, or all those of a generated file. */
export type Decision = [Hunk, ...Hunk[]];

/** Which hunks a command is about. Only "Take proposed" has `oldText`: what it was drawn to replace. */
export type Target = Partial<Pick<Hunk, "conversation" | "uri" | "id" | "oldText">>;

export function targetOf({ conversation, uri, id }: Hunk): Target {
  return { conversation, uri, id };
}

/** A hunk's object is replaced at every change, and its id is unique only in its conversation. */
export function keyOf({ conversation, id }: Hunk): string {
  return `${conversation}/${id}`;
}

export class Hunks implements vscode.Disposable {
  /** Sorted by file and line, with generated files last. */
  all: Hunk[] = [];
  /** In the same order. */
  decisions: Decision[] = [];
  private indexes = new Map<string, number>();
  private readonly numbering = new Progress();

  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  private readonly subscription: vscode.Disposable;

  constructor(conversations: Conversations) {
    let seen: unknown[] = [];
    this.subscription = conversations.onDidChange(() => {
      const pending = [...conversations.summaries].filter(([, { hunks }]) => hunks.length > 0);
      const lists = pending.flatMap(([, { hunks, problems }]) => [hunks, problems]);
      if (lists.length === seen.length && lists.every((list, i) => list === seen[i])) return;
      seen = lists;
      this.all = pending
        .flatMap(([conversation, { hunks, problems }]) =>
          hunks.map((hunk) => ({
            ...hunk,
            conversation,
            uri: normalise(hunk.uri),
            problems: problems.filter((problem) => problem.hunk === hunk.id),
          })),
        )
        .sort(reviewOrder);
      this.decisions = group(this.all);
      this.indexes = new Map(
        this.decisions.flatMap((decision, index) => decision.map((hunk) => [keyOf(hunk), index])),
      );
      this.numbering.update(this.decisions.map(([first]) => keyOf(first)));
      this.changes.fire();
    });
  }

  /** The files that have hunks, in order. */
  get files(): string[] {
    return [...new Set(this.all.map(({ uri }) => uri))];
  }

  /** Where a hunk is in `decisions`, or -1 if it is no longer pending. */
  indexOf(hunk: Hunk): number {
    return this.indexes.get(keyOf(hunk)) ?? -1;
  }

  decisionOf(hunk: Hunk): Decision | undefined {
    return this.decisions[this.indexOf(hunk)];
  }

  /** How many decisions this review has, made or pending. */
  get total(): number {
    return this.numbering.total;
  }

  /** Such as "3 of 15". */
  progress(hunk: Hunk): string {
    return this.numbering.label(keyOf(this.decisionOf(hunk)?.[0] ?? hunk));
  }

  /** The user is deciding these, so they still count in the total when they have gone. */
  choose(hunks: Hunk[]): void {
    for (const hunk of hunks) this.numbering.choose(keyOf(hunk));
  }

  matching(target: Target | undefined): Hunk[] {
    if (!target) return [];
    const uri = target.uri && normalise(target.uri);
    return this.all.filter(
      (hunk) =>
        hunk.uri === (uri ?? hunk.uri) &&
        hunk.id === (target.id ?? hunk.id) &&
        hunk.conversation === (target.conversation ?? hunk.conversation),
    );
  }

  in(document: vscode.TextDocument): Hunk[] {
    return this.matching({ uri: document.uri.toString() });
  }

  atCursor(): Hunk | undefined {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return undefined;
    const { line } = editor.selection.active;
    const here = this.in(editor.document).filter((hunk) => {
      const { start, end } = editor.document.validateRange(lines(hunk));
      return start.line <= line && line <= end.line;
    });
    return here.find((hunk) => hunk.kind === "edit") ?? here[0];
  }

  dispose(): void {
    this.subscription.dispose();
  }
}

/** The lines that a hunk replaces. For an insertion, the line that it goes before. */
export function lines({ range: { start, end } }: Hunk): vscode.Range {
  const last = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
  return new vscode.Range(start.line, 0, last, 0);
}

function reviewOrder(a: Hunk, b: Hunk): number {
  return (
    Number(a.generated ?? false) - Number(b.generated ?? false) ||
    a.uri.localeCompare(b.uri) ||
    a.range.start.line - b.range.start.line ||
    a.range.end.line - b.range.end.line
  );
}

function group(sorted: Hunk[]): Decision[] {
  const decisions: Decision[] = [];
  const generated = new Map<string, Decision>();
  for (const hunk of sorted) {
    // A conflict has choices of its own.
    const isShared = hunk.generated && !hunk.conflict;
    const earlier = isShared && generated.get(hunk.uri);
    if (earlier) {
      earlier.push(hunk);
      continue;
    }
    const decision: Decision = [hunk];
    decisions.push(decision);
    if (isShared) generated.set(hunk.uri, decision);
  }
  return decisions;
}

function normalise(uri: string): string {
  return vscode.Uri.parse(uri).toString();
}
