// The prompt box, with its chips, its pickers, Send and Stop.

import { isOnPlan } from "../chatgpt";
import type { Draft, PanelState } from "../messages";
import type { ModeInfo } from "../protocol";
import { isActive } from "../summary";
import { Completions } from "./completions";
import { button, drawer, h, icon, iconButton } from "./dom";
import { ShownDraft } from "./draft";
import { command, post } from "./host";
import { chips, takeImages } from "./images";
import { usingPlan } from "./usage";

export class Composer {
  readonly draft = new ShownDraft();
  private state: PanelState | undefined;
  private wantsOptions = false;
  private readonly input = h("textarea", { rows: "1", "aria-label": "Message" });
  readonly completions = new Completions(this.input);
  private readonly images = h("div", { class: "images" });
  private readonly options = h("input", {
    type: "text",
    class: "options",
    "aria-label": "The mode's options",
    placeholder: "Options, such as n=6",
  });
  private readonly optionsToggle = iconButton("settings", "Set the mode's options", () => {
    this.wantsOptions = !this.wantsOptions;
    this.redraw();
    this.options.focus();
  });
  private readonly context = button(
    { class: "context", title: "Whether the active file and selection go with the message" },
    () => this.change({ withContext: !this.draft.value.withContext }),
  );
  private readonly mode = h("select", { class: "mode", "aria-label": "Mode" });
  private readonly model = h("select", { class: "model", "aria-label": "Model" });
  private readonly plan = h("div", { class: "plan" });
  private readonly stop = iconButton("debug-stop", "Stop", command("stop"));
  private readonly send = iconButton("arrow-up", "Send", () => this.submit());
  readonly element = h(
    "div",
    { class: "composer" },
    this.completions.element,
    h("div", { class: "chips" }, this.context, this.images),
    this.input,
    this.options,
    h(
      "div",
      { class: "row" },
      iconButton("attach", "Attach a file or an image", () => post({ type: "pickAttachment" })),
      this.mode,
      this.model,
      this.optionsToggle,
      h("span", { class: "line" }),
      this.stop,
      this.send,
    ),
    this.plan,
  );

  private readonly drawContext = drawer(this.context, (label: string | undefined) =>
    label ? [icon("file"), h("span", { class: "line" }, label)] : [],
  );
  private readonly drawImages = drawer(this.images, chips);
  private readonly drawPlan = drawer(this.plan, (shown: boolean) => (shown ? usingPlan() : []));
  private readonly drawModes = drawer(this.mode, (modes: ModeInfo[]) =>
    modes.map(({ name, description }) => h("option", { value: name, title: description }, name)),
  );
  // The default goes as no model at all, so that the user's settings keep deciding it.
  private readonly drawModels = drawer(this.model, (models: string[]) =>
    models.map((name, index) => h("option", { value: index === 0 ? "" : name }, name)),
  );

  constructor() {
    const { input, options, mode, model } = this;
    this.send.classList.add("send");
    input.addEventListener("input", () => this.change({ text: input.value }));
    input.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (this.completions.takes(event)) event.preventDefault();
      else if (event.key === "Enter" && !event.shiftKey) {
        event.preventDefault();
        this.submit();
      }
    });
    takeImages(input);
    options.addEventListener("input", () =>
      this.change({ options: { ...this.draft.value.options, [mode.value]: options.value } }),
    );
    options.addEventListener("keydown", ({ key }) => key === "Enter" && this.focus());
    mode.addEventListener("change", () => {
      this.wantsOptions = false;
      this.change({ mode: mode.value });
    });
    model.addEventListener("change", () => this.change({ model: model.value }));
  }

  draw(state: PanelState): void {
    if (state.conversation !== this.state?.conversation) {
      this.wantsOptions = false;
      if (!this.draft.isSending) this.completions.close();
    }
    this.state = state;
    this.draft.turnTo(state.conversation, state.summary?.lastRequest);
    this.redraw();
  }

  focus(): void {
    this.input.focus();
  }

  /** Gives back a message that was refused or rewound. */
  restore(text: string): void {
    this.change({ text: [text, this.input.value].filter(Boolean).join("\n") });
    this.focus();
  }

  mention(text: string): void {
    const { value, selectionStart, selectionEnd } = this.input;
    const gap = /\S$/.test(value.slice(0, selectionStart)) ? " " : "";
    this.input.setRangeText(`${gap}${text} `, selectionStart, selectionEnd, "end");
    this.change({ text: this.input.value });
    this.focus();
  }

  private change(change: Draft): void {
    this.draft.change(change);
    this.redraw();
  }

  private redraw(): void {
    if (!this.state) return;
    const { summary, context, images } = this.state;
    const { text, withContext } = this.draft.value;
    const active = summary !== undefined && isActive(summary);
    setValue(this.input, text);
    this.input.placeholder = placeholder(this.state);
    this.drawContext(active ? undefined : context);
    this.context.ariaPressed = String(withContext);
    this.drawImages(images);
    this.drawPickers(this.state, active);
    if (this.stop.hidden === active) this.stop.hidden = !active;
    this.send.disabled = !text.trim();
  }

  private drawPickers({ summary, modes, models }: PanelState, active: boolean): void {
    const { mode, model, options } = this.draft.value;
    this.drawModes(modes);
    setValue(this.mode, modes.some(({ name }) => name === mode) ? mode : (modes[0]?.name ?? ""));
    // A conversation keeps its model, also if the settings no longer offer it.
    const offered = !model || models.includes(model) ? models : [...models, model];
    this.drawModels(offered);
    setValue(this.model, model === offered[0] ? "" : model);
    this.drawPlan([model || models[0], active ? summary?.model : null].some(isOnPlan));

    setValue(this.options, options[this.mode.value] ?? "");
    // Options that will be sent are never out of sight.
    this.wantsOptions ||= this.options.value !== "";
    this.options.toggleAttribute("hidden", active || !this.wantsOptions);
    this.optionsToggle.ariaExpanded = String(this.wantsOptions);
    for (const control of [this.mode, this.model, this.optionsToggle]) control.disabled = active;
  }

  private submit(): void {
    const text = this.input.value.trim();
    if (!text) return;
    const question = this.state?.summary?.question;
    const prompt = {
      text,
      mode: this.mode.value || undefined,
      model: this.model.value || undefined,
      options: this.options.value,
      withContext: this.draft.value.withContext,
      answers: question?.typed && { question: question.id, choice: question.typed },
    };
    this.completions.close();
    // A later request from elsewhere, such as Edit Selection, must not change the picker's mode.
    this.change({ text: "", mode: prompt.mode ?? this.draft.value.mode });
    this.draft.isSending = true;
    post({ type: "send", prompt });
    this.focus();
  }
}

function placeholder({ summary }: PanelState): string {
  if (!summary) return "Ask, or describe a change";
  const { kind, typed, labels } = summary.question ?? {};
  if (kind === "ask" && typed) return "Type your answer…";
  if (typed === "stop") return "Refuse with a reason…";
  if (typed) return `${labels?.[typed] ?? "Answer"}…`;
  return isActive(summary) ? "Steer the run…" : "Follow up…";
}

/** Setting the same value would move the cursor, or break off a composition. */
function setValue(control: { value: string }, value: string): void {
  if (control.value !== value) control.value = value;
}
