import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { write } from "../launch.mjs";
import { calls } from "../model.mjs";
import { until } from "../until.mjs";
import { edit, finish, propose } from "./steps.mjs";

export async function untrusted({ code }) {
  const icon = code.page.locator('.activitybar a.action-label[aria-label="pairls"]');
  await code.dialog("Do you trust", /^No, I don't/);
  await code.page.locator(".statusbar-item", { hasText: "Restricted Mode" }).click();
  const trust = code.page
    .locator(".workspace-trust-editor")
    .getByRole("button", { name: /^Trust/ });
  await trust.first().waitFor();
  assert.equal(await icon.count(), 0);
  assert.equal(await code.page.locator(".statusbar-item", { hasText: "pairls" }).count(), 0);
  await code.screenshot("untrusted");
  await trust.first().click();
  await icon.waitFor();
  await code.page.locator(".monaco-modal-editor-block").click({ position: { x: 5, y: 300 } });
  await code.page.locator(".workspace-trust-editor").waitFor({ state: "detached" });
}

/** Leaves the server running through a script that tells its process id. */
export async function missingBinary({ code, root }) {
  await code.page.locator('.activitybar a.action-label[aria-label="pairls"]').click();
  await code.sees(".failure", /no program at .*pairls\.path/);
  await code.notified("There is no program at");
  await code.screenshot("missing");

  fs.writeFileSync(path.join(root, "pairls"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  await code.click("Try again");
  await code.sees(".failure", "did not start");
  await code.screenshot("broken");
  await code.notified("did not start");

  fs.symlinkSync(process.env.PAIRLS_BIN, path.join(root, "pairls.real"));
  const script = '#!/bin/sh\necho $$ >"$0.pid"\nexec "$0.real" "$@"\n';
  fs.writeFileSync(path.join(root, "pairls"), script);
  await code.click("Try again");
  await code.sees("select.model", "local/coder");
  await code.sidebarWidth(400);
  await code.screenshot("welcome");
}

export const scenarios = {
  async "a workspace's settings choose the model, but never a program"(world) {
    const { code, model } = world;
    const file = path.join(code.folder, ".vscode/settings.json");
    write(file, {
      "pairls.model": "local/other",
      "pairls.check": "false",
      "pairls.path": "/none",
      "pairls.showNewText": false,
    });
    await code.defaultModel("local/other");
    await code.open("settings.txt", "old\n");
    await propose(world, edit("settings.txt", "old", "new"));
    assert.equal(model.request.model, "other");
    assert.equal(await code.panel.locator(".check").count(), 0);
    await code.hunks(1);
    await code.goTo(1);
    await code.command("editor.action.showHover");
    await code.editor.locator(".monaco-hover", { hasText: "new" }).waitFor();
    assert.equal(await code.newText("new").count(), 0);
    await code.click("Reject all");
    write(file, {});
    await code.defaultModel("local/coder");
  },

  async "a workspace's own check is shown before it is trusted"({ code }) {
    const file = path.join(code.folder, ".pairls/config.toml");
    write(file, 'check = "echo from the repository"');
    try {
      await code.send("Hello");
      await code.sees(".question pre", "echo from the repository");
      await code.screenshot("trust", ".part.sidebar");
      await code.panel.locator('[data-key$="stop"]').click();
      await code.sees(".outcome", "Stopped");
    } finally {
      fs.rmSync(file);
    }
  },

  async "the picker has the server's models, and the run takes the chosen one"(world) {
    const { code, model } = world;
    const picker = code.panel.getByLabel("Model", { exact: true });
    world.configure('fallback_model = "local/spare"');
    await code.palette("pairls: Restart Server");
    await picker.selectOption("local/spare");
    await code.newConversation();
    await code.send("Hello");
    await finish(world);
    assert.equal(model.request.model, "spare");
    await picker.selectOption({ index: 0 });
  },

  async "a crashed server is restarted, with its conversation, hunks and unsaved text"(world) {
    const { code, model, root } = world;
    await code.open("crash.txt", "one\ntwo\n");
    await code.goTo(1);
    await code.page.keyboard.type("unsaved ");
    await code.send("Think for a while");
    await model.reply(calls(edit("crash.txt", "two", "TWO")));
    await model.stream();
    await code.hunks(1);
    process.kill(Number(fs.readFileSync(path.join(root, "pairls.pid"), "utf8")), "SIGKILL");
    await code.notified("crashed and was restarted");
    await code.sees(".outcome", "interrupted");
    await code.sees(".user", "Think for a while");
    await code.newText("TWO").waitFor();
    await code.click("Continue");
    await model.reply(calls(edit("crash.txt", "unsaved one", "kept one")));
    await finish(world);
    await code.click("Accept all");
    await code.shows("kept one");
    await code.goTo(1);
    await code.press("ControlOrMeta+s");
    await until("the save", () => code.onDisk("crash.txt") === "kept one\nTWO\n");
  },

  async "with no setting, the binary inside the package runs"(world) {
    const { code, root } = world;
    world.setPath("");
    fs.rmSync(path.join(root, "pairls"));
    await code.page.reload();
    await code.sees("select.model", "local/coder");
    await code.send("Hello");
    await finish(world);
  },
};
