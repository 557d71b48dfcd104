// A transcript's entries, and how events change them.

import type { Entry, Envelope, Picture } from "../protocol";

type Block = Extract<Entry, { type: "text" | "reasoning" }>;

export class TranscriptRecord {
  /** Each step's blocks since its last request to the model, which a retry voids. */
  private readonly unsettled = new Map<string | null, Block[]>();

  /** The blocks of reasoning that are still arriving. */
  readonly thinking = new Set<Entry>();

  constructor(readonly entries: Entry[] = []) {}

  /** Returns the entries that it has changed in place. */
  apply(event: Envelope): Entry[] {
    const step = event.step ?? null;
    switch (event.type) {
      case "run-start":
        this.entries.push(message(event.prompt, event.number, event.images));
        this.unsettled.clear();
        return [];
      case "run-end": {
        const { state, reason, failure } = event;
        const ending = { state, reason, ...(failure && { failure }) };
        if (state !== "done")
          this.entries.push({ type: "text", id: "end", text: "", step: null, ending });
        return [];
      }
      case "steer":
        this.entries.push(message(event.text, null, event.images));
        return [];
      case "answer":
        this.entries.push({ type: "user", text: event.text, number: null, about: event.about });
        return [];
      case "iteration":
        this.unsettled.set(step, []);
        return [];
      case "retry": {
        const voided = this.unsettled.get(step)?.splice(0) ?? [];
        for (const entry of voided) entry.text = "";
        return voided;
      }
      case "text-start":
      case "reasoning-start": {
        const type = event.type === "text-start" ? "text" : "reasoning";
        const entry: Block = { type, id: event.id, text: "", step };
        this.entries.push(entry);
        this.unsettled.get(step)?.push(entry);
        return [];
      }
      case "tool-start": {
        const { id, name, kind, title } = event;
        const call = { id, name, kind, title, arguments: event.arguments };
        this.entries.push({ type: "tool", ...call, output: "", ok: null, step });
        return [];
      }
      case "text-delta":
        return this.change("text", event.id, (entry) => (entry.text += event.content));
      case "text-was-reasoning":
        return this.change("text", event.id, (entry) =>
          Object.assign(entry, { type: "reasoning" }),
        );
      case "reasoning-delta":
        return this.change("reasoning", event.id, (entry) => {
          entry.text += event.content;
          this.thinking.add(entry);
        });
      case "reasoning-complete":
        return this.change("reasoning", event.id, (entry) => this.thinking.delete(entry));
      case "tool-output":
        return this.change("tool", event.id, (entry) => (entry.output += event.output));
      case "tool-end":
        return this.change("tool", event.id, (entry) => {
          const { ok, title, changes } = event;
          Object.assign(entry, { ok, title }, changes && { changes });
        });
      default:
        return [];
    }
  }

  private change<Type extends Entry["type"]>(
    type: Type,
    id: string,
    change: (entry: Entry & { type: Type }) => unknown,
  ): Entry[] {
    const entry = this.entries.findLast(
      (entry): entry is Entry & { type: Type } =>
        entry.type === type && "id" in entry && entry.id === id,
    );
    if (!entry) return [];
    change(entry);
    return [entry];
  }
}

function message(text: string, number: number | null, images?: Picture[]): Entry {
  return { type: "user", text, number, ...(images && { images }) };
}
