// The read-only documents that a diff compares. They are served as a file system, because VS Code
// breaks an emoji when it refreshes a document of a content provider.

import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { describe, type Server } from "../server";
import type { Hunk, Hunks } from "./hunks";
import LANGUAGES from "./languages.json";
import { apply, layOut, type Layout } from "./layout";
import { withPlainBreaks } from "./text";

export const SCHEME = "pairls-diff";
/** As in `scripts/manifest.mjs`. */
const LANGUAGE_PREFIX = "pairls-";
const EMPTY = layOut("", []);
/** How long typing gathers before a diff follows it. */
const DELAY_MS = 80;
const MAX_TRIES = 5;

export interface Side {
  /** The user's file. */
  uri: string;
  side: "old" | "new";
}

export function sideOf(document: vscode.Uri): Side | undefined {
  if (document.scheme !== SCHEME) return undefined;
  const query = new URLSearchParams(document.query);
  return { uri: query.get("uri") ?? "", side: query.get("side") === "old" ? "old" : "new" };
}

/** The old and the new side for one file's hunks. Their paths give them a name and a language. */
export function sidesOf(hunks: [Hunk, ...Hunk[]]): [vscode.Uri, vscode.Uri] {
  const [{ uri, path }] = hunks;
  const document = (name: string, side: Side["side"]) =>
    vscode.Uri.from({
      scheme: SCHEME,
      path: `/${name.replaceAll("\\", "/").replace(/^\/+/, "")}`,
      query: new URLSearchParams({ side, uri }).toString(),
    });
  const newPath = hunks.find((hunk) => hunk.newPath)?.newPath ?? path;
  return [document(path, "old"), document(newPath, "new")];
}

interface File {
  /** The latest, and then the one that a document may show until VS Code has read it again. */
  layouts: Layout[];
  mtime: number;
  /** Updates take turns, so that an older one cannot finish last. */
  updating: Promise<void>;
}

export class Sides implements vscode.FileSystemProvider, vscode.Disposable {
  private readonly files = new Map<string, File>();
  private readonly fileChanges = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChangeFile = this.fileChanges.event;
  /** Fires when `shownIn` may have a new answer. */
  readonly onDidChange = this.changes.event;
  private timer: NodeJS.Timeout | undefined;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly hunks: Hunks,
  ) {
    const isReadonly = new vscode.MarkdownString(
      "This is a proposal. Edit Selection changes it, and you can type in the file itself.",
    );
    this.subscriptions = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(SCHEME, this, {
        isCaseSensitive: true,
        isReadonly,
      }),
      hunks.onDidChange(() => this.updateSoon()),
      vscode.workspace.onDidChangeTextDocument(({ document: { uri } }) => {
        if (uri.scheme === SCHEME) this.changes.fire();
        else if (this.files.has(uri.toString())) this.updateSoon();
      }),
      vscode.workspace.onDidOpenTextDocument((document) => {
        // Between being read and being open, a side looks unused, and its layout may be dropped.
        if (document.uri.scheme === SCHEME) this.updateSoon();
        void usePrivateLanguage(document);
      }),
    );
    for (const document of vscode.workspace.textDocuments) void usePrivateLanguage(document);
  }

  /** The layout of the very text that a side shows, so that nobody decides on another. */
  shownIn(document: vscode.TextDocument): Layout | undefined {
    const side = sideOf(document.uri);
    if (!side) return undefined;
    const text = withPlainBreaks(document.getText());
    return this.files.get(side.uri)?.layouts.find((layout) => layout[side.side] === text);
  }

  /** Brings a file's sides up to date. */
  async update(uri: string): Promise<Layout> {
    const file = this.files.get(uri) ?? { layouts: [], mtime: 0, updating: Promise.resolve() };
    this.files.set(uri, file);
    file.updating = file.updating
      .then(async () => this.publish(uri, file, await this.fetch(uri)))
      .catch((error: unknown) => this.server.log.warn(`No diff of ${uri}: ${describe(error)}`));
    await file.updating;
    return file.layouts[0] ?? EMPTY;
  }

  async stat(document: vscode.Uri): Promise<vscode.FileStat> {
    const { content, mtime } = await this.read(document);
    return { type: vscode.FileType.File, ctime: 0, mtime, size: content.length };
  }

  async readFile(document: vscode.Uri): Promise<Uint8Array> {
    return (await this.read(document)).content;
  }

  watch = () => vscode.Disposable.from();
  readDirectory = () => [];
  createDirectory = refuse;
  writeFile = refuse;
  delete = refuse;
  rename = refuse;

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  private async read(document: vscode.Uri): Promise<{ content: Buffer; mtime: number }> {
    const { uri = "", side = "new" } = sideOf(document) ?? {};
    if (!uri) throw vscode.FileSystemError.FileNotFound(document);
    const layout = this.files.get(uri)?.layouts[0] ?? (await this.update(uri));
    return {
      content: encode(layout[side]),
      mtime: this.files.get(uri)?.mtime ?? 0,
    };
  }

  private async fetch(uri: string): Promise<Layout> {
    for (let tries = 1; ; tries++) {
      const conversation = this.hunks.matching({ uri })[0]?.conversation;
      if (conversation === undefined) return EMPTY;
      const { oldText, newText } = await this.server.send("preview", { conversation, uri });
      // The answer can overtake the event that moves the hunks.
      const own = this.hunks.matching({ conversation, uri });
      if (apply(oldText, own).new === withPlainBreaks(newText) || tries === MAX_TRIES) {
        return layOut(oldText, this.hunks.matching({ uri }));
      }
      await sleep(DELAY_MS);
    }
  }

  private publish(uri: string, file: File, layout: Layout): void {
    const [last] = file.layouts;
    if (last?.old === layout.old && last.new === layout.new) {
      file.layouts[0] = layout;
    } else {
      file.layouts = last ? [layout, last] : [layout];
      // VS Code reads a file again only if this has risen.
      file.mtime = Math.max(file.mtime + 1, Date.now());
      const open = vscode.workspace.textDocuments.filter((it) => sideOf(it.uri)?.uri === uri);
      this.fileChanges.fire(
        open.map((it) => ({ type: vscode.FileChangeType.Changed, uri: it.uri })),
      );
    }
    this.changes.fire();
  }

  private updateSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      const open = new Set(vscode.workspace.textDocuments.map(({ uri }) => sideOf(uri)?.uri));
      for (const uri of this.files.keys()) if (!open.has(uri)) this.files.delete(uri);
      for (const uri of open) if (uri) void this.update(uri);
    }, DELAY_MS);
  }
}

/** Opens a side with its language set. */
export async function prepare(side: vscode.Uri): Promise<void> {
  await usePrivateLanguage(await vscode.workspace.openTextDocument(side));
}

/**
 * The sides whose language is being set. Setting it opens a side that has just closed, and to
 * answer that opening too would never end.
 */
const changingLanguage = new Map<string, Promise<void>>();

/** A diff takes its settings from its language, so ours are inline whatever the user's others are. */
async function usePrivateLanguage(document: vscode.TextDocument): Promise<void> {
  const { uri, languageId } = document;
  if (uri.scheme !== SCHEME || languageId.startsWith(LANGUAGE_PREFIX)) return;
  const known = languageId in LANGUAGES ? languageId : "plaintext";
  const key = uri.toString();
  const change = async () => {
    try {
      await vscode.languages.setTextDocumentLanguage(document, LANGUAGE_PREFIX + known);
    } catch {
      // The side's file has gone meanwhile.
    }
  };
  if (!changingLanguage.has(key)) {
    changingLanguage.set(
      key,
      change().finally(() => changingLanguage.delete(key)),
    );
  }
  await changingLanguage.get(key);
}

/** A byte order mark keeps VS Code from decoding a side as the user's usual encoding. */
function encode(text: string): Buffer {
  const settings = vscode.workspace.getConfiguration("files");
  const isPlain = settings.get("encoding") === "utf8" && !settings.get("autoGuessEncoding");
  return Buffer.from(isPlain ? text : `\ufeff${text}`);
}

function refuse(document: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(document);
}
