// Sends the user's decisions to the server, and then moves on to the next hunk.

import { setTimeout as sleep } from "node:timers/promises";
import { saving } from "../save";
import type { Server } from "../server";
import { keyOf, type Hunk, type Hunks } from "./hunks";
import type { Navigation } from "./navigation";
import { when } from "./when";

/** With a large file or a slow disk, an accept takes a while to land. */
const ACCEPT_TIMEOUT_MS = 10_000;
/** VS Code never answers a request to open a tab that the user closes as it opens. */
const MOVE_TIMEOUT_MS = 3000;

export type Verdict =
  /** The server takes a conflict only while the user's text is still the one in `conflicts`. */
  | { name: "accept"; conflicts?: Record<string, string> }
  | { name: "reject" | "redo"; reason?: string };

export class Decisions {
  private last: Hunk[] = [];
  /** Whether `last` has been sent and is still on the screen. */
  private isLanding = false;
  private moving: Promise<void> | undefined;

  constructor(
    private readonly server: Server,
    private readonly hunks: Hunks,
    private readonly navigation: Navigation,
  ) {}

  /**
   * Waits until the cursor has moved on from the last decision. False if that decision is not yet
   * to be seen, since a second press in that time was not meant for the next hunk.
   */
  async ready(): Promise<boolean> {
    if (this.isLanding && this.isPending(this.last)) return false;
    await this.settled();
    return true;
  }

  /** Moving on would take the user away from whatever they opened before it ends. */
  async settled(): Promise<void> {
    const { moving } = this;
    if (!moving) return;
    await Promise.race([moving.catch(() => undefined), sleep(MOVE_TIMEOUT_MS)]);
    if (this.moving === moving) this.moving = undefined;
  }

  /** Controls stay on the screen for a moment after their hunk has gone. */
  wasLast(conversation: string | undefined, id: string): boolean {
    return this.last.some((hunk) => hunk.conversation === conversation && hunk.id === id);
  }

  async send(chosen: Hunk[], verdict: Verdict): Promise<void> {
    this.hunks.choose(chosen);
    for (const conversation of new Set(chosen.map((hunk) => hunk.conversation))) {
      const hunks = chosen.filter((hunk) => hunk.conversation === conversation).map(({ id }) => id);
      if (verdict.name === "accept") await this.accept(conversation, hunks, verdict.conflicts);
      else await this.server.send(verdict.name, { conversation, hunks, reason: verdict.reason });
    }
  }

  sendAndMoveOn(chosen: Hunk[], verdict: Verdict): Promise<void> {
    const { surface } = this.navigation;
    const { decisions } = this.hunks;
    const index = chosen[0] ? this.hunks.indexOf(chosen[0]) : 0;
    const following = [...decisions.slice(index), ...decisions.slice(0, index)].flat();
    const move = async () => {
      await this.send(chosen, verdict);
      // A hunk that did not land has a warning, and the user stays with it.
      if (!(await when(() => !this.isPending(chosen), [this.hunks.onDidChange], 1000))) return;
      this.isLanding = false;
      const next = following.map((hunk) => this.hunks.decisionOf(hunk)).find(Boolean);
      if (next) await this.navigation.reveal(next[0], surface);
    };
    this.last = chosen;
    this.isLanding = true;
    this.moving = move().finally(() => (this.isLanding = false));
    return this.moving;
  }

  /** Takes back the last decision, and goes to the first hunk that comes back. */
  async undoAndGoBack(conversation: string | undefined): Promise<void> {
    const before = new Set(this.hunks.all.map(keyOf));
    const restored = () => this.hunks.all.find((hunk) => !before.has(keyOf(hunk)));
    const undo = () => this.server.send("undo", { conversation });
    if (!(await this.untilOutcome(conversation, undo))) return;
    await when(() => !!restored(), [this.hunks.onDidChange], 1000);
    const hunk = restored();
    if (hunk) await this.navigation.reveal(hunk);
  }

  private async accept(conversation: string, hunks: string[], conflicts = {}): Promise<void> {
    const send = () => this.server.send("accept", { conversation, hunks, conflicts });
    await this.untilOutcome(conversation, send);
  }

  /** The server answers before it edits and saves, and saving can switch tabs. */
  private async untilOutcome(conversation: string | undefined, send: () => Promise<unknown>) {
    let isOver = false;
    const listener = this.server.onEvent((event) => {
      isOver ||= event.type === "outcome" && event.conversation === conversation;
    });
    try {
      await send();
      const hasCome = await when(() => isOver, [this.server.onEvent], ACCEPT_TIMEOUT_MS);
      await saving();
      return hasCome;
    } finally {
      listener.dispose();
    }
  }

  private isPending(hunks: Hunk[]): boolean {
    return hunks.some((hunk) => this.hunks.indexOf(hunk) >= 0);
  }
}
