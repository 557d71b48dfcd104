import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { write } from "../launch.mjs";
import { text } from "../model.mjs";
import { until } from "../until.mjs";
import { finish, give, PNG } from "./steps.mjs";

export const scenarios = {
  async "the prompt box completes a slash command and a mention"(world) {
    const { code, model, root } = world;
    write(path.join(root, "config/pairls/prompts/proofread.md"), "Find typos in $ARGUMENTS");
    write(path.join(code.folder, "manual/intro.txt"), "Welcome.\n");
    write(path.join(code.folder, "manual/outro.txt"), "Farewel, reader.\n");
    await code.prompt.pressSequentially("/proo");
    await code.panel.getByRole("option", { name: "/proofread" }).click();
    await code.prompt.pressSequentially("@manu");
    await code.sees(".completions [aria-selected=true]", /^@manual\/folder/);
    await code.press("Tab");
    await code.sees(".completions li", "@manual/outro.txt");
    await code.screenshot("completions", ".part.sidebar");
    const rows = await code.panel.locator(".completions .name").allTextContents();
    for (let at = rows.indexOf("@manual/outro.txt"); at > 0; at--) await code.press("ArrowDown");
    await code.press("Enter");
    assert.equal(await code.prompt.inputValue(), "/proofread @manual/outro.txt ");
    await code.press("Enter");
    await finish(world);
    assert.match(model.heard, /Find typos in/);
    assert.match(model.heard, /Farewel, reader/);
    await code.sees(".user", "/proofread @manual/outro.txt");
  },

  async "pasted and dropped images go with the prompt, unless they are removed"(world) {
    const { code, model } = world;
    await give(code, "paste", "pasted.png");
    await give(code, "drop", "dropped.png");
    await give(code, "drop", "unwanted.png");
    await give(code, "drop", "paper.pdf", "application/pdf");
    await code.notified("paper.pdf is not a PNG");
    await code.click("Remove unwanted.png");
    await code.panel.locator(".chip", { hasText: "unwanted" }).waitFor({ state: "detached" });
    await code.screenshot("images", ".part.sidebar");
    await code.send("What are these?");
    await finish(world);
    assert.equal(model.heard.split(`data:image/png;base64,${PNG}`).length - 1, 2);
    assert.equal(await code.panel.locator(".chip").count(), 0);
    await until("both images in the message", () =>
      code.panel
        .locator(".user img")
        .evaluateAll((all) => all.filter((image) => image.naturalWidth === 1).length === 2),
    );
  },

  async "the attach button adds a file of the workspace, or an image"(world) {
    const { code, model } = world;
    write(path.join(code.folder, "attached/recipe.txt"), "Two eggs.\n");
    fs.writeFileSync(path.join(code.folder, "attached/sketch.png"), Buffer.from(PNG, "base64"));
    // The dialog for files starts beside the active one.
    await code.open("attached/menu.txt", "Lunch\n");
    const box = code.page.locator(".quick-input-box input");
    await code.prompt.fill("Cook");
    await code.click("Attach a file or an image");
    await box.fill("recipe");
    await code.pick("attached/recipe.txt");
    await until("the mention", async () => {
      return (await code.prompt.inputValue()) === "Cook @attached/recipe.txt ";
    });
    await code.click("Attach a file or an image");
    await code.pick("Image…");
    await code.page.locator(".quick-input-title", { hasText: "Attach an image" }).waitFor();
    await code.pick("sketch.png");
    await code.sees(".chip:has(img)", "sketch.png");
    await code.screenshot("attached", ".part.sidebar");
    await code.prompt.press("Enter");
    await finish(world);
    assert.match(model.heard, /Two eggs/);
    assert.ok(model.heard.includes(PNG));
  },

  async "the panel carries out /help, /compact and /clear, unless a prompt file has the name"(
    world,
  ) {
    const { code, model, root } = world;
    await code.send("/help");
    await code.sees(".help", /\/clear.*\/compact.*Shift\+Enter/s);
    await code.screenshot("help", ".part.sidebar");
    for (const topic of ["Figs", "Dates", "Limes"]) {
      await code.send(`${topic}?`);
      await finish(world, `${topic} are sweet. ${"Very sweet. ".repeat(40)}`);
    }
    assert.doesNotMatch(model.heard, /\/help/);
    await code.send("/compact");
    await code.sees(".user", "Compact the conversation");
    await until("the compaction", async () => {
      if (model.isAsked) await model.reply(text("We spoke of fruit."));
      return code.panel.locator(".outcome", { hasText: "Done" }).isVisible();
    });
    await code.send("/clear");
    await code.sees(".welcome");

    const file = path.join(root, "config/pairls/prompts/help.md");
    write(file, "Lend me a hand");
    try {
      await code.send("/help");
      await finish(world);
      assert.match(model.heard, /Lend me a hand/);
    } finally {
      fs.rmSync(file);
    }
  },
};
