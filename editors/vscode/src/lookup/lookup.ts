// Answers `pairls/lookup` from the user's other language servers. VS Code and pairls both count
// in UTF-16 here, and pairls provides none of these features itself.

import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { Lookup, LookupResult } from "../protocol";
import { diagnostics } from "./diagnostics";

/** Well within the ten seconds that the server waits. */
const WAKE_MS = 4000;

export async function lookUp({ kind, uri, position, query }: Lookup): Promise<LookupResult[]> {
  const file = uri === null ? undefined : vscode.Uri.parse(uri);
  if (kind === "diagnostics") return diagnostics(file);
  if (kind === "symbols") return symbols(query ?? "");
  if (!file || !position) return [];

  const awake = new Set(vscode.workspace.textDocuments.map(({ languageId }) => languageId));
  // This shows nothing, but tells the file's language server of it.
  const { languageId } = await vscode.workspace.openTextDocument(file);
  // The first file of a language starts its extension, which answers nothing until it is up.
  const deadline = Date.now() + (awake.has(languageId) ? 0 : WAKE_MS);
  const at = new vscode.Position(position.line, position.character);
  for (;;) {
    const found = await (kind === "hover" ? hovers(file, at) : places(kind, file, at));
    if (found.length > 0 || Date.now() >= deadline) return found;
    await sleep(200);
  }
}

async function places(kind: "definition" | "references", file: vscode.Uri, at: vscode.Position) {
  const provider = kind === "definition" ? "Definition" : "Reference";
  const found = await ask<vscode.Location | vscode.LocationLink>(provider, file, at);
  return found.map((place) =>
    "targetUri" in place
      ? result(place.targetUri, place.targetSelectionRange ?? place.targetRange)
      : result(place.uri, place.range),
  );
}

async function hovers(file: vscode.Uri, at: vscode.Position) {
  const found = await ask<{ contents: vscode.MarkdownString[] }>("Hover", file, at);
  return found
    .map(({ contents }) => contents.map(({ value }) => value))
    .map((parts) => parts.join("\n").trim())
    .filter(Boolean)
    .map((text) => result(file, new vscode.Range(at, at), text));
}

async function symbols(query: string) {
  const found = await ask<vscode.SymbolInformation>("WorkspaceSymbol", query);
  return found.map(({ kind, name, location: { uri, range } }) =>
    result(uri, range, `${vscode.SymbolKind[kind].toLowerCase()} ${name}`),
  );
}

async function ask<Found>(provider: string, ...about: unknown[]): Promise<Found[]> {
  const command = `vscode.execute${provider}Provider`;
  return (await vscode.commands.executeCommand<Found[] | undefined>(command, ...about)) ?? [];
}

/** A workspace symbol may come without its range. */
function result(uri: vscode.Uri, range: vscode.Range | undefined, text?: string): LookupResult {
  return { uri: uri.toString(), line: range?.start.line ?? 0, text };
}
