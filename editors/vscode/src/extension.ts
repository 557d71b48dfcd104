// Starts the server and connects it to what draws its events. Every decision stays in the server.

import * as vscode from "vscode";
import { registerCommands } from "./commands";
import { Conversations } from "./conversations";
import { Panel } from "./panel";
import { Hunks } from "./review/hunks";
import { Review } from "./review/review";
import { Server } from "./server";
import { registerStatus } from "./status";

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  server = new Server(context.extensionPath);
  const conversations = new Conversations(server, context.workspaceState);
  const hunks = new Hunks(conversations);
  const review = new Review(server, conversations, hunks);
  const panel = new Panel(context.extensionUri, server, conversations, hunks);
  context.subscriptions.push(
    hunks,
    panel,
    review,
    registerStatus(server, conversations, hunks),
    registerCommands(server, conversations, review, panel),
  );
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await server?.shutDown();
}
