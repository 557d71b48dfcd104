// Completes `@…` and a leading `/…` in the prompt box, from what the server offers.

import type { Completion } from "../protocol";
import { h } from "./dom";
import { post } from "./host";

export class Completions {
  readonly element = h("ul", {
    id: "completions",
    class: "completions",
    role: "listbox",
    "aria-label": "Completions",
    hidden: "",
  });
  private items: Completion[] = [];
  private selected = 0;
  /** The word whose answer is wanted. */
  private asked: string | undefined;

  constructor(private readonly input: HTMLTextAreaElement) {
    input.setAttribute("aria-controls", this.element.id);
    input.ariaAutoComplete = "list";
    input.addEventListener("input", () => this.ask());
    for (const type of ["blur", "click"]) input.addEventListener(type, () => this.close());
    // The prompt box keeps the focus.
    this.element.addEventListener("mousedown", (event) => event.preventDefault());
  }

  offer(word: string, items: Completion[]): void {
    // A word that is already whole needs nothing, and Enter should send it.
    if (word === this.asked)
      this.show(items.some(({ text }) => text === word && !isFolder(text)) ? [] : items);
  }

  /** Says whether the key was for the list. */
  takes({ key, shiftKey }: KeyboardEvent): boolean {
    const item = this.items[this.selected];
    if (!item) return false;
    const { length } = this.items;
    if (key === "ArrowDown") this.select((this.selected + 1) % length);
    else if (key === "ArrowUp") this.select((this.selected + length - 1) % length);
    else if (key === "Escape") this.close();
    else if ((key === "Enter" || key === "Tab") && !shiftKey) return this.accept(item);
    else {
      if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(key)) this.close();
      return false;
    }
    return true;
  }

  close(): void {
    this.asked = undefined;
    this.show([]);
  }

  private word(): string | undefined {
    const before = this.input.value.slice(0, this.input.selectionStart);
    return /^\/\S*$|(?<=^|\s)@(?:"[^"\n]*|\S*)$/.exec(before)?.[0];
  }

  /** Every key asks again, since the server's symbol index may have grown. */
  private ask(): void {
    this.asked = this.word();
    if (this.asked) post({ type: "complete", word: this.asked });
    else this.close();
  }

  private accept({ text }: Completion): boolean {
    const word = this.word();
    this.close();
    if (!word || word === text) return false;
    const end = this.input.selectionStart;
    // A folder stays open, so that its files can follow.
    const inserted = isFolder(text) ? text : `${text} `;
    this.input.setRangeText(inserted, end - word.length, end, "end");
    this.input.dispatchEvent(new Event("input"));
    return true;
  }

  private show(items: Completion[]): void {
    this.items = items;
    this.element.hidden = items.length === 0;
    this.element.replaceChildren(
      ...items.map((item, index) => {
        const row = h(
          "li",
          { id: `completion-${index}`, class: "row", role: "option", title: item.text },
          h("span", { class: "name" }, item.text),
          h("span", { class: "line" }, item.detail),
        );
        row.addEventListener("click", () => this.accept(item));
        return row;
      }),
    );
    this.select(0);
  }

  private select(index: number): void {
    const rows = [...this.element.children];
    this.selected = index;
    rows.forEach((row, other) => (row.ariaSelected = String(other === index)));
    rows[index]?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", rows[index]?.id ?? "");
  }
}

function isFolder(text: string): boolean {
  return text.startsWith("@") && text.endsWith("/");
}
