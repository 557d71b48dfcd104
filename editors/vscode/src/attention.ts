// Tells the user of a run that ends or waits while they are looking elsewhere.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Envelope } from "./protocol";
import { count } from "./words";

const MAX_TITLE = 50;
/** News must be in the panel this long to count as seen. VS Code also reports a hidden panel late. */
const GLANCE_MS = 1000;

type Level = `show${"Information" | "Warning" | "Error"}Message`;

interface News {
  conversation: string;
  text: string;
  level: Level;
}

export class Attention {
  /** The conversations whose run has ended or begun to wait since the user last saw them. */
  private readonly unseen = new Set<string>();
  /** The open questions that the user has seen or been told of. */
  private announced = new Set<string>();
  /** By conversation. A run can fail before its summary has come. */
  private readonly runs = new Map<string, { mode: string; prompt: string }>();
  /** News that has only just come to the panel. */
  private readonly fresh = new Set<News>();

  constructor(
    private readonly conversations: Conversations,
    private readonly view: () => vscode.WebviewView | undefined,
  ) {}

  hear(event: Envelope): void {
    const { conversation } = event;
    if (event.type === "run-start") this.runs.set(conversation, event);
    if (event.type !== "run-end") return;
    const run = this.runs.get(conversation);
    this.runs.delete(conversation);
    // The user knows of a run that they cancelled, and the panel opens for one that has no model.
    if (event.state === "cancelled" || event.failure === "no-model") return;
    const summary = this.conversations.summaries.get(conversation);
    const isEdit = run?.mode === "edit";
    // An edit may have joined a conversation that is named after another.
    const name = quoted((isEdit ? undefined : summary?.title) ?? run?.prompt ?? "");
    const files = new Set(summary?.hunks.map(({ uri }) => uri)).size;
    const reason = event.reason ? `: ${event.reason}` : ".";
    if (event.state === "failed") {
      this.unlessSeen(conversation, `pairls has failed in ${name}${reason}`, "showErrorMessage");
    } else if (event.state === "stopped") {
      this.unlessSeen(conversation, `pairls has stopped ${name}${reason}`, "showWarningMessage");
    } else if (isEdit) {
      // Its result shows in the code.
      return;
    } else {
      const review = files > 0 ? `, with ${count(files, "file")} to review` : "";
      this.unlessSeen(conversation, `pairls has finished ${name}${review}.`);
    }
    this.update();
  }

  /** Call it whenever a conversation or the panel's visibility changes. */
  update(): void {
    const { summaries } = this.conversations;
    const open = new Set<string>();
    for (const [conversation, summary] of summaries) {
      if (!summary.question) continue;
      const key = `${conversation}/${summary.question.id}`;
      open.add(key);
      if (this.announced.has(key)) continue;
      this.unlessSeen(conversation, `pairls has a question in ${quoted(summary.title)}.`);
    }
    this.announced = open;
    if (!this.view()?.visible) {
      for (const news of this.fresh) {
        if (news.conversation === this.conversations.current) this.tell(news);
      }
      this.fresh.clear();
    }
    for (const conversation of this.unseen) {
      if (this.isInSight(conversation)) this.unseen.delete(conversation);
    }
    const view = this.view();
    const value = [...this.unseen].filter((conversation) => summaries.has(conversation)).length;
    if (view && value !== (view.badge?.value ?? 0)) {
      view.badge = { value, tooltip: value > 0 ? `News in ${count(value, "conversation")}` : "" };
    }
  }

  private isInSight(conversation: string): boolean {
    return this.view()?.visible === true && conversation === this.conversations.current;
  }

  private unlessSeen(
    conversation: string,
    text: string,
    level: Level = "showInformationMessage",
  ): void {
    const news = { conversation, text, level };
    if (this.isInSight(conversation)) {
      this.fresh.add(news);
      setTimeout(() => this.fresh.delete(news), GLANCE_MS);
    } else {
      this.tell(news);
    }
  }

  private tell({ conversation, text, level }: News): void {
    this.unseen.add(conversation);
    // A `[text](command:…)` in a title or a provider's error must not become a link.
    void vscode.window[level](text.replaceAll("](", "] ("), "Show").then((choice) => {
      if (!choice) return;
      this.conversations.show(conversation);
      void vscode.commands.executeCommand("pairls.ui.ask");
    });
  }
}

function quoted(title: string): string {
  const characters = Array.from(title);
  const short = characters.slice(0, MAX_TITLE).join("") + (characters[MAX_TITLE] ? "…" : "");
  return `“${short}”`;
}
