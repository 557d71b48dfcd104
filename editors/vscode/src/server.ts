// The server's process: starting it, sending it commands, and passing on its events.

import * as vscode from "vscode";
import {
  CloseAction,
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
  ProgressType,
  RevealOutputChannelOn,
  State,
  type ErrorHandler,
} from "vscode-languageclient/node";
import { findBinary } from "./binary";
import { lookUp } from "./lookup/lookup";
import type { Health } from "./messages";
import type {
  Choice,
  Completion,
  Envelope,
  JsonValue,
  Range,
  Snapshot,
  Summary as Stored,
  Todo,
} from "./protocol";
import { save } from "./save";
import { serverSettings } from "./settings";

const EVENT_TOKEN = "pairls-events";
/** A config.toml or a workflow, the user's or the workspace's. */
const OWN_FILE = /\/\.?pairls\/(config|workflows\/[^/]+)\.toml$/;

type Command<Argument, Result = unknown> = [Argument & { conversation?: string }, Result];
type Started = { run: string; conversation: string };

interface Commands {
  run: Command<
    {
      prompt: string;
      mode?: string;
      model?: string;
      uri?: string;
      range?: Range;
      options?: Record<string, JsonValue>;
      images?: string[];
      join?: boolean;
      inProposal?: boolean;
    },
    Started
  >;
  steer: Command<{ text: string; images?: string[] }, Started>;
  cancel: Command<object>;
  answer: Command<{ choice: Choice; question: string; text?: string }>;
  status: Command<object, Snapshot>;
  review: Command<object>;
  preview: Command<{ uri: string }, { oldText: string; newText: string }>;
  accept: Command<{ hunks?: string[]; conflicts: Record<string, string> }>;
  reject: Command<{ hunks?: string[]; reason?: string }>;
  redo: Command<{ hunks?: string[] }>;
  undo: Command<object>;
  install: Command<object>;
  check: Command<{ accepted?: boolean }>;
  compact: Command<object>;
  continue: Command<{ model?: string }>;
  todos: Command<{ todos: Todo[] }>;
  rewind: Command<{ number?: number }, { prompt: string }>;
  attempt: Command<{ number?: number; swap?: boolean }>;
  bring: Command<object>;
  history: Command<object, Stored[]>;
  resume: Command<{ takeOver: boolean }>;
  export: Command<{ format: "markdown" | "json" }>;
  delete: Command<object>;
  complete: Command<{ text: string; builtin?: boolean }, Completion[]>;
  image: Command<{ id: string }, { url: string }>;
  model: Command<object, { model: string | null }>;
  playbook: Command<object>;
  startJob: Command<{ command: string }, { conversation: string }>;
  stopJob: Command<{ id: number }>;
  grantJob: Command<{ id: number }>;
  jobLog: Command<{ id: number }>;
}

/** The library would show one failure as several notifications, none of which says what to do. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Server {
  readonly log = vscode.window.createOutputChannel("pairls", { log: true });
  health: Health = { state: "starting" };

  private readonly events = new vscode.EventEmitter<Envelope>();
  private readonly healthChanges = new vscode.EventEmitter<void>();
  readonly onEvent = this.events.event;
  readonly onDidChangeHealth = this.healthChanges.event;

  private client: LanguageClient | undefined;
  /** Restarts take turns, or two servers would register the same commands. */
  private restarting = Promise.resolve();

  private readonly watcher = vscode.Disposable.from(
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("pairls.path")) void this.restart();
      else if (change.affectsConfiguration("pairls")) void this.reconfigure();
    }),
    vscode.workspace.onDidSaveTextDocument(({ uri }) => {
      if (OWN_FILE.test(uri.path)) void this.reconfigure();
    }),
  );

  constructor(private readonly extensionPath: string) {}

  async send<Name extends keyof Commands>(
    name: Name,
    argument: Commands[Name][0],
  ): Promise<Commands[Name][1]> {
    if (this.health.state === "starting") await this.restarting;
    if (this.health.state === "failed") throw new Error(this.health.message);
    if (!this.client) throw new Error("The pairls server is not running.");
    const params = { command: `pairls.${name}`, arguments: [argument] };
    return (await this.client.sendRequest(ExecuteCommandRequest.type, params)) as Commands[Name][1];
  }

  program(): Promise<string> {
    return findBinary(this.extensionPath);
  }

  restart(): Promise<void> {
    this.restarting = this.restarting.then(async () => {
      this.setHealth({ state: "starting" });
      await this.stop();
      await this.start().catch((error: unknown) => this.fail(describe(error)));
    });
    return this.restarting;
  }

  /** Sends the editor's settings, at which the server reads its files and keys again. */
  async reconfigure(): Promise<void> {
    if (this.health.state !== "ready") return;
    await this.client?.sendNotification(DidChangeConfigurationNotification.type, {
      settings: { pairls: serverSettings() },
    });
    // The lists of modes and models depend on them.
    this.healthChanges.fire();
  }

  async shutDown(): Promise<void> {
    this.watcher.dispose();
    await this.stop();
    this.log.dispose();
  }

  private async start(): Promise<void> {
    const command = await this.program();
    this.log.info(`Starting ${command}`);
    let hasRun = false;
    const client = new QuietClient(
      "pairls",
      "pairls",
      { command, args: ["--stdio"] },
      {
        documentSelector: [{ scheme: "file" }],
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        initializationFailedHandler: () => false,
        errorHandler: {
          error: (...report) => recovery.error(...report),
          // A program that never started would only fail again.
          closed: () =>
            hasRun ? recovery.closed() : { action: CloseAction.DoNotRestart, handled: true },
        },
        initializationOptions: () => ({
          eventToken: EVENT_TOKEN,
          save: true,
          quiet: true,
          lookup: true,
          settings: serverSettings(),
        }),
      },
    );
    // It restarts a crashed server, unless that crashes five times in three minutes.
    const recovery: ErrorHandler = client.createDefaultErrorHandler();
    this.client = client;
    client.onProgress(new ProgressType<Envelope>(), EVENT_TOKEN, (event) =>
      this.events.fire(event),
    );
    client.onRequest("pairls/save", save);
    client.onRequest("pairls/lookup", lookUp);

    client.onDidChangeState(({ newState }) => {
      if (this.client !== client) return;
      if (newState === State.Running) {
        if (hasRun) void vscode.window.showWarningMessage("pairls crashed and was restarted.");
        hasRun = true;
        this.setHealth({ state: "ready" });
      } else if (newState === State.Starting) {
        this.setHealth({ state: "starting" });
      } else if (hasRun) {
        this.setHealth({ state: "failed", message: "The server stopped. Its log may say why." });
      }
    });
    await client.start().catch((error: unknown) => {
      throw new Error(
        `${command} did not start (${describe(error)}). Check that it is pairls, built for this machine.`,
      );
    });
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => this.log.warn(describe(error)));
  }

  private fail(message: string): void {
    this.log.error(message);
    this.setHealth({ state: "failed", message });
    void vscode.window.showErrorMessage(message, "Open Settings", "Try Again").then((choice) => {
      if (choice === "Try Again") void this.restart();
      else if (choice) void vscode.commands.executeCommand("pairls.ui.openSettings");
    });
  }

  private setHealth(health: Health): void {
    this.health = health;
    this.healthChanges.fire();
  }
}

export function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function showError(error: unknown): void {
  void vscode.window.showErrorMessage(`pairls: ${describe(error)}`);
}
