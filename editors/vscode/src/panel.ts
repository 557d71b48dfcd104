// The extension's side of the panel: it feeds the webview, and turns its messages into commands.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import {
  PANEL_COMMANDS,
  type ChangedFile,
  type FromPanel,
  type PanelState,
  type Prompt,
  type ToPanel,
} from "./messages";
import { parseOptions } from "./options";
import { page } from "./page";
import type { HunkInfo, Step } from "./protocol";
import { activeSelection } from "./selection";
import { showError, type Server } from "./server";
import { hasRunningJob, isActive } from "./summary";

const VIEW = "pairls.panel";
/** How long messages gather, so that a fast stream costs the webview few wake-ups. */
const BATCH_MS = 25;
const NO_STEPS: Step[] = [];

export class Panel implements vscode.WebviewViewProvider, vscode.Disposable {
  private view: vscode.WebviewView | undefined;
  /** A hidden webview is destroyed, and says `ready` again when it is back. */
  private ready = false;
  /** For a webview that is still loading. */
  private waiting: ToPanel[] = [];
  private images: { id: number; name: string; data: string }[] = [];
  private lastImage = 0;
  /** There can be thousands, so they are sent only when they change. */
  private sentSteps: Step[] | undefined;
  private outbox: ToPanel[] = [];
  private timer: NodeJS.Timeout | undefined;
  /** Messages take turns, so that a quick second prompt steers the run that the first began. */
  private inbox = Promise.resolve();
  private announced = new Set<string>();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly server: Server,
    private readonly conversations: Conversations,
  ) {
    this.subscriptions = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(VIEW, this),
      conversations.onRedraw((transcript) => this.post({ type: "redraw", transcript })),
      conversations.onEvent((event) => this.post({ type: "event", event })),
      conversations.onDidChange(() => {
        this.announceQuestions();
        this.post();
      }),
      server.onEvent((event) => {
        // A code action's reply shows nowhere else; an edit's shows in the code.
        const replies = event.type === "run-start" && event.mode !== "edit";
        const needsModel = event.type === "run-end" && event.failure === "no-model";
        if (this.view?.visible || !(replies || needsModel)) return;
        void vscode.commands.executeCommand(`${VIEW}.focus`, { preserveFocus: true });
      }),
      vscode.window.onDidChangeActiveTextEditor(() => this.post()),
      vscode.window.onDidChangeTextEditorSelection(() => this.post()),
    );
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const assets = vscode.Uri.joinPath(this.extensionUri, "dist");
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [assets] };
    view.webview.html = page(view.webview, assets);
    view.webview.onDidReceiveMessage((message: FromPanel) => {
      this.inbox = this.inbox.then(() => this.receive(message)).catch(showError);
    });
    view.onDidChangeVisibility(() => (this.ready &&= view.visible));
    view.onDidDispose(() => {
      this.view = undefined;
      this.ready = false;
    });
  }

  async focus(message: ToPanel = { type: "focus" }): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    if (this.ready) this.post(message);
    else this.waiting.push(message);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  private async receive(message: FromPanel): Promise<void> {
    const conversation = this.conversations.current;
    switch (message.type) {
      case "ready":
        this.ready = true;
        this.sentSteps = undefined;
        this.conversations.redraw();
        for (const waiting of this.waiting.splice(0)) await this.focus(waiting);
        break;
      case "send":
        await this.send(message.prompt).catch((error: unknown) => {
          this.post({ type: "prompt", text: message.prompt.text });
          throw error;
        });
        this.images = [];
        this.post();
        break;
      case "answer": {
        const { question, choice, text } = message;
        await this.server.send("answer", { conversation, question, choice, text });
        break;
      }
      case "todos":
        await this.server.send("todos", { conversation, todos: message.todos });
        break;
      case "complete": {
        const { word } = message;
        // A server that is down has said so already, and need not at every key.
        const items = await this.server.send("complete", { text: word }).catch(() => []);
        this.post({ type: "completions", word, items });
        break;
      }
      case "attach":
        this.images.push({ id: ++this.lastImage, name: message.name, data: message.data });
        this.post();
        break;
      case "detach":
        this.images = this.images.filter(({ id }) => id !== message.id);
        this.post();
        break;
      case "error":
        showError(message.message);
        break;
      case "copy":
        await vscode.env.clipboard.writeText(message.text);
        break;
      case "command":
        if (!PANEL_COMMANDS.includes(message.name)) break;
        // Not awaited: a command may wait for the user.
        void vscode.commands.executeCommand(`pairls.ui.${message.name}`, {
          conversation,
          uri: message.uri,
          number: message.number,
        });
    }
  }

  private async send({ text, mode, model, options, withContext }: Prompt): Promise<void> {
    const { current: conversation, summary } = this.conversations;
    const images = this.images.map(({ data }) => data);
    if (conversation !== undefined && (!summary || isActive(summary))) {
      await this.server.send("steer", { conversation, text, images });
      return;
    }
    const { uri, range } = (withContext ? activeSelection() : undefined) ?? {};
    const run = { conversation, prompt: text, mode, model, uri, range, images };
    const started = await this.server.send("run", { ...run, options: parseOptions(options) });
    if (started.conversation !== this.conversations.current) {
      this.conversations.show(started.conversation);
    }
  }

  /** Every batch starts with the state, so with no message this sends only that. */
  private post(message?: ToPanel): void {
    if (!this.ready) return;
    if (message) this.outbox.push(message);
    this.timer ??= setTimeout(() => {
      const batch: ToPanel[] = [{ type: "state", state: this.state() }, ...this.outbox];
      const { run, steps = NO_STEPS } = this.conversations.summary ?? {};
      if (steps !== this.sentSteps) batch.push({ type: "steps", run, steps });
      this.sentSteps = steps;
      this.outbox = [];
      this.timer = undefined;
      void this.view?.webview.postMessage(batch);
    }, BATCH_MS);
  }

  private state(): PanelState {
    const { summary: current, summaries, choices, asides } = this.conversations;
    const others = [...summaries.values()].filter(
      (other) =>
        other !== current &&
        (isActive(other) || hasRunningJob(other) || other.hunks.length > 0 || other.parked),
    );
    const state = {
      ...choices,
      asides,
      images: this.images.map(({ id, name }) => ({ id, name })),
      health: this.server.health,
      others: others.length,
      context: activeSelection()?.label,
    };
    if (!current) return { ...state, files: [] };
    const summary = { ...current, hunks: undefined, steps: undefined };
    return { ...state, summary, files: changedFiles(current.hunks) };
  }

  /** A question that is out of sight would hold its run up unnoticed. */
  private announceQuestions(): void {
    const open = new Set<string>();
    for (const [conversation, { question }] of this.conversations.summaries) {
      if (!question) continue;
      const key = `${conversation}/${question.id}`;
      const inSight = this.view?.visible && conversation === this.conversations.current;
      open.add(key);
      if (inSight || this.announced.has(key)) continue;
      // Not the question's own words: a notification makes links of them.
      void vscode.window.showInformationMessage("pairls has a question.", "Show").then((choice) => {
        if (!choice) return;
        this.conversations.show(conversation);
        void this.focus();
      });
    }
    this.announced = open;
  }
}

function changedFiles(hunks: HunkInfo[]): ChangedFile[] {
  const files = new Map<string, ChangedFile>();
  for (const { uri, path, newPath, kind, added, removed, conflict } of hunks) {
    const file = files.get(uri) ?? { uri, path, kind, added: 0, removed: 0, conflicts: 0 };
    if (kind !== "edit") file.kind = kind;
    file.newPath ??= newPath ?? undefined;
    file.added += added;
    file.removed += removed;
    file.conflicts += Number(conflict);
    files.set(uri, file);
  }
  return [...files.values()];
}
