// What the prompt box holds for each conversation. The extension stores a copy of every change.

import type { Draft } from "../messages";
import type { RequestInfo } from "../protocol";
import { post } from "./host";

const DEFAULT_MODE = "agent";
/** The key of a conversation that has no message yet. */
const NEW = "";

export class ShownDraft {
  private all: Record<string, Draft> = {};
  private conversation = NEW;
  private lastRequest: RequestInfo | null | undefined;
  /** While a message is on its way, a conversation that appears is the one that it began. */
  isSending = false;

  /** What the user has not set is as in the conversation's last request. */
  get value(): Required<Draft> {
    const { mode = DEFAULT_MODE, model, options = {} } = this.lastRequest ?? {};
    const typed = Object.entries(options).map(([name, it]) => `${name}=${JSON.stringify(it)}`);
    const defaults = { mode, model: model ?? "", options: { [mode]: typed.join(" ") } };
    return { text: "", withContext: true, ...defaults, ...this.all[this.conversation] };
  }

  load(stored: Record<string, Draft>): void {
    this.all = stored;
  }

  turnTo(conversation: string, lastRequest: RequestInfo | null | undefined): void {
    if (this.isSending && this.conversation === NEW && conversation !== NEW) {
      this.store(conversation, this.all[NEW] ?? {});
      this.store(NEW, {});
    }
    [this.conversation, this.lastRequest] = [conversation, lastRequest];
  }

  change(change: Draft): void {
    this.store(this.conversation, { ...this.all[this.conversation], ...change });
  }

  private store(conversation: string, draft: Draft): void {
    this.all[conversation] = draft;
    post({ type: "draft", conversation, draft });
  }
}
