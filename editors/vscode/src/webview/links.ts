// Makes links of paths. Each likely one is marked at once, but looks and acts like plain text
// unless the extension says that the file exists or is proposed.

import { h } from "./dom";
import { post } from "./host";
import { placeOf, placesIn, type Place } from "./places";

/** For one text, such as a command's output. */
const MAX_LINKS = 500;

/** Whether each path is a file. One that has been asked about counts as none until the answer. */
const known = new Map<string, boolean>();
const unasked = new Set<string>();

/** Marks the paths in an element's text, and returns the element. */
export function linkPaths<Root extends HTMLElement>(root: Root): Root {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts: Text[] = [];
  while (walker.nextNode()) texts.push(walker.currentNode as Text);
  for (const text of texts) {
    const parent = text.parentElement;
    if (!parent || parent.closest("a, .code")) continue;
    // Backticks show where a name with spaces begins and ends.
    if (parent.tagName === "CODE" && /\s.*\.\w/.test(text.data)) linkTo(parent, text.data);
    for (const place of [...placesIn(text.data)].slice(-MAX_LINKS).reverse()) {
      text.splitText(place.end);
      const name = text.splitText(place.start);
      name.replaceWith(mark(h("a", {}, name.data), place));
    }
  }
  return root;
}

/** Makes a whole element the link to a `path` or `path:line`. */
export function linkTo(element: HTMLElement, target: string): HTMLElement {
  const place = placeOf(target);
  return place ? mark(element, place) : element;
}

export function learnPaths(exist: [path: string, exists: boolean][]): void {
  for (const [path, exists] of exist) known.set(path, exists);
  for (const element of marked()) show(element);
}

/** Call it when files may have come or gone. */
export function recheckPaths(): void {
  const shown = new Set(marked().map(({ dataset }) => dataset.path ?? ""));
  for (const path of known.keys()) if (!shown.has(path)) known.delete(path);
  shown.forEach(ask);
}

export function followLinks(): void {
  const follow = (event: Event) => {
    const link = (event.target as Element).closest<HTMLElement>("[data-path][role=link]");
    if (!link) return;
    // The row that holds the link would unfold too.
    event.preventDefault();
    const { path = "", line } = link.dataset;
    post({ type: "open", path, line: line ? Number(line) : undefined });
  };
  document.body.addEventListener("click", follow);
  document.body.addEventListener("keydown", (event) => event.key === "Enter" && follow(event));
}

function mark(element: HTMLElement, { path, line }: Place): HTMLElement {
  element.dataset.path = path;
  if (line !== undefined) element.dataset.line = String(line);
  if (!known.has(path)) {
    known.set(path, false);
    ask(path);
  }
  show(element);
  return element;
}

function show(element: HTMLElement): void {
  const { path = "" } = element.dataset;
  const attributes = { role: "link", tabindex: "0", title: `Open ${path}` };
  for (const [name, value] of Object.entries(attributes)) {
    if (known.get(path)) element.setAttribute(name, value);
    else element.removeAttribute(name);
  }
}

/** All the paths of one redraw go in one message. */
function ask(path: string): void {
  if (unasked.size === 0) {
    queueMicrotask(() => {
      post({ type: "paths", paths: [...unasked] });
      unasked.clear();
    });
  }
  unasked.add(path);
}

function marked(): HTMLElement[] {
  return [...document.querySelectorAll<HTMLElement>("[data-path]")];
}
