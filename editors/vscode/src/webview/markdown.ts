// Draws a model's Markdown. Raw HTML stays text and images become links; the sanitiser and the
// page's policy each stand behind that.

import DOMPurify from "dompurify";
import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import { h, icon, iconButton } from "./dom";
import { post } from "./host";
import { linkPaths, linkTo } from "./links";

/** A block that is still streaming is coloured again with each delta. */
const MAX_HIGHLIGHTED = 10_000;

const WEB_ADDRESS = /^https?:\/\//i;
const COPIED_MS = 1500;

const parser = new MarkdownIt({ html: false, highlight }).disable("image");
// Any other address can only name a file, and the browser must not follow it.
parser.renderer.rules.link_open = (tokens, index, options, _, renderer) => {
  const token = tokens[index];
  const address = String(token?.attrGet("href") ?? "");
  if (token && !WEB_ADDRESS.test(address)) {
    token.attrs = [["data-file", parser.normalizeLinkText(address)]];
  }
  return renderer.renderToken(tokens, index, options);
};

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
        const element = withControls(
          h("div", {}, sanitise(parser.renderer.render(block, parser.options, {}))),
        );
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

export function markdown(text: string): HTMLElement {
  const view = new Markdown();
  view.set(text);
  return view.element;
}

/** One line of Markdown, such as a todo. */
export function inline(text: string): HTMLElement {
  return withControls(h("span", { class: "inline" }, sanitise(parser.renderInline(text))));
}

/** The same for the face of a button, where a link would take the click. */
export function caption(text: string): HTMLElement {
  const html = parser.renderInline(text.replace(/^#+ /gm, ""));
  const element = h("span", { class: "inline" }, sanitise(html));
  for (const link of element.querySelectorAll("a")) link.replaceWith(...link.childNodes);
  return element;
}

/** Code in its syntax colours. `language` may be a file's extension. */
export function coloured(code: string, language: string): Node | string {
  const html = highlight(code, language);
  // The HTML parser drops the spaces at the start of a document.
  return html ? sanitise(`<span>${html}</span>`) : code;
}

function highlight(code: string, language: string): string {
  if (code.length > MAX_HIGHLIGHTED || !hljs.getLanguage(language)) return "";
  return hljs.highlight(code, { language }).value;
}

function sanitise(html: string): DocumentFragment {
  const fragment = DOMPurify.sanitize(html, {
    ALLOWED_TAGS: TAGS.split(" "),
    ALLOWED_ATTR: ["class", "href", "start", "data-file"],
    ADD_URI_SAFE_ATTR: ["start", "data-file"],
    ALLOWED_URI_REGEXP: WEB_ADDRESS,
    RETURN_DOM_FRAGMENT: true,
  });
  return fragment ?? new DocumentFragment();
}

function withControls(block: HTMLElement): HTMLElement {
  for (const link of block.querySelectorAll("a")) {
    // A link's words may name another place than its address.
    if (link.href) link.title = link.href;
    else linkTo(link, link.dataset.file ?? "");
  }
  for (const pre of block.querySelectorAll("pre")) {
    const frame = h("div", { class: "code" });
    pre.replaceWith(frame);
    frame.append(codeHeader(pre), pre);
  }
  return linkPaths(block);
}

function codeHeader(pre: HTMLElement): HTMLElement {
  const text = pre.textContent;
  const language = /language-([\w+#-]+)/.exec(pre.firstElementChild?.className ?? "")?.[1];
  const copy = iconButton("copy", "Copy code", () => {
    post({ type: "copy", text });
    copy.replaceChildren(icon("check", "Copied"));
    setTimeout(() => copy.replaceChildren(icon("copy")), COPIED_MS);
  });
  return h(
    "header",
    {},
    h("span", { class: "line" }, language),
    iconButton("insert", "Insert at the cursor", () => post({ type: "insert", text })),
    copy,
  );
}
