import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { write } from "../launch.mjs";
import { calls } from "../model.mjs";
import { until } from "../until.mjs";
import { edit, finish } from "./steps.mjs";

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
const NODE = quote(process.execPath);
const VITE = quote(path.join(import.meta.dirname, "../../node_modules/vite/bin/vite.js"));

const rowOf = (code, hasText) => code.panel.locator(".jobs li", { hasText });
const press = (row, name) => row.getByRole("button", { name }).click();

/** The tab that an action opens in the browser. */
async function opened(code, action) {
  const context = code.page.context();
  // code-server rewrites a local URL to a path of its proxy. Desktop VS Code opens it as it is.
  const proxied = /\/proxy\/(\d+)\/$/;
  await context.route(proxied, (route) => {
    const [, port] = proxied.exec(route.request().url());
    return route.fulfill({ status: 302, headers: { location: `http://127.0.0.1:${port}/` } });
  });
  try {
    const [tab] = await Promise.all([context.waitForEvent("page"), action()]);
    await tab.waitForURL((url) => url.protocol === "http:" && url.pathname === "/");
    return tab;
  } finally {
    await context.unroute(proxied);
  }
}

/** A whole run, in which the model makes these edits and starts a job. */
async function serve(world, command, ...edits) {
  await world.code.send("Let me try it");
  await world.model.reply(calls(...edits, ["bash_run", { command, background: true }]));
  await world.code.click("Run once");
  await finish(world);
}

async function start(code, command) {
  await code.palette("pairls: Start a Job");
  await code.page.getByPlaceholder("npm run dev").fill(command);
  await code.press("Enter");
}

export const scenarios = {
  async "a Vite job shows the proposal in the browser, and a reject takes it back"(world) {
    const { code } = world;
    const page = '<h1></h1><input><script type="module" src="/main.js"></script>\n';
    const main =
      'document.querySelector("h1").textContent = "Old shop";\nimport.meta.hot.accept();\n';
    write(path.join(code.folder, "site/index.html"), page);
    write(path.join(code.folder, "site/package.json"), { type: "module" });
    write(
      path.join(code.folder, "site/dev"),
      `cd site && exec ${NODE} ${VITE} --clearScreen false\n`,
    );
    await code.open("site/main.js", main);
    await serve(world, "sh site/dev", edit("site/main.js", "Old shop", "New shop"));

    const row = rowOf(code, "sh site/dev");
    const tab = await opened(code, () => press(row, /^Open/));
    await tab.getByRole("heading", { name: "New shop" }).waitFor();
    assert.equal(code.onDisk("site/main.js"), main);
    // A reload would empty it.
    await tab.getByRole("textbox").fill("still here");
    await code.page.bringToFront();
    await code.hunks(1);
    await code.screenshot("job vite");

    await code.click("Reject all");
    await tab.getByRole("heading", { name: "Old shop" }).waitFor();
    assert.equal(await tab.getByRole("textbox").inputValue(), "still here");
    await tab.close();

    await press(row, /^Log/);
    await code.shows("hmr update");
    await code.closeActive();
    await press(row, /^Stop/);
    await code.sees(".jobs li", "Stopped");
    assert.equal(await row.getByRole("button").count(), 1);
    assert.equal(await code.panel.locator(".changes li").count(), 0);
    assert.equal(code.onDisk("site/main.js"), main);
    const files = fs.readdirSync(path.join(code.folder, "site")).sort();
    assert.deepEqual(files, ["dev", "index.html", "main.js", "package.json"]);
  },

  async "a job says that it cannot read .env, and restarts with it"(world) {
    const { code } = world;
    const file = path.join(code.folder, ".env");
    write(file, "GREETING=good-morning\n");
    write(
      path.join(code.folder, "greet.cjs"),
      `try { process.loadEnvFile(); } catch {}
       for (const port of [4001, 4002])
         require("http")
           .createServer((_, reply) => reply.end(port + " " + (process.env.GREETING ?? "unset")))
           .listen(port, "127.0.0.1");`,
    );
    try {
      await serve(world, `${NODE} greet.cjs`);
      const row = code.panel.locator(".jobs .running");
      const read = async (index, text) => {
        const buttons = row.getByRole("button", { name: /^Open/ });
        await until("both ports", async () => (await buttons.count()) === 2);
        const tab = await opened(code, () => buttons.nth(index).click());
        await tab.getByText(text).waitFor();
        await tab.close();
      };
      await code.sees(".jobs li", "It cannot read .env.");
      await read(1, "4002 unset");
      await code.looks("job hidden");

      await code.click("Restart with .env");
      await code.sees(".jobs .ended", "Stopped");
      await read(0, "4001 good-morning");
      assert.equal(await rowOf(code, "cannot read").count(), 0);

      const tab = await opened(code, async () => {
        await code.palette("pairls: Open a Job in the Browser");
        await code.page.getByPlaceholder("Which job?").waitFor();
        await code.pick("greet.cjs");
      });
      await tab.getByText("4001 good-morning").waitFor();
      await tab.close();
      await code.palette("pairls: Stop a Job");
      await row.waitFor({ state: "detached" });
    } finally {
      fs.rmSync(file);
    }
  },
};

/** These need a server that has no conversation yet. */
export const opening = {
  async "the palette starts a job before any request, and picks among jobs"(world) {
    const { code } = world;
    const marked = "echo '<b>$(check)</b>'; sleep 600";
    await start(code, marked);
    await code.sees(".jobs .running", marked);
    await start(code, "echo broken; exit 3");
    await code.sees(".jobs .ended", "Exit code 3");
    await code.click("Start a job");
    await code.page.getByPlaceholder("npm run dev").fill("sleep 601");
    await code.press("Enter");
    await code.sees(".jobs .running", "sleep 601");
    await code.looks("jobs");

    await code.palette("pairls: Show a Job's Log");
    await code.page.getByPlaceholder("Which job?").waitFor();
    await code.pick("Exit code 3");
    await code.shows("broken");
    await code.closeActive();
    await code.palette("pairls: Stop a Job");
    await code.page.getByPlaceholder("Which job?").waitFor();
    await code.pick(marked);
    await code.sees(".jobs .ended", marked);

    await code.newConversation();
    await code.sees(".others", "other conversation");
    assert.equal(await rowOf(code).count(), 0);
    // From an empty panel, a job joins the latest conversation.
    await start(code, "true");
    await code.sees(".jobs .ended", "Exit code 0");
    await press(rowOf(code, "sleep 601"), /^Stop/);
    await code.sees(".jobs .ended", "sleep 601");
  },
};
