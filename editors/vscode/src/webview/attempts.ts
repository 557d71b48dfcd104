// The attempts at a request, of which one is the proposal.

import type { Attempt } from "../protocol";
import { count } from "../words";
import { h, icon, iconButton } from "./dom";
import { command } from "./host";
import { linkPaths } from "./links";
import type { Content } from "./section";

export function attempts({ all, active }: { all: Attempt[]; active: boolean }): Content {
  if (all.length === 0) return {};
  const chosen = all.find((attempt) => attempt.chosen);
  return {
    heading: [
      h("strong", {}, count(all.length, "attempt")),
      chosen && h("span", { class: "line current" }, `#${chosen.number} is proposed`),
    ],
    body: [h("ul", {}, ...all.map((attempt) => row(attempt, active)))],
  };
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
      flag && linkPaths(h("span", { class: "flag" }, icon("warning", "Warning"), " ", flag)),
    ),
    iconButton("eye", `View attempt ${number}`, command("viewAttempt", { number })),
    swap,
  );
}
