import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Issuer, PAGE } from "../issuer.mjs";
import { environment, writeConfig } from "../launch.mjs";
import { until } from "../until.mjs";
import { finish, hidePanel } from "./steps.mjs";

const pairls = (root, ...words) =>
  spawnSync(process.env.PAIRLS_BIN, words, { cwd: root, env: environment(root), encoding: "utf8" });

/** Lets VS Code open the sign-in page, and returns its tab. */
async function openPage(code) {
  const browser = code.page.context();
  await browser.route(
    ({ host }) => host === "issuer.test",
    (route) => route.fulfill({ body: "Sign in" }),
    { times: 1 },
  );
  const [tab] = await Promise.all([
    browser.waitForEvent("page"),
    code.dialog("issuer.test", /^Open$/),
  ]);
  await tab.waitForURL(({ host }) => host === "issuer.test");
  return tab;
}

async function continueWithChatGpt({ code }) {
  await code.palette("pairls: Set Up a Provider");
  await code.pick("Continue with ChatGPT");
  await code.dialog("It cannot see your ChatGPT conversations", "Continue");
  return openPage(code);
}

export const scenarios = {
  async "a ChatGPT plan is signed in to with a browser, and named while it pays"(world) {
    const { code, root } = world;
    const issuer = await Issuer.start();
    writeConfig(
      root,
      `model = "chatgpt/coder"
       providers.chatgpt = { base_url = "${issuer.url}/v1", issuer = "${issuer.url}" }`,
    );
    try {
      const tab = await continueWithChatGpt(world);
      const answer = issuer.answer(tab.url());
      await tab.close();
      const address = code.page.getByPlaceholder("http://127.0.0.1:…");
      await address.fill("nonsense");
      await code.page.getByText("That is not the address").first().waitFor();
      await code.screenshot("sign-in");
      await address.fill(answer);
      await address.press("Enter");
      await code.page.locator(".monaco-dialog-box").waitFor();
      await code.screenshot("signed-in");
      await code.dialog("You're using your ChatGPT plan", "Got it");
      await code.sees(".composer .plan", /Using ChatGPT plan\s*Manage usage/);

      await code.send("Hello");
      await code.sees(".outcome", "Done");
      await code.sees(".usage", /Using ChatGPT plan\s*Manage usage/);
      await code.screenshot("on-the-plan", ".part.sidebar");
      issuer.isUsedUp = true;
      await code.send("Again");
      await code.sees(".failure .primary", "Manage usage");
      await code.screenshot("usage-limit", ".part.sidebar");

      // This time the browser comes back by itself, which closes the box.
      const second = await continueWithChatGpt(world);
      await address.waitFor();
      await second.goto(issuer.answer(second.url()));
      await second.close();
      await address.waitFor({ state: "hidden" });
      await code.notified("Signed in as ada@example.com");
    } finally {
      // First, since it could not answer while this process waits for the command.
      issuer.stop();
      pairls(root, "logout", "chatgpt");
    }
  },

  async "a sign-in to an MCP server says why it failed, and can be cancelled"({ code, root }) {
    const signIn = async () => {
      await code.palette("pairls: Set Up a Provider");
      await code.page.getByPlaceholder("Whose plan").fill("MCP");
      await code.pick("Sign in to an MCP server…");
      await code.page.getByText("[mcp.NAME]").first().waitFor();
      await code.page.locator(".quick-input-box input").fill("docs");
      await code.press("Enter");
    };
    await signIn();
    await code.dialog("there is no MCP server `docs`", "Cancel");

    const program = path.join(root, "pairls");
    const real = fs.readFileSync(program, "utf8");
    const fake = (page) =>
      fs.writeFileSync(
        program,
        `#!/bin/sh\necho $$ >"$0.login"\nprintf 'Sign in at:\\n%s\\n' '${page}' >&2\nexec sleep 100\n`,
      );
    const ended = () =>
      until("the command to end", () => {
        try {
          return !process.kill(Number(fs.readFileSync(`${program}.login`, "utf8")), 0);
        } catch (error) {
          return error.code === "ESRCH";
        }
      });
    try {
      fake(`file://${root}/page.html`);
      await signIn();
      await code.notified("not a web address");
      await ended();

      const query = "?state=a%2Bb%26c%3D+d%2520&redirect_uri=http%3A%2F%2F127.0.0.1%2F";
      fake(PAGE + query);
      await signIn();
      const tab = await openPage(code);
      assert.equal(tab.url(), PAGE + query);
      await tab.close();
      const progress = await code.notification("Signing in to mcp/docs");
      const cancel = progress.getByRole("button", { name: "Cancel" });
      // VS Code shows the progress of the failed sign-in for a moment after its end.
      await until("one sign-in to be left", async () => (await cancel.count()) === 1);
      await cancel.click();
      await ended();
      await code.page.getByPlaceholder("http://127.0.0.1:…").waitFor({ state: "hidden" });
    } finally {
      fs.writeFileSync(program, real);
    }
  },

  async "with no model, the panel takes a key and retries the request"(world) {
    const { code, model, root } = world;
    writeConfig(root, `providers.groq.base_url = "${model.freshUrl()}"`);
    await code.newConversation();
    await code.sees(".welcome .setup", "No model is set up");
    await code.screenshot("welcome-no-model", ".part.sidebar");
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
      await code.sees(".outcome", "A provider is set up now");
      assert.equal(await code.panel.locator(".failure").count(), 0);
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

  async "a refused key offers the login, but only while that is the latest failure"(world) {
    const { code, model } = world;
    const offer = code.panel.getByRole("button", { name: "Set up a provider…" });
    await code.send("Hello");
    await model.refuse(401, "Incorrect API key");
    await offer.waitFor();
    await hidePanel(code);
    await code.command("pairls.ui.ask");
    await offer.waitFor();
    await code.command("notifications.clearAll");
    await code.looks("bad key");
    await code.click("Continue");
    await finish(world);
    await code.sees(".ending", "Incorrect API key");
    assert.equal(await offer.count(), 0);
    assert.equal(await code.panel.locator(".failure").count(), 0);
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
