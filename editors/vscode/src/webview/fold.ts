// A row of the conversation that unfolds.

import type { Entry } from "../protocol";
import { h, icon } from "./dom";

export interface RowView {
  element: HTMLElement;
  /** Catches up with the row's entries, which events change in place. */
  update(entries: Entry[]): void;
}

/** `draw` can leave the body empty until it is unfolded. Returns the element and its redraw. */
export function fold(summary: Node[], body: HTMLElement, draw: (open: boolean) => void) {
  const element = h("details", {}, h("summary", {}, ...summary, icon("chevron-right")), body);
  const update = () => draw(element.open);
  element.addEventListener("toggle", () => {
    update();
    if (element.open) element.scrollIntoView({ block: "nearest" });
  });
  return { element, update };
}
