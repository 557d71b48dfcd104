// Each conversation's prompt box, stored so that it outlives the webview and the window.

import type * as vscode from "vscode";
import type { Draft } from "./messages";

const KEY = "drafts";
const MAX_DRAFTS = 100;

export class Drafts {
  /** By conversation, the most recently changed last. A new conversation's key is empty. */
  all: Record<string, Draft>;

  constructor(private readonly storage: vscode.Memento) {
    this.all = storage.get(KEY, {});
  }

  set(conversation: string, draft: Draft): void {
    const others = Object.entries(this.all).filter(([key]) => key !== conversation);
    this.all = { ...Object.fromEntries(others.slice(1 - MAX_DRAFTS)), [conversation]: draft };
    void this.storage.update(KEY, this.all);
  }
}
