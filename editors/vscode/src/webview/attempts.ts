// The attempts at a request, of which one is the proposal.

import type { Attempt } from "../protocol";
import { count } from "../words";
import { h, icon, iconButton, type Child } from "./dom";
import { command } from "./host";

export function attempts({ all, active }: { all: Attempt[]; active: boolean }): Child[] {
  if (all.length === 0) return [];
  return [
    h("header", {}, h("h2", {}, count(all.length, "attempt"))),
    h("ul", {}, ...all.map((attempt) => row(attempt, active))),
  ];
}

function row({ number, summary, flag, chosen }: Attempt, active: boolean): Node {
  const swap = iconButton(
    "arrow-swap",
    `Swap in attempt ${number}`,
    command("swapAttempt", { number }),
  );
  swap.disabled = chosen || active;
  return h(
    "li",
    { class: chosen ? "chosen" : "" },
    chosen ? icon("pass-filled", "The proposal") : icon("circle-large-outline"),
    h(
      "span",
      { class: "words" },
      `${number}. ${summary}`,
      flag && h("span", { class: "flag" }, icon("warning", "Warning"), " ", flag),
    ),
    iconButton("eye", `View attempt ${number}`, command("viewAttempt", { number })),
    swap,
  );
}
