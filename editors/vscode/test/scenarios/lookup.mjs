import assert from "node:assert/strict";
import path from "node:path";
import { write } from "../launch.mjs";
import { calls } from "../model.mjs";
import { until } from "../until.mjs";
import { finish } from "./steps.mjs";

const FILES = {
  "tsconfig.json": "{}",
  "prices.ts":
    "\n/** Adds the tax. */\nexport function gross(net: number) {\n  return net * 1.2;\n}\n",
  // The emoji put the name at different columns in each encoding.
  "cart.ts": `import { gross } from "./prices";\nexport const due = ["🛒🛒🛒🛒🛒🛒", gross(5)];\n`,
  "wrong.ts": "\nexport const count: number = 'many';\n",
};

export const scenarios = {
  async "lookups and diagnostics come from TypeScript's server, for files that are not open"(
    world,
  ) {
    const { code, model } = world;
    for (const [name, text] of Object.entries(FILES))
      write(path.join(code.folder, "web", name), text);
    await code.open("mine.txt", "I am working here.\n");
    // Earlier scenarios leave tabs, and which ones depends on timing.
    const tabs = async () => (await code.page.locator(".tab").allTextContents()).join();
    const ownTabs = await tabs();
    await code.send("Look it up");
    let stream = await model.stream();
    async function ask(...call) {
      stream.send(calls(call));
      stream.end();
      stream = await model.stream();
      return model.request.messages.findLast(({ role }) => role === "tool").content;
    }
    async function answers(pattern, ...call) {
      const result = await ask(...call);
      assert.match(result, pattern);
      assert.match(result, /describes the user's buffers/);
    }
    const at = { symbol: "gross", file_path: "web/cart.ts", line: 2 };
    await ask("lookup", { kind: "hover", ...at });
    // On a loaded machine, TypeScript's server can take longer to start than a lookup may.
    const fault = /wrong\.ts:2.*error: Type 'string' is not assignable.*\(ts\)/s;
    let spelling = "web/wrong.ts";
    await until("the diagnostics of a closed file", async () => {
      // The same call again would stop the run as a loop.
      spelling = `./${spelling}`;
      return fault.test(await ask("diagnostics", { file_path: spelling }));
    });
    await answers(/web\/prices\.ts:3/, "lookup", { kind: "definition", ...at });
    await answers(/Adds the tax/, "lookup", { kind: "hover", ...at });
    await answers(/web\/cart\.ts:2/, "lookup", { kind: "references", ...at });
    await answers(/prices\.ts:3.*function gross/s, "lookup", { kind: "symbols", symbol: "gros" });
    await until("only the user's own tabs to be left", async () => (await tabs()) === ownTabs);
    await code.page.locator(".tab.active", { hasText: "mine.txt" }).waitFor();
    assert.ok(await code.promptHasFocus());

    await code.open("wrong.ts", FILES["wrong.ts"].trimStart());
    await code.editor.locator(".squiggly-error").waitFor();
    await answers(/^wrong\.ts:1.*error: Type 'string'/ms, "diagnostics", {});
    await code.closeActive();
    stream.send(calls(["find_files", { pattern: "*.none" }]));
    stream.end();
    await finish(world);
  },
};
