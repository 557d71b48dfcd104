// The extension's side of the panel: it feeds the webview, and turns its messages into commands.

import * as vscode from "vscode";
import { Attachments, pickAttachment } from "./attachments";
import { Attention } from "./attention";
import { changedFiles } from "./changedFiles";
import type { Conversations } from "./conversations";
import { PANEL_COMMANDS, type FromPanel, type PanelState, type ToPanel } from "./messages";
import { page } from "./page";
import { locate, openPath } from "./paths";
import { Prompts } from "./prompts";
import type { Step } from "./protocol";
import type { Hunks } from "./review/hunks";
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
  private readonly attachments = new Attachments();
  private readonly prompts: Prompts;
  private readonly attention: Attention;
  /** The model that a run would use: null if there is none, and unset until the server says. */
  private usualModel: string | null | undefined;
  /** There can be thousands, so they are sent only when they change. */
  private sentSteps: Step[] | undefined;
  private outbox: ToPanel[] = [];
  private timer: NodeJS.Timeout | undefined;
  /** Messages take turns, so that a quick second prompt steers the run that the first began. */
  private inbox = Promise.resolve();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly server: Server,
    private readonly conversations: Conversations,
    private readonly hunks: Hunks,
  ) {
    this.prompts = new Prompts(server, conversations, this.attachments, (it) => this.post(it));
    this.attention = new Attention(conversations, () => this.view);
    this.subscriptions = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(VIEW, this),
      conversations.onRedraw((transcript) => {
        this.post({ type: "redraw", transcript });
        void this.findModel();
      }),
      server.onDidChangeHealth(() => this.findModel()),
      conversations.onEvent((event) => this.post({ type: "event", event })),
      conversations.onDidChange(() => {
        this.attention.update();
        this.post();
      }),
      server.onEvent((event) => {
        this.attention.hear(event);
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
    view.onDidChangeVisibility(() => {
      this.ready &&= view.visible;
      this.attention.update();
    });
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

  /** What may wait for the user or the disk is not awaited, as it would hold up later messages. */
  private async receive(message: FromPanel): Promise<void> {
    const { current: conversation, summary, drafts } = this.conversations;
    switch (message.type) {
      case "ready":
        this.ready = true;
        this.sentSteps = undefined;
        this.post({ type: "drafts", drafts: drafts.all });
        this.conversations.redraw();
        for (const waiting of this.waiting.splice(0)) await this.focus(waiting);
        break;
      case "draft":
        drafts.set(message.conversation, message.draft);
        break;
      case "send":
        await this.prompts.send(message.prompt).catch((error: unknown) => {
          this.post({ type: "prompt", text: message.prompt.text });
          showError(error);
        });
        this.post({ type: "sent" });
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
        const asked = this.server.send("complete", { text: word, builtin: true });
        this.post({ type: "completions", word, items: await asked.catch(() => []) });
        break;
      }
      case "pickAttachment":
        this.attach(conversation).catch(showError);
        break;
      case "attach":
        this.attachments.add(conversation, message);
        this.post();
        break;
      case "detach":
        this.attachments.remove(message.id);
        this.post();
        break;
      case "image":
        void this.sendImage(conversation, message.id);
        break;
      case "paths":
        void this.checkPaths(message.paths);
        break;
      case "open":
        if (summary) openPath(summary, message.path, message.line).catch(showError);
        break;
      case "error":
        showError(message.message);
        break;
      case "copy":
        await vscode.env.clipboard.writeText(message.text);
        break;
      case "insert":
        await insert(message.text);
        break;
      case "command":
        if (!PANEL_COMMANDS.includes(message.name)) break;
        void vscode.commands.executeCommand(`pairls.ui.${message.name}`, {
          conversation,
          uri: message.uri,
          number: message.number,
        });
    }
  }

  private async attach(conversation: string | undefined): Promise<void> {
    const picked = await pickAttachment(this.server);
    if (typeof picked === "string") return this.focus({ type: "mention", text: picked });
    for (const image of picked) this.attachments.add(conversation, image);
    if (picked.length > 0) await this.focus();
  }

  private async sendImage(conversation: string | undefined, id: string): Promise<void> {
    const stored = () => this.server.send("image", { conversation, id }).catch(() => undefined);
    this.post({ type: "image", id, url: this.attachments.url(id) ?? (await stored())?.url });
  }

  private async checkPaths(paths: string[]): Promise<void> {
    const { summary } = this.conversations;
    const found = summary ? await Promise.all(paths.map((path) => locate(summary, path))) : [];
    this.post({ type: "paths", exist: paths.map((path, at) => [path, found[at] !== undefined]) });
  }

  /** Only for a welcome that is on screen, since the server may look for local models. */
  private async findModel(): Promise<void> {
    const { health } = this.server;
    if (!this.ready || health.state !== "ready" || this.conversations.current) return;
    this.usualModel = (await this.server.send("model", {}).catch(() => undefined))?.model;
    this.post();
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
    const { current: conversation, summary: current, summaries } = this.conversations;
    const { choices, asides } = this.conversations;
    const others = [...summaries.values()].filter(
      (other) =>
        other !== current &&
        (isActive(other) || hasRunningJob(other) || other.hunks.length > 0 || other.parked),
    );
    const state = {
      conversation: conversation ?? "",
      modes: choices.modes,
      // A local server that the server has found is in no list.
      models: choices.models.length === 0 && this.usualModel ? [this.usualModel] : choices.models,
      hasNoModel: this.usualModel === null,
      asides,
      images: this.attachments.of(conversation).map(({ id, name }) => ({ id, name })),
      health: this.server.health,
      others: others.length,
      context: activeSelection()?.label,
      ...changedFiles(this.hunks.all, conversation),
    };
    if (!current) return state;
    const summary = { ...current, hunks: undefined, steps: undefined };
    return { ...state, summary };
  }
}

/** Puts a block of code in place of the selection, as pasting it would. */
async function insert(text: string): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Open a file to insert the code into.");
  if (!(await editor.edit((edit) => edit.replace(editor.selection, text)))) {
    throw new Error("The active file cannot be edited.");
  }
  await vscode.window.showTextDocument(editor.document, editor.viewColumn);
}
