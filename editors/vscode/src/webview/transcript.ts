// The conversation. Only its latest rows are in the page, and an event redraws only its own
// row, so the work does not grow with the conversation.

import type { Ending, Entry, Envelope } from "../protocol";
import { count } from "../words";
import { button, h, iconButton } from "./dom";
import { viewOf } from "./entries";
import type { RowView } from "./fold";
import { TranscriptRecord } from "./record";
import { rowsOf, type Row } from "./rows";

const PAGE = 100;

export class Transcript {
  private record = new TranscriptRecord();
  private rows: Row[] = [];
  /** The views of `rows[first..end]`, each under its row's first entry. */
  private readonly views = new Map<Entry, { view: RowView; shape: string; size: number }>();
  private first = 0;
  private end = 0;
  private readonly changed = new Set<Entry>();
  /** Whether the view sticks to the bottom, as it does until the user scrolls up. */
  private following = true;

  // Not live: a screen reader would read every delta. The run's status line is.
  private readonly list = h("div", {
    role: "log",
    "aria-live": "off",
    "aria-label": "Conversation",
  });
  private readonly earlier = button({ class: "link more" }, () => this.showEarlier());
  private readonly later = button({ class: "link more" }, () => this.showLater());
  private readonly latest = iconButton("arrow-down", "Go to the latest", () => this.follow());
  private readonly scroller = h("div", { class: "scroller", tabindex: "0" });
  readonly element = h("main", {}, this.scroller, this.latest);

  /** `footer` scrolls with the entries, after them. */
  constructor(...footer: HTMLElement[]) {
    const { scroller } = this;
    const content = h("div", { class: "content" }, this.earlier, this.list, this.later, ...footer);
    scroller.append(content);
    let top = 0;
    scroller.addEventListener("scroll", () => {
      const atBottom = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 16;
      if (atBottom) this.following = this.end === this.rows.length;
      else if (scroller.scrollTop < top) this.following = false;
      top = scroller.scrollTop;
      this.latest.hidden = this.following;
    });
    // What the user unfolds must not scroll away from them.
    this.list.addEventListener("click", ({ target }) => {
      const fold = (target as Element).closest("summary")?.parentElement;
      if (fold?.hasAttribute("open") === false && scroller.scrollTop > 0) this.following = false;
    });
    const sizes = new ResizeObserver(() => this.stick());
    sizes.observe(scroller);
    sizes.observe(content);
    this.draw();
  }

  reset(entries: Entry[]): void {
    this.record = new TranscriptRecord(entries);
    this.views.clear();
    this.list.replaceChildren();
    this.first = this.end = 0;
    this.following = true;
  }

  apply(event: Envelope): void {
    if (["run-start", "steer", "answer"].includes(event.type)) this.following = true;
    for (const entry of this.record.apply(event)) this.changed.add(entry);
  }

  /** Brings the page up to date, once for a batch of events. The footer tells of `standing`. */
  draw(standing?: Ending): void {
    this.rows = rowsOf(this.record.entries, standing);
    const { length } = this.rows;
    // While the user reads further up, nothing is taken away, so adding has to stop.
    if (this.following) this.show(Math.max(0, length - PAGE), length);
    else this.show(this.first, Math.min(length, Math.max(this.end, this.first + 2 * PAGE)));
    this.changed.clear();
    this.stick();
  }

  follow(): void {
    this.following = true;
    this.show(Math.max(0, this.rows.length - PAGE), this.rows.length);
    this.stick();
  }

  private show(first: number, end: number): void {
    const wanted = this.rows.slice(first, end);
    const shapes = new Map(wanted.map((row) => [row.entries[0], row.shape]));
    for (const [entry, { view, shape }] of this.views) {
      if (shapes.get(entry) === shape) continue;
      view.element.remove();
      this.views.delete(entry);
    }
    let next: HTMLElement | null = null;
    for (const row of wanted.toReversed()) {
      const { entries, shape } = row;
      let shown = this.views.get(entries[0]);
      if (!shown) {
        shown = { view: viewOf(row, this.record.thinking), shape, size: 0 };
        this.views.set(entries[0], shown);
        this.list.insertBefore(shown.view.element, next);
      }
      if (shown.size !== entries.length || entries.some((entry) => this.changed.has(entry))) {
        shown.view.update(entries);
        shown.size = entries.length;
      }
      next = shown.view.element;
    }
    [this.first, this.end] = [first, end];
    label(this.earlier, first, "earlier message");
    label(this.later, this.rows.length - end, "later message");
    this.latest.hidden = this.following;
  }

  private showEarlier(): void {
    const first = Math.max(0, this.first - PAGE);
    this.page(first, Math.min(this.end, first + 2 * PAGE), this.list.firstElementChild);
  }

  private showLater(): void {
    const end = Math.min(this.rows.length, this.end + PAGE);
    this.page(Math.max(this.first, end - 2 * PAGE), end, this.list.lastElementChild);
  }

  /** Moves the window while `anchor` stays where it is on screen. */
  private page(first: number, end: number, anchor: Element | null): void {
    const top = () => anchor?.getBoundingClientRect().top ?? 0;
    const before = top();
    this.following = false;
    this.show(first, end);
    const moved = top() - before;
    this.scroller.scrollTop += moved;
  }

  private stick(): void {
    if (this.following) this.scroller.scrollTop = this.scroller.scrollHeight;
  }
}

function label(element: HTMLElement, number: number, noun: string): void {
  const text = count(number, noun);
  element.hidden = number === 0;
  if (element.textContent !== text) element.textContent = text;
}
