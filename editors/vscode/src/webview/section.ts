// A part of the panel that folds to one line: the todos, steps, attempts, jobs or changes.

import { button, drawer, h, icon, type Child } from "./dom";
import { keep, kept } from "./host";

/** With no heading, the section is hidden. */
export interface Content {
  heading?: Child[];
  /** These stay in view while the section is folded. */
  actions?: Child[];
  body?: Child[];
}

export class Section {
  readonly heading = h("span", { class: "heading" });
  readonly actions = h("div", { class: "controls" });
  readonly body = h("div", { class: "body", tabindex: "-1" });
  readonly element: HTMLElement;
  /** When the user last unfolded or used the section, which then stays open. */
  usedAt: number | undefined;
  onChoice: (() => void) | undefined;
  private readonly toggle: HTMLButtonElement;

  constructor(
    private readonly name: string,
    readonly look: "pinned" | "card",
    label: string,
  ) {
    const flip = () => this.choose(!this.isOpen);
    const attributes = { class: "toggle", "data-key": `fold ${name}` };
    this.toggle = button(attributes, flip, icon("chevron-right"), this.heading);
    this.element = h(
      "section",
      { class: `section ${look} ${name}`, "aria-label": label, tabindex: "-1", hidden: "" },
      h("header", {}, h("h2", {}, this.toggle), this.actions),
      this.body,
    );
    this.body.addEventListener("focusin", () => (this.usedAt = performance.now()));
  }

  get isOpen(): boolean {
    return !this.element.hasAttribute("data-folded");
  }

  set isOpen(open: boolean) {
    this.element.toggleAttribute("data-folded", !open);
    this.toggle.ariaExpanded = String(open);
  }

  get isFoldedByUser(): boolean {
    return kept().folded?.[this.name] ?? false;
  }

  choose(open: boolean): void {
    keep({ folded: { ...kept().folded, [this.name]: !open } });
    this.usedAt = open ? performance.now() : undefined;
    this.onChoice?.();
  }

  /** Returns a function that refills the section, only when the data differ. */
  drawer<Data>(fill: (data: Data) => Content): (data: Data) => void {
    let [drawn, content]: [string?, Content?] = [];
    const parts = (["heading", "actions", "body"] as const).map((part) =>
      drawer<string>(this[part], () => content?.[part] ?? []),
    );
    return (data) => {
      const key = JSON.stringify([data]);
      if (key === drawn) return;
      [drawn, content] = [key, fill(data)];
      for (const draw of parts) draw(key);
      this.element.hidden = !content.heading;
      this.toggle.disabled = !this.body.hasChildNodes();
    };
  }
}
