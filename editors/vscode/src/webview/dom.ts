// Builds elements. Strings become text nodes, never markup.

export type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string>;

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

/** A codicon. With a label it is read out; without, it is decoration. */
export function icon(name: string, label?: string): HTMLElement {
  const spins = name === "loading" ? " codicon-modifier-spin" : "";
  const meaning: Attributes = label
    ? { role: "img", "aria-label": label, title: label }
    : { "aria-hidden": "true" };
  return h("span", { class: `codicon codicon-${name}${spins}`, ...meaning });
}

export function button(attributes: Attributes, onClick: () => void, ...children: Child[]) {
  const element = h("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", onClick);
  return element;
}

export function iconButton(name: string, label: string, onClick: () => void): HTMLButtonElement {
  return button({ class: "icon", title: label, "aria-label": label }, onClick, icon(name));
}

/** The server's messages put commands and keys between backticks. */
export function withCode(message: string): Child[] {
  return message.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));
}

/** Lines added and removed. */
export function counts(added: number, removed: number): HTMLElement {
  return h(
    "span",
    { class: "counts", role: "img", "aria-label": `${added} added, ${removed} removed` },
    added > 0 && h("span", { class: "added" }, `+${added}`),
    removed > 0 && h("span", { class: "removed" }, `−${removed}`),
  );
}

/** What tells a control from the others, also after a redraw has replaced its element. */
export function nameOf(control: HTMLElement | undefined): string | undefined {
  return control?.dataset.key ?? control?.ariaLabel ?? control?.textContent;
}

/** Returns a function that refills `element`, only when the data differ. With nothing, it hides. */
export function drawer<Data>(element: HTMLElement, draw: (data: Data) => Child[]) {
  let drawn: string | undefined;
  element.hidden = true;
  return (data: Data): void => {
    const key = JSON.stringify([data]);
    if (key === drawn) return;
    drawn = key;
    const controls = () => [...element.querySelectorAll<HTMLElement>("button, input, select")];
    const focused = controls().findIndex((control) => control === document.activeElement);
    const focusedName = nameOf(controls()[focused]);
    element.replaceChildren(...present(draw(data)));
    element.hidden = !element.hasChildNodes();
    // Keyboard users keep their place, but never land on a button that does something else.
    if (focused >= 0 && document.hasFocus()) {
      const same = controls().find((control) => nameOf(control) === focusedName);
      (same ?? element.closest<HTMLElement>("[tabindex]"))?.focus();
    }
  };
}

function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}
