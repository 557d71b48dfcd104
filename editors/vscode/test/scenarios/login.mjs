import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { environment, writeConfig } from "../launch.mjs";
import { finish } from "./steps.mjs";

const pairls = (root, ...words) =>
  spawnSync(process.env.PAIRLS_BIN, words, { cwd: root, env: environment(root), encoding: "utf8" });

export const scenarios = {
  async "with no model, the panel takes a key and retries the request"(world) {
    const { code, model, root } = world;
    writeConfig(root, `providers.groq.base_url = "${model.freshUrl()}"`);
    await code.send("My first request");
    await code.sees(".failure code", "pairls login");
    await code.screenshot("no-model");
    await code.click("Set up a provider…");
    const key = code.page.locator(".quick-input-box input[type=password]");
    try {
      await code.pick("Groq");
      await key.fill("sk-wrong");
      await key.press("Enter");
      await code.page.locator(".monaco-dialog-box").waitFor();
      await code.screenshot("wrong-key");
      await code.dialog("the key was not stored", "Try Another Key");
      await key.fill(model.key);
      await key.press("Enter");
      const offer = await code.notification("Retry the Request");
      await code.defaultModel("groq/");
      await code.screenshot("logged-in");
      await offer.getByRole("button", { name: "Retry the Request" }).click();
      await code.command("notifications.clearAll");
      await finish(world);
      assert.match(model.heard, /My first request/);
      assert.equal(model.authorization, `Bearer ${model.key}`);
    } finally {
      pairls(root, "logout", "groq");
    }
  },

  async "the walkthrough offers every provider that the program knows"({ code, root }) {
    const known = pairls(root, "login").stderr.split("name the provider:")[1].match(/\w+/g);
    await code.palette("pairls: Get Started");
    const start = code.page
      .locator(".gettingStartedContainer")
      .getByRole("button", { name: "Set Up a Provider" });
    await start.click();
    const names = code.page.locator(".quick-input-list .label-description");
    await names.filter({ hasText: "anthropic" }).waitFor();
    await code.screenshot("walkthrough");
    const offered = (await names.allTextContents()).filter((name) => !name.includes(" "));
    assert.deepEqual(offered.sort(), known.sort());
    await code.press("Escape");
    await code.closeActive();
  },
};
