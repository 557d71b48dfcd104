// The images that wait for a conversation's next message, and the attach button's picker.

import path from "node:path";
import * as vscode from "vscode";
import { IMAGE_TYPES, imageFault } from "./imageRules";
import { withoutIcons } from "./pickers";
import type { Server } from "./server";

export interface Image {
  name: string;
  /** A `data:` URL. */
  url: string;
}

export class Attachments {
  private images: (Image & { id: string; conversation?: string })[] = [];
  private lastId = 0;

  of(conversation: string | undefined) {
    return this.images.filter((image) => image.conversation === conversation);
  }

  url(id: string): string | undefined {
    return this.images.find((image) => image.id === id)?.url;
  }

  add(conversation: string | undefined, { name, url }: Image): void {
    this.images.push({ id: `attached-${++this.lastId}`, conversation, name, url });
  }

  remove(id: string): void {
    this.images = this.images.filter((image) => image.id !== id);
  }
}

type Item = vscode.QuickPickItem & { mention?: string };

const FROM_DISK: Item = { label: "$(file-media) Image…", description: "PNG, JPEG, GIF or WebP" };

/** Gives a mention to put in the prompt, or images. */
export async function pickAttachment(server: Server): Promise<string | Image[]> {
  const picker = vscode.window.createQuickPick<Item>();
  picker.placeholder = "Attach a file, a folder, a symbol or an image";
  picker.items = [FROM_DISK];
  async function search(typed: string): Promise<void> {
    const found = await server.send("complete", { text: `@${typed}` }).catch(() => []);
    if (typed !== picker.value) return;
    const mentions = found.map(({ text, detail }) => ({
      label: withoutIcons(text.slice(1)),
      description: withoutIcons(detail),
      // The server has done the matching.
      alwaysShow: true,
      mention: text,
    }));
    picker.items = [FROM_DISK, ...mentions];
  }
  const picked = await new Promise<Item | undefined>((resolve) => {
    picker.onDidChangeValue(search);
    picker.onDidAccept(() => resolve(picker.selectedItems[0]));
    picker.onDidHide(() => resolve(undefined));
    picker.show();
    void search("");
  }).finally(() => picker.dispose());
  return picked === FROM_DISK ? pickImages() : (picked?.mention ?? []);
}

async function pickImages(): Promise<Image[]> {
  const files = await vscode.window.showOpenDialog({
    title: "Attach an image",
    openLabel: "Attach",
    canSelectMany: true,
    filters: { Images: Object.keys(IMAGE_TYPES) },
  });
  return Promise.all((files ?? []).map(readImage));
}

async function readImage(uri: vscode.Uri): Promise<Image> {
  const name = path.posix.basename(uri.path);
  const type = IMAGE_TYPES[path.extname(name).slice(1).toLowerCase()] ?? "";
  const fault = imageFault({ name, type, size: (await vscode.workspace.fs.stat(uri)).size });
  if (fault) throw new Error(fault);
  const bytes = Buffer.from(await vscode.workspace.fs.readFile(uri));
  return { name, url: `data:${type};base64,${bytes.toString("base64")}` };
}
