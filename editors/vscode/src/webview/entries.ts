// One view for each kind of row in the conversation.

import type { Entry } from "../protocol";
import { callView, looksView } from "./calls";
import { h, icon, iconButton, withCode } from "./dom";
import { fold, type RowView } from "./fold";
import { command } from "./host";
import { picture } from "./images";
import { linkPaths } from "./links";
import { inline, Markdown } from "./markdown";
import { endingLine } from "./notices";
import { isQuestion, type Row } from "./rows";

/** How much of a block of reasoning is searched for the line to show while it is folded. */
const PREVIEW = 400;

/** `thinking` has the blocks of reasoning that are still arriving. */
export function viewOf(row: Row, thinking: Set<Entry>): RowView {
  const { entries, step, isLabelled } = row;
  const view = entries.length > 1 ? looksView() : entryView(row, thinking);
  view.element.classList.add("entry");
  if (!step) return view;
  const label = isLabelled && h("div", { class: "label line", title: step }, step);
  return { ...view, element: h("div", { class: "stepped" }, label, view.element) };
}

function entryView({ entries: [entry], previous }: Row, thinking: Set<Entry>): RowView {
  const fixed = (element: HTMLElement) => ({ element, update: () => undefined });
  switch (entry.type) {
    case "user":
      return fixed(message(entry, isQuestion(previous)));
    case "text": {
      if (entry.ending) return fixed(h("div", { class: "ending" }, endingLine(entry.ending)));
      const markdown = new Markdown();
      return {
        element: h("article", { class: "reply", "aria-label": "pairls" }, markdown.element),
        update: () => markdown.set(entry.text),
      };
    }
    case "reasoning":
      return reasoning(entry, thinking);
    case "tool":
      return callView(entry);
  }
}

/** Only the model's own question is Markdown. Any other that is answered may quote a command. */
function message(entry: Entry & { type: "user" }, answersModel: boolean): HTMLElement {
  const { text, number, about = "", images } = entry;
  const quoted = answersModel ? [inline(about)] : withCode(about);
  const pictures = images?.map(({ id }, index) => picture(id, `Attached image ${index + 1}`));
  return h(
    "article",
    { class: about ? "user answer" : "user", "aria-label": about ? "Your answer" : "You" },
    about && h("div", { class: "about", title: about }, ...quoted),
    linkPaths(h("div", { class: "said" }, text)),
    pictures && h("div", { class: "pictures" }, ...pictures),
    number !== null &&
      iconButton("discard", "Rewind to before this message", command("rewind", { number })),
  );
}

function reasoning(entry: Entry & { type: "reasoning" }, thinking: Set<Entry>): RowView {
  const [verb, preview] = [h("span", { class: "verb" }), h("bdi")];
  const markdown = new Markdown();
  const element = h("div", { class: "reasoning" });
  const summary = [icon("lightbulb"), verb, h("span", { class: "line" }, preview)];
  const folded = fold(summary, markdown.element, (open) => {
    const isLive = thinking.has(entry);
    const line = isLive
      ? entry.text.slice(-PREVIEW).trimEnd().split("\n").at(-1)
      : entry.text.slice(0, PREVIEW).trimStart().split("\n")[0];
    element.classList.toggle("live", isLive);
    verb.textContent = isLive ? "Thinking" : "Thought";
    preview.textContent = open ? "" : (line ?? "").replace(/^#+ |\*\*|`/g, "");
    if (open) markdown.set(entry.text);
  });
  element.append(folded.element);
  return { element, update: folded.update };
}
