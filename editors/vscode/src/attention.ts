// Tells the user of a run that ends or waits while they are looking elsewhere.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Envelope } from "./protocol";
import type { Summary } from "./summary";
import { count } from "./words";

const MAX_TITLE = 50;

export class Attention {
  /** The conversations whose run has ended or begun to wait since the user last saw them. */
  private readonly unseen = new Set<string>();
  /** The open questions that the user has seen or been told of. */
  private announced = new Set<string>();

  constructor(
    private readonly conversations: Conversations,
    private readonly view: () => vscode.WebviewView | undefined,
  ) {}

  hear(event: Envelope): void {
    if (event.type !== "run-end" || this.isInSight(event.conversation)) return;
    const summary = this.conversations.summaries.get(event.conversation);
    // The user knows of a run that they cancelled, and an edit's result shows in the code.
    if (!summary || event.state === "cancelled" || summary.mode === "edit") return;
    this.unseen.add(event.conversation);
    // The server announces a failure itself, with the reason.
    if (event.state !== "failed") {
      const files = new Set(summary.hunks.map(({ uri }) => uri)).size;
      const verb = event.state === "done" ? "has finished" : "has stopped";
      const review = files > 0 ? `, with ${count(files, "file")} to review` : "";
      this.tell(event.conversation, `pairls ${verb} ${quoted(summary)}${review}.`);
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
      if (this.isInSight(conversation) || this.announced.has(key)) continue;
      this.unseen.add(conversation);
      // Not the question's own words: a notification makes links of them.
      this.tell(conversation, `pairls has a question in ${quoted(summary)}.`);
    }
    this.announced = open;
    for (const conversation of this.unseen) {
      if (this.isInSight(conversation) || !summaries.has(conversation)) {
        this.unseen.delete(conversation);
      }
    }
    const [view, value] = [this.view(), this.unseen.size];
    if (view && value !== (view.badge?.value ?? 0)) {
      view.badge = { value, tooltip: value > 0 ? `News in ${count(value, "conversation")}` : "" };
    }
  }

  private isInSight(conversation: string): boolean {
    return this.view()?.visible === true && conversation === this.conversations.current;
  }

  private tell(conversation: string, message: string): void {
    void vscode.window.showInformationMessage(message, "Show").then((choice) => {
      if (!choice) return;
      this.conversations.show(conversation);
      void vscode.commands.executeCommand("pairls.ui.ask");
    });
  }
}

function quoted({ title }: Summary): string {
  const characters = Array.from(title);
  const short = characters.slice(0, MAX_TITLE).join("") + (characters[MAX_TITLE] ? "…" : "");
  // A pasted `[text](command:…)` must not become a link.
  return `“${short.replaceAll("](", "] (")}”`;
}
