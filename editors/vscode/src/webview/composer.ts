// The prompt box, with its pickers, Send and Stop.

import type { PanelState } from "../messages";
import type { ModeInfo } from "../protocol";
import { isActive } from "../summary";
import { button, drawer, h, icon, iconButton } from "./dom";
import { command, keep, kept, post } from "./host";

export class Composer {
  private withContext = true;
  private readonly input = h("textarea", { rows: "2", "aria-label": "Message" });
  private readonly context = button({ class: "context" }, () => this.toggleContext());
  private readonly mode = h("select", { class: "mode", "aria-label": "Mode" });
  private readonly model = h("select", { class: "model", "aria-label": "Model" });
  private readonly stop = iconButton("debug-stop", "Stop", command("stop"));
  private readonly send = iconButton("send", "Send", () => this.submit());
  readonly element = h(
    "div",
    { class: "composer" },
    this.context,
    this.input,
    h(
      "div",
      { class: "row" },
      this.mode,
      this.model,
      h("span", { class: "line" }),
      this.stop,
      this.send,
    ),
  );

  private readonly drawContext = drawer(this.context, (label: string | undefined) =>
    label ? [icon("file"), h("span", { class: "line" }, label)] : [],
  );
  private readonly drawModes = drawer(this.mode, (modes: ModeInfo[]) =>
    modes.map(({ name, description }) => option(name, name, description, kept().mode)),
  );
  // The default goes as no model at all, so that the user's settings keep deciding it.
  private readonly drawModels = drawer(this.model, (models: string[]) =>
    models.map((name, index) => option(index === 0 ? "" : name, name, name, kept().model)),
  );

  constructor() {
    this.stop.hidden = true;
    this.context.title = "Whether the active file and selection go with the message";
    this.context.ariaPressed = "true";
    this.setText(kept().draft ?? "");
    this.input.addEventListener("input", () => this.typed());
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.submit();
    });
    this.mode.addEventListener("change", () => keep({ mode: this.mode.value }));
    this.model.addEventListener("change", () => keep({ model: this.model.value }));
  }

  draw({ summary, modes, models, context }: PanelState): void {
    const active = summary !== undefined && isActive(summary);
    this.drawContext(active ? undefined : context);
    this.drawModes(modes);
    this.drawModels(models);
    this.mode.disabled = this.model.disabled = active;
    this.stop.hidden = !active;
    this.input.placeholder = active
      ? "Steer the run…"
      : summary
        ? "Follow up…"
        : "Ask, or describe a change…";
  }

  focus(): void {
    this.input.focus();
  }

  /** Gives back a message that the server refused. */
  restore(text: string): void {
    this.setText([text, this.input.value].filter(Boolean).join("\n"));
  }

  private submit(): void {
    const text = this.input.value.trim();
    if (!text) return;
    const [mode, model] = [this.mode.value || undefined, this.model.value || undefined];
    post({ type: "send", prompt: { text, mode, model, withContext: this.withContext } });
    this.setText("");
    this.focus();
  }

  private toggleContext(): void {
    this.withContext = !this.withContext;
    this.context.ariaPressed = String(this.withContext);
  }

  private setText(text: string): void {
    this.input.value = text;
    this.typed();
  }

  private typed(): void {
    this.send.disabled = !this.input.value.trim();
    keep({ draft: this.input.value });
  }
}

function option(value: string, text: string, title: string, chosen: string | undefined): Node {
  const element = h("option", { value, title }, text);
  element.defaultSelected = value === chosen;
  return element;
}
