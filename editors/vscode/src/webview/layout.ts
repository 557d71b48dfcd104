// Shares out the panel's height. Sections fold by themselves so that the conversation keeps most
// of it, and so that no button is pushed out of view.

import type { Section } from "./section";

/** The conversation's least share of the height, when a section unfolds by itself. */
const SHARE = 0.5;
/** The same for a card, which has things to decide, unless a question needs the room. */
const SHARE_BESIDE_CARD = 0.38;
/** The same when the user has unfolded several sections. */
const SHARE_BY_CHOICE = 0.1;

export class Layout {
  private conversation: string | undefined;
  private question: string | undefined;

  /** `sections` are in the order in which they get room. `last` is at the bottom of the page. */
  constructor(
    private readonly main: HTMLElement,
    private readonly last: HTMLElement,
    private readonly sections: Section[],
  ) {
    const sizes = new ResizeObserver(() => this.fit());
    sizes.observe(main);
    for (const section of sections) {
      sizes.observe(section.body);
      section.onChoice = () => this.fit();
    }
  }

  /** Another conversation or a new question takes back the room that the user gave to sections. */
  update(conversation: string, question: string | undefined): void {
    if (conversation !== this.conversation || (question && question !== this.question)) {
      for (const section of this.sections) {
        if (!section.body.querySelector(":focus-visible")) section.usedAt = undefined;
      }
    }
    [this.conversation, this.question] = [conversation, question];
    this.fit();
  }

  private fit(): void {
    // A folded body is laid out though it is not seen, so it can be measured.
    const heightOf = ({ body }: Section) => body.getBoundingClientRect().height;
    const shown = this.sections.filter(({ element }) => !element.hidden);
    const overflow = Math.max(0, this.last.getBoundingClientRect().bottom - innerHeight);
    let room = this.main.getBoundingClientRect().height - overflow;
    for (const section of shown) if (section.isOpen) room += heightOf(section);

    let isFirst = true;
    const byUse = shown.toSorted((a, b) => (b.usedAt ?? 0) - (a.usedAt ?? 0));
    for (const [section, height] of byUse.map((it) => [it, heightOf(it)] as const)) {
      const fits = room - height >= innerHeight * this.share(section, isFirst);
      section.isOpen = !section.isFoldedByUser && fits;
      if (!section.isOpen || height === 0) continue;
      room -= height;
      isFirst = false;
    }
  }

  private share({ usedAt, look }: Section, isFirst: boolean): number {
    if (usedAt !== undefined) return isFirst ? -Infinity : SHARE_BY_CHOICE;
    return look === "card" && !this.question ? SHARE_BESIDE_CARD : SHARE;
  }
}
