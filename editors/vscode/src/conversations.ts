// This window's conversations as the server last told them, and which one the panel shows.

import * as vscode from "vscode";
import { note, recall, type Asides } from "./asides";
import { Drafts } from "./drafts";
import type { Entry, Envelope, Snapshot } from "./protocol";
import { describe, type Server } from "./server";
import { advance, isNews, type Summary } from "./summary";

/** Holds the id of the conversation in the panel, or null for a new one. */
const SHOWN = "shown";

export class Conversations {
  readonly summaries = new Map<string, Summary>();
  /** Unset until a new conversation gets its first message. */
  current: string | undefined;
  /** The one that last lost hunks, which is where Undo from the code belongs. */
  lastReviewed: string | undefined;
  choices: Pick<Snapshot, "modes" | "models"> = { modes: [], models: [] };
  readonly drafts: Drafts;

  private readonly changes = new vscode.EventEmitter<void>();
  private readonly redraws = new vscode.EventEmitter<Entry[]>();
  private readonly events = new vscode.EventEmitter<Envelope>();
  readonly onDidChange = this.changes.event;
  /** The whole transcript of the current conversation, from which `onEvent` goes on. */
  readonly onRedraw = this.redraws.event;
  /** Each event of the current conversation, once. */
  readonly onEvent = this.events.event;

  /** The events of conversations whose snapshot is on its way. */
  private readonly held = new Map<string, Envelope[]>();
  private readonly notes = new Map<string, Asides>();

  constructor(
    private readonly server: Server,
    private readonly storage: vscode.Memento,
  ) {
    this.current = storage.get<string | null>(SHOWN) ?? undefined;
    this.drafts = new Drafts(storage);
    server.onEvent((event) => this.receive(event));
    server.onDidChangeHealth(() => {
      if (server.health.state === "ready")
        this.discover().catch((error: unknown) => this.log(error));
      else this.forget();
    });
  }

  get summary(): Summary | undefined {
    return this.current === undefined ? undefined : this.summaries.get(this.current);
  }

  get asides(): Asides {
    return this.notes.get(this.current ?? "") ?? {};
  }

  /** The model that the user has picked for the current conversation, if they have. */
  get pickedModel(): string | undefined {
    const { model } = this.drafts.all[this.current ?? ""] ?? {};
    return model === "" ? this.choices.models[0] : model;
  }

  /** Until the user first turns to a conversation, the panel shows what the server reopens. */
  private get undecided(): boolean {
    return this.storage.get(SHOWN) === undefined;
  }

  /** A provider has been set up, so a complaint about a missing model or key is out of date. */
  noteLogin(): void {
    for (const [conversation, asides] of this.notes) {
      if (asides.failure) this.notes.set(conversation, { ...asides, isMended: true });
    }
    this.changes.fire();
  }

  /** Makes a conversation the current one and redraws it from the server. */
  show(conversation: string | undefined): void {
    void this.storage.update(SHOWN, conversation ?? null);
    this.turnTo(conversation);
  }

  redraw(): void {
    this.turnTo(this.current);
  }

  private turnTo(conversation: string | undefined): void {
    if (conversation !== this.current || conversation === undefined) this.redraws.fire([]);
    this.current = conversation;
    this.changes.fire();
    if (conversation !== undefined) void this.load(conversation);
  }

  private async discover(): Promise<void> {
    const { conversation, conversations, modes, models } = await this.server.send("status", {});
    this.choices = { modes, models };
    this.changes.fire();
    if (conversation !== null && this.undecided) this.turnTo(conversation);
    const { current } = this;
    const unread = current === undefined || this.summaries.has(current) ? [] : [current];
    await Promise.all([...unread, ...conversations].map((id) => this.load(id)));
  }

  private forget(): void {
    this.summaries.clear();
    this.notes.clear();
    this.lastReviewed = undefined;
    this.held.clear();
    this.redraws.fire([]);
    this.changes.fire();
  }

  private drop(conversation: string): void {
    for (const map of [this.summaries, this.notes, this.held]) map.delete(conversation);
    if (this.lastReviewed === conversation) this.lastReviewed = undefined;
    if (this.current === conversation) this.show(undefined);
    else this.changes.fire();
  }

  private async load(conversation: string): Promise<void> {
    if (this.held.has(conversation)) return;
    const held: Envelope[] = [];
    this.held.set(conversation, held);
    const snapshot = await this.server
      .send("status", { conversation })
      .catch((error: unknown) => this.log(error));
    if (this.held.get(conversation) !== held) return;
    this.held.delete(conversation);
    if (snapshot) {
      const { transcript, ...summary } = snapshot;
      this.summaries.set(conversation, summary);
      this.notes.set(conversation, recall(this.notes.get(conversation) ?? {}, snapshot));
      this.choices = { modes: snapshot.modes, models: snapshot.models };
      if (conversation === this.current) this.redraws.fire(transcript);
    } else if (this.server.health.state === "ready" && !this.summaries.has(conversation)) {
      // It was deleted or taken over while this window was closed.
      this.drop(conversation);
    }
    for (const event of held) this.apply(event);
    this.changes.fire();
  }

  private receive(event: Envelope): void {
    const { conversation } = event;
    if (event.type === "closed") {
      this.drop(conversation);
      return;
    }
    this.notes.set(conversation, note(this.notes.get(conversation) ?? {}, event));
    if (event.type === "reload") {
      // A snapshot that is on its way may be from before.
      this.held.delete(conversation);
      if (this.undecided) this.turnTo(conversation);
      else void this.load(conversation);
      return;
    }
    if (event.type === "run-start" && conversation !== this.current) this.show(conversation);
    else if (!this.summaries.has(conversation)) void this.load(conversation);
    const held = this.held.get(conversation);
    if (held) held.push(event);
    else this.apply(event);
  }

  private apply(event: Envelope): void {
    const summary = this.summaries.get(event.conversation);
    if (!summary || !isNews(summary, event)) {
      // The snapshot had it already, but not its aside.
      if (event.type === "run-end" || event.type === "retry") this.changes.fire();
      return;
    }
    if (event.type === "proposal" && event.hunks.length < summary.hunks.length) {
      this.lastReviewed = event.conversation;
    }
    this.summaries.set(event.conversation, advance(summary, event));
    if (event.conversation === this.current) this.events.fire(event);
    // Most events are deltas, and they change the transcript alone.
    if (!("content" in event)) this.changes.fire();
  }

  private log(error: unknown): undefined {
    this.server.log.warn(`Could not read a conversation: ${describe(error)}`);
  }
}
