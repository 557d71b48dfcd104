// The packaged extension in real VS Code. The scenarios share one window, since starting it is slow.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";
import { launch, write, writeConfig } from "./launch.mjs";
import { Model } from "./model.mjs";
import * as control from "./scenarios/control.mjs";
import * as diffs from "./scenarios/diffs.mjs";
import * as history from "./scenarios/history.mjs";
import * as jobs from "./scenarios/jobs.mjs";
import * as lifecycle from "./scenarios/lifecycle.mjs";
import * as login from "./scenarios/login.mjs";
import * as lookup from "./scenarios/lookup.mjs";
import * as panel from "./scenarios/panel.mjs";
import * as problems from "./scenarios/problems.mjs";
import * as prompt from "./scenarios/prompt.mjs";
import * as refine from "./scenarios/refine.mjs";
import * as review from "./scenarios/review.mjs";
import * as tracking from "./scenarios/tracking.mjs";
import * as workflows from "./scenarios/workflows.mjs";
import { keybindings, Workbench } from "./workbench.mjs";

const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pairls-vscode-")));
const deferred = [() => fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 })];
const defer = (action) => deferred.unshift(action);
const world = { root, model: new Model() };

before(async () => {
  await world.model.start();
  defer(() => world.model.stop());
  world.configure = (extra = "") =>
    writeConfig(
      root,
      `model = "local/coder"
       providers.local.base_url = "${world.model.freshUrl()}"
       providers.local.context_window = 1000000
       commands.unasked = "allowed"
       ${extra}`,
    );
  world.configure();
  world.setPath = (program) =>
    write(path.join(root, "data/Machine/settings.json"), { "pairls.path": program });
  world.setPath(path.join(root, "pairls"));

  const folder = path.join(root, "shop");
  write(path.join(folder, ".vscode/settings.json"), {});
  const settings = { "[python]": { "files.trimTrailingWhitespace": true } };
  world.code = new Workbench(await launch({ root, folder, settings, keybindings, defer }), folder);
});

after(async () => {
  for (const action of deferred) await action();
});

function scenario(name, run) {
  test(name, async () => {
    world.configure();
    try {
      await run(world);
    } catch (error) {
      await world.code.screenshot(`failed ${name}`);
      // A dialog or a picker would fail the next scenarios too.
      await world.code.press("Escape");
      throw error;
    }
  });
}

scenario("first, nothing starts until the workspace is trusted", lifecycle.untrusted);
let started = false;
scenario("first, a missing binary says what to do", async () => {
  await lifecycle.missingBinary(world);
  started = true;
});
for (const [name, run] of Object.entries({
  ...jobs.opening,
  ...review.scenarios,
  ...diffs.scenarios,
  ...refine.scenarios,
  ...tracking.scenarios,
  ...panel.scenarios,
  ...prompt.scenarios,
  ...control.scenarios,
  ...workflows.scenarios,
  ...lookup.scenarios,
  ...problems.scenarios,
  ...history.scenarios,
  ...jobs.scenarios,
  ...login.scenarios,
  ...lifecycle.scenarios,
})) {
  scenario(name, async () => {
    // Otherwise each scenario would wait out its patience.
    assert.ok(started, "the extension did not start");
    await world.code.rejectEverything();
    await world.code.newConversation();
    await world.code.command("notifications.clearAll");
    await run(world);
  });
}
