import path from "node:path";
import { write } from "../launch.mjs";
import { calls, text } from "../model.mjs";

export const SHOP = `"""Prices for a small shop."""

TAX = 0.2


def total(prices, discount=0):
    subtotal = sum(prices)
    return subtotal * (1 + TAX) - discount


def format_price(amount):
    return "$" + str(amount)
`;

export const edit = (file_path, old_string, new_string) => [
  "edit_file",
  { file_path, old_string, new_string },
];

export async function finish({ code, model }, words = "That is all.") {
  await model.reply(text(words));
  await code.sees(".reply", words.slice(0, 12));
  await code.sees(".outcome", "Done");
}

/** A whole run that makes these calls. */
export async function propose(world, ...list) {
  await world.code.send("Change it");
  await world.model.reply(calls(...list));
  await finish(world);
}

export const create = (file_path, content) => ["write_file", { file_path, content }];
export const run = (command) => ["bash_run", { command }];

export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** Pastes or drops a file into the prompt box. */
export function give(code, how, name, type = "image/png") {
  return code.prompt.evaluate(
    (input, [how, name, type, data]) => {
      const transfer = new DataTransfer();
      const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
      transfer.items.add(new File([bytes], name, { type }));
      const init = { bubbles: true, clipboardData: transfer, dataTransfer: transfer };
      input.dispatchEvent(
        how === "paste" ? new ClipboardEvent(how, init) : new DragEvent(how, init),
      );
    },
    [how, name, type, PNG],
  );
}

export async function hidePanel(code) {
  await code.command("workbench.view.explorer");
  await code.frame.waitFor({ state: "detached" });
}

export async function resume(code, title) {
  await code.command("pairls.ui.history");
  await code.pick(title);
  await code.sees(".title", title);
}

export async function reloadWindow(code) {
  await code.page.reload();
  await code.sees("select.model", "local/coder");
}

/** Puts a second model, `local/spare`, in the picker. */
export async function offerSpare({ code, configure }) {
  configure('fallback_model = "local/spare"');
  // Any change of the editor's settings has the server read its own again.
  const settings = path.join(code.folder, ".vscode/settings.json");
  write(settings, { "pairls.trace.server": "messages" });
  await code.panel.locator(".model option", { hasText: "spare" }).waitFor({ state: "attached" });
  write(settings, {});
}
