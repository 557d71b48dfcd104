// Installs the .vsix into a scratch code-server, and opens that in Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { chromium, selectors } from "playwright-core";
import { PATIENCE, until } from "./until.mjs";

const QUIET = {
  "chat.disableAIFeatures": true,
  "diffEditor.useInlineViewWhenSpaceIsLimited": false,
  "editor.autoIndent": "none",
  "editor.minimap.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  "editor.suggestOnTriggerCharacters": false,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "files.autoSave": "off",
  "git.enabled": false,
  "json.schemaDownload.enable": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "always",
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "window.autoDetectColorScheme": true,
  "workbench.editor.enablePreview": false,
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export function write(file, content) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
}

/** In one step, since a server that met an empty file would look for local models. */
export function writeConfig(root, text) {
  // Off unless a scenario asks, or results would depend on the language servers installed.
  const analysis = /^\s*analysis =/m.test(text) ? "" : "analysis = false\n";
  const file = path.join(root, "config/pairls/config.toml");
  write(`${file}.new`, `discover = []\nmap = false\n${analysis}${text}`);
  fs.renameSync(`${file}.new`, file);
}

/** Nothing of the user's: their keys or settings would reach the server. */
export function environment(root) {
  return {
    PATH: `${path.dirname(process.env.CODE_SERVER)}:/usr/bin:/bin`,
    HOME: path.join(root, "home"),
    XDG_CONFIG_HOME: path.join(root, "config"),
    XDG_DATA_HOME: path.join(root, "share"),
    XDG_CACHE_HOME: path.join(root, "cache"),
    EXTENSIONS_GALLERY: "{}",
  };
}

/** Finds an editor's lines by the text that decorations add, which is not in the DOM. */
function drawnTextEngine() {
  const drawn = (line) =>
    [...line.querySelectorAll("span[class*=ced-]")]
      .map((span) => getComputedStyle(span, "::after").content)
      .filter((content) => content.startsWith('"'))
      .map((content) => content.slice(1, -1).replace(/\\(.)/g, "$1").replaceAll("\u00a0", " "))
      .join("");
  const queryAll = (root, selector) => {
    const pattern = new RegExp(JSON.parse(selector), "s");
    return [...root.querySelectorAll(".view-line")].filter((line) => pattern.test(drawn(line)));
  };
  return { queryAll, query: (root, selector) => queryAll(root, selector)[0] };
}

/** `defer` is given what has to be ended afterwards. */
export async function launch({ root, folder, settings, keybindings, defer }) {
  const data = path.join(root, "data");
  write(path.join(data, "User/settings.json"), { ...QUIET, ...settings });
  write(path.join(data, "User/keybindings.json"), keybindings);

  // The package's launcher splits arguments on spaces and takes any node from PATH.
  const bin = path.dirname(process.env.CODE_SERVER);
  const node = path.join(bin, "node");
  const common = [
    path.join(bin, "../share/code-server/out/node/entry.js"),
    ...["--user-data-dir", data, "--extensions-dir", path.join(data, "extensions")],
    ...["--disable-telemetry", "--disable-update-check"],
  ];
  const env = environment(root);
  fs.mkdirSync(env.HOME);
  execFileSync(node, [...common, "--install-extension", process.env.PAIRLS_VSIX], { env });

  const options = "--bind-addr 127.0.0.1:0 --auth none --disable-proxy";
  const server = spawn(node, [...common, ...options.split(" ")], { env, detached: true });
  const exited = once(server, "exit");
  // Its own process group holds the extension host and pairls too.
  const kill = () => {
    if (server.exitCode === null && !server.killed) process.kill(-server.pid, "SIGKILL");
  };
  process.once("exit", kill);
  for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));
  defer(() => {
    process.off("exit", kill);
    kill();
    return exited;
  });
  let log = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (part) => (log += part));
  const [, url] = await until("code-server to listen", () => {
    if (server.exitCode !== null) throw new Error(`code-server ended:\n${log}`);
    return log.match(/listening on (http:\/\/127\.0\.0\.1:\d+)/);
  });

  await selectors.register("drawn", drawnTextEngine);
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    // False makes Playwright pass --no-sandbox, without which Chromium refuses to run as root.
    chromiumSandbox: process.getuid?.() !== 0,
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-gpu",
      "--disable-quic",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
  defer(() => browser.close());
  const page = await browser.newPage({
    viewport: { width: 1200, height: 820 },
    colorScheme: "dark",
    // Spinners would keep a machine with no GPU busy.
    reducedMotion: "reduce",
  });
  page.setDefaultTimeout(PATIENCE);
  await page.goto(`${url}/?folder=${encodeURIComponent(folder)}`);
  return page;
}
