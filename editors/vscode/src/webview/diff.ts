// What one call did to one file, as a red and green diff.

import type { FileChange } from "../protocol";
import { counts, h } from "./dom";
import { linkTo } from "./links";
import { coloured } from "./markdown";

const LOOKS: Record<string, string> = { "+": "plus", "-": "minus", " ": "same" };

export function diffView({ path, line, added, removed, diff }: FileChange): HTMLElement {
  const language = path.slice(path.lastIndexOf(".") + 1);
  const rows: HTMLElement[] = [];
  let number = 0;
  for (const text of diff.replace(/\r?\n$/, "").split(/\r?\n/)) {
    const start = /^@@ -\S+ \+(\d+)/.exec(text)?.[1];
    const sign = text.charAt(0);
    const look = LOOKS[sign];
    if (start) {
      number = Number(start);
      if (rows.length > 0) rows.push(h("div", { class: "gap" }, "⋯"));
    } else if (look) {
      const place = h("span", { class: "number" }, sign !== "-" && String(number++));
      const code = h("span", { class: "source" }, coloured(text.slice(1), language));
      rows.push(h("div", { class: look }, place, h("span", { class: "sign" }, sign), code));
    } else if (text) {
      rows.push(h("div", { class: "gap" }, text));
    }
  }
  const name = linkTo(h("a", {}, path), `${path}:${line + 1}`);
  return h(
    "div",
    { class: "diff" },
    h("header", {}, h("span", { class: "line" }, name), counts(added, removed)),
    h("div", { class: "lines", tabindex: "0" }, h("div", {}, ...rows)),
  );
}
