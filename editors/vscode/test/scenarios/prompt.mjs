import assert from "node:assert/strict";
import path from "node:path";
import { write } from "../launch.mjs";
import { finish } from "./steps.mjs";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

function give(code, how, name, type = "image/png") {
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
  },
};
