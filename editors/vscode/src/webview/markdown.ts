// Draws a model's Markdown. Raw HTML stays text and images become links; the sanitiser and the
// page's policy each stand behind that.

import DOMPurify from "dompurify";
import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import { h, iconButton } from "./dom";
import { post } from "./host";

/** A block that is still streaming is coloured again with each delta. */
const MAX_HIGHLIGHTED = 10_000;

const parser = new MarkdownIt({
  html: false,
  highlight: (code, language) =>
    code.length <= MAX_HIGHLIGHTED && hljs.getLanguage(language)
      ? hljs.highlight(code, { language }).value
      : "",
}).disable("image");

const TAGS =
  "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul";

export class Markdown {
  readonly element = h("div", { class: "markdown" });
  /** The source of each top-level block on screen. */
  private sources: string[] = [];

  /** Redraws only the blocks that differ, which in a stream is the last. */
  set(text: string): void {
    const lines = text.split(/\r\n?|\n/);
    const tokens = parser.parse(text, {});
    const sources: string[] = [];
    let start = 0;
    tokens.forEach((token, index) => {
      if (token.level > 0 || token.nesting > 0) return;
      const block = tokens.slice(start, index + 1);
      const source = lines.slice(...(block[0]?.map ?? [])).join("\n");
      if (source !== this.sources[sources.length]) {
        const element = sanitise(parser.renderer.render(block, parser.options, {}));
        const old = this.element.children.item(sources.length);
        if (old) old.replaceWith(element);
        else this.element.append(element);
      }
      sources.push(source);
      start = index + 1;
    });
    while (this.element.children.length > sources.length) this.element.lastChild?.remove();
    this.sources = sources;
  }
}

function sanitise(html: string): HTMLElement {
  const fragment = DOMPurify.sanitize(html, {
    ALLOWED_TAGS: TAGS.split(" "),
    ALLOWED_ATTR: ["class", "href", "start"],
    ADD_URI_SAFE_ATTR: ["start"],
    ALLOWED_URI_REGEXP: /^https?:\/\//i,
    RETURN_DOM_FRAGMENT: true,
  });
  const block = h("div", {}, fragment);
  // A link's words may name another place than its address.
  for (const link of block.querySelectorAll("a")) link.title = link.href;
  for (const pre of block.querySelectorAll("pre")) {
    const text = pre.textContent;
    const frame = h("div", { class: "code" });
    pre.replaceWith(frame);
    frame.append(
      pre,
      iconButton("copy", "Copy code", () => post({ type: "copy", text })),
    );
  }
  return block;
}
