// A button that has just appeared or moved takes no click, because that click was aimed at
// whatever was there before. The keyboard is not held back: focus never moves to another button.

import { nameOf } from "./dom";

/** The usual limit of a double click, and about the time that it takes to notice a change. */
const SETTLE_MS = 500;

/** `stretchy` is the element whose size changes whenever the others shift. */
export function guardClicks(stretchy: HTMLElement): void {
  /** When each button came to its place, by its name and that place. */
  let arrivals = new Map<string, number>();
  let timer: number | undefined;

  /** With `isUsersMove`, the user has moved the buttons and so knows where they are. */
  function survey(isUsersMove: boolean): void {
    const now = performance.now();
    const earlier = arrivals;
    arrivals = new Map();
    const buttons = [...document.querySelectorAll("button")].filter((button) =>
      button.checkVisibility({ visibilityProperty: true }),
    );
    const waits = buttons.map((button) => {
      const { left, top } = button.getBoundingClientRect();
      const key = `${Math.round(left)} ${Math.round(top)} ${nameOf(button) ?? ""}`;
      const isSettled = isUsersMove && !("settling" in button.dataset);
      const arrival = earlier.get(key) ?? (isSettled ? -Infinity : now);
      arrivals.set(key, arrival);
      return arrival + SETTLE_MS - now;
    });
    buttons.forEach((button, at) => button.toggleAttribute("data-settling", (waits[at] ?? 0) > 0));
    clearTimeout(timer);
    const next = Math.min(...waits.filter((wait) => wait > 0));
    if (next < Infinity) timer = setTimeout(() => survey(false), next + 1);
  }

  new MutationObserver(() => survey(false)).observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["hidden", "open", "data-folded"],
  });
  new ResizeObserver(() => survey(false)).observe(stretchy);
  document.addEventListener("scroll", () => survey(true), true);

  // A double click's second half can come before the redraw, or land on a button's twin.
  const once = (event: MouseEvent) => {
    if (event.detail > 1 && (event.target as Element).closest("button")) event.stopPropagation();
  };
  document.addEventListener("click", once, true);
}
