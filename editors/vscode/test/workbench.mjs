// What a user does and sees in VS Code.

import fs from "node:fs";
import path from "node:path";
import { write } from "./launch.mjs";
import { until } from "./until.mjs";

/** The command palette filters as it is typed into, which is slow and racy; a key is neither. */
const KEYS = {
  "pairls.ui.newConversation": "1",
  "workbench.action.focusActiveEditorGroup": "2",
  "notifications.clearAll": "3",
  "workbench.view.explorer": "4",
  "workbench.action.closePanel": "5",
  "editor.action.showHover": "6",
  "pairls.ui.history": "7",
  "workbench.action.closeActiveEditor": "8",
  "pairls.ui.ask": "9",
  "pairls.ui.rejectAll": "0",
  "workbench.action.compareEditor.focusSecondarySide": "o",
};
export const keybindings = Object.entries(KEYS).map(([command, key]) => ({
  command,
  key: `ctrl+alt+${key}`,
}));

export class Workbench {
  constructor(page, folder) {
    this.page = page;
    this.folder = folder;
    // A walkthrough has a webview too.
    this.frame = page.locator('iframe.webview.ready[src*="extensionId=pairls.pairls"]');
    this.panel = this.frame.contentFrame().frameLocator("#active-frame");
    this.prompt = this.panel.getByRole("textbox", { name: "Message" });
    this.editor = page.locator(".editor-instance");
  }

  press(key) {
    return this.page.keyboard.press(key);
  }

  command(name) {
    return this.press(`Control+Alt+${KEYS[name]}`);
  }

  /** Waits for a part of the panel with this text. */
  sees(selector, hasText) {
    return this.panel.locator(selector, { hasText }).first().waitFor();
  }

  click(name) {
    return this.panel.getByRole("button", { name, exact: true }).click();
  }

  defaultModel(hasText) {
    return this.panel
      .locator(".model option:first-child", { hasText })
      .waitFor({ state: "attached" });
  }

  async send(text) {
    await this.prompt.fill(text);
    await this.prompt.press("Enter");
  }

  promptHasFocus() {
    return this.prompt.evaluate((it) => document.hasFocus() && it.matches(":focus"));
  }

  async newConversation() {
    await this.command("notifications.clearAll");
    // The welcome may be showing already. The focus comes last, and would close an open picker.
    await this.page.evaluate(() => document.activeElement.blur());
    await this.command("pairls.ui.newConversation");
    await this.sees(".welcome", "What shall we work on?");
    await until("the prompt box to have the focus", () => this.promptHasFocus());
    await this.mode("agent");
  }

  /** A decision moves on to any hunk in the window, so none may be left from another scenario. */
  async rejectEverything() {
    const pending = this.page.locator(".statusbar-item", { hasText: /pairls: \d+ hunk/ });
    const left = async () => (await pending.allTextContents()).join();
    for (let before; (before = await left());) {
      await this.command("pairls.ui.rejectAll");
      await until("fewer hunks", async () => (await left()) !== before);
    }
  }

  /** The notifications with this text. A toast may go unseen, so they come from the list. */
  async notification(hasText) {
    const center = this.page.locator(".notifications-center");
    const rows = center.locator(".monaco-list-row", { hasText });
    await until(`the notification "${hasText}"`, async () => {
      // A click on the bell does not always leave the list open.
      if (!(await center.isVisible())) await this.page.locator("#status\\.notifications").click();
      return rows.first().isVisible();
    });
    return rows;
  }

  async notified(hasText) {
    await this.notification(hasText);
    await this.command("notifications.clearAll");
  }

  async open(name, text) {
    write(path.join(this.folder, name), text);
    await this.visit(name, text.split("\n")[0]);
  }

  /** Opens a file that is already there. */
  async visit(name, firstLine) {
    const file = path.join(this.folder, name);
    await this.page.locator(".command-center-center").click();
    await this.page.locator(".quick-input-box input").fill(file);
    await this.pick(path.basename(name));
    await this.page.locator(".tab.active", { hasText: path.basename(name) }).waitFor();
    await this.shows(firstLine);
  }

  onDisk(name) {
    const file = path.join(this.folder, name);
    return fs.existsSync(file) ? fs.readFileSync(file, "utf8") : undefined;
  }

  /** The buffer's visible lines, without the new text that is drawn in them. */
  text() {
    return this.editor.locator(".view-line").evaluateAll((lines) =>
      lines
        .sort((a, b) => a.offsetTop - b.offsetTop)
        .map((line) => line.textContent.replaceAll("\u00a0", " "))
        .join("\n"),
    );
  }

  shows(part) {
    return until(`the editor to show ${part}`, async () => (await this.text()).includes(part));
  }

  /** Puts the cursor at the start of a line, counted from 1. */
  async goTo(line) {
    await this.command("workbench.action.focusActiveEditorGroup");
    await this.editor.locator(".monaco-editor.focused").waitFor();
    await this.press("ControlOrMeta+Home");
    for (let at = 1; at < line; at++) await this.press("ArrowDown");
  }

  cursorAt(line) {
    return this.page.locator("#status\\.editor\\.selection", { hasText: `Ln ${line},` }).waitFor();
  }

  lens(hasText) {
    return this.editor.locator(".codelens-decoration a:visible", { hasText });
  }

  /** The editor keeps its widgets in no particular order. */
  async topmost(locator) {
    const tops = await locator.evaluateAll((all) =>
      all.map((it) => it.getBoundingClientRect().top),
    );
    return locator.nth(tops.indexOf(Math.min(...tops)));
  }

  /** Waits until this many hunks in the editor have their buttons. */
  hunks(number) {
    const rows = this.lens(/Reject|Keep mine/);
    return until(`${number} hunks`, async () => (await rows.count()) === number);
  }

  /** The lines in which this text is drawn, which is new text or an error. */
  newText(text) {
    const pattern = text.source ?? text.replace(/[^\w\s]/g, (it) => (it < "~" ? `\\${it}` : it));
    return this.editor.locator(`drawn=${JSON.stringify(pattern)}`);
  }

  /** A line of a diff's new side. */
  green(hasText) {
    return this.editor.locator(".editor.modified .view-lines > .view-line:visible", { hasText });
  }

  /** A removed line of an inline diff. */
  red(hasText) {
    return this.editor.locator(".editor.modified .line-delete .view-line:visible", { hasText });
  }

  activeTab(hasText) {
    return this.page.locator(".tab.active", { hasText }).waitFor();
  }

  status(hasText) {
    return this.page.locator('.statusbar-item[id*="pairls.review"]', { hasText });
  }

  titleButton(name) {
    return this.page.locator(`.editor-actions [aria-label^="${name}"]`);
  }

  pick(hasText) {
    return this.page.locator(".quick-input-list .monaco-list-row", { hasText }).first().click();
  }

  /** Runs a command by its title, which also shows that the palette offers it. */
  async palette(title) {
    await this.page.locator(".command-center-center").click();
    await this.page.locator(".quick-input-box input").fill(`>${title}`);
    await this.pick(title);
  }

  async dialog(hasText, name) {
    const dialog = this.page.locator(".monaco-dialog-box", { hasText });
    await dialog.getByRole("button", { name }).click();
    await dialog.waitFor({ state: "detached" });
  }

  /** Closes the file that a command has opened. */
  async closeActive() {
    const tabs = this.page.locator(".tabs-container .tab");
    const before = await tabs.count();
    await this.command("workbench.action.closeActiveEditor");
    await until("the tab to close", async () => (await tabs.count()) < before);
  }

  /** Screenshots of the panel, dark, light and narrow. */
  async looks(name) {
    await this.screenshot(`${name} dark`, ".part.sidebar");
    await this.theme("light");
    await this.screenshot(`${name} light`, ".part.sidebar");
    await this.theme("dark");
    await this.sidebarWidth(220);
    await this.screenshot(`${name} narrow`, ".part.sidebar");
    const spills = await this.panel
      .locator("body")
      .evaluate((it) => it.scrollWidth > it.clientWidth);
    await this.sidebarWidth(400);
    if (spills) throw new Error(`${name} is wider than a narrow panel`);
  }

  mode(name) {
    return this.panel.getByLabel("Mode", { exact: true }).selectOption(name);
  }

  async codeAction(hasText) {
    await this.press("ControlOrMeta+.");
    const row = this.page.locator(".action-widget .monaco-list-row", { hasText });
    await row.waitFor();
    // A cover takes the clicks until the mouse has moved.
    const { x, y, height } = await row.boundingBox();
    await this.page.mouse.move(x + 40, y + height / 2, { steps: 3 });
    await row.click();
  }

  async sidebarWidth(width) {
    const box = await this.page.locator(".part.sidebar").boundingBox();
    const { mouse } = this.page;
    await mouse.move(box.x + box.width, 400);
    await mouse.down();
    await mouse.move(box.x + width, 400);
    await mouse.up();
    await mouse.move(20, 600);
    const body = this.panel.locator("body");
    await until(
      "the panel's width",
      async () => Math.abs((await body.boundingBox()).width - width) < 5,
    );
  }

  async theme(colorScheme) {
    await this.page.emulateMedia({ colorScheme });
    await this.sees(`body.vscode-${colorScheme}`);
  }

  async screenshot(name, selector = "body") {
    const file = path.join(process.env.SCREENSHOTS, `${name.replace(/\W+/g, "-")}.png`);
    await this.page.locator(selector).screenshot({ path: file });
  }
}
