// The conversation's context, tokens and cost, and the run's time.

import { USAGE_PAGE, USING_PLAN } from "../chatgpt";
import type { PanelState } from "../messages";
import type { ContextUse } from "../protocol";
import { isActive } from "../summary";
import { button, h, icon, type Child } from "./dom";
import { command } from "./host";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function tokens(number: number): string {
  return compact.format(number);
}

export function dollars(cost: number): string {
  return `$${cost.toFixed(cost < 0.01 ? 4 : cost < 1 ? 3 : 2)}`;
}

export function manageUsage(look: string): HTMLElement {
  return button({ class: look, title: USAGE_PAGE }, command("manageUsage"), "Manage usage");
}

export function usingPlan(): Child[] {
  return [h("span", {}, USING_PLAN), manageUsage("link")];
}

/** From here on the context's meter warns, and offers to compact. */
const NEARLY_FULL = 70;

/** As text, so that it is redrawn only when it reads differently. */
export function figures(summary: PanelState["summary"]) {
  if (!summary?.startedAt) return undefined;
  const { inputTokens, outputTokens, cost, onChatgptPlan } = summary.totalUsage;
  const elapsed = (summary.endedAt ?? Date.now()) - summary.startedAt;
  const seconds = Math.max(0, Math.round(elapsed / 1000));
  const isUsed = inputTokens + outputTokens > 0;
  const own = summary.usage.cost;
  return {
    context: summary.context,
    active: isActive(summary),
    tokens: isUsed && { input: tokens(inputTokens), output: tokens(outputTokens) },
    time: seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`,
    cost: isUsed && cost !== null && dollars(cost),
    runCost: own === null ? "" : `; the last run's is ${dollars(own)}`,
    onChatgptPlan,
  };
}

export function usage(all: ReturnType<typeof figures>): Child[] {
  if (!all) return [];
  const { context, tokens, cost } = all;
  const price = cost && h("span", { title: `The conversation's cost${all.runCost}` }, cost);
  return [
    ...(context ? meter(context, all.active) : []),
    tokens &&
      h(
        "span",
        { class: "tokens", title: "The conversation's tokens" },
        icon("arrow-up", "Input tokens"),
        tokens.input,
        icon("arrow-down", "Output tokens"),
        tokens.output,
      ),
    h("span", { class: "time" }, icon("clock", "The last run's time"), all.time),
    ...(all.onChatgptPlan ? usingPlan() : [price]),
  ];
}

function meter({ used, window }: ContextUse, active: boolean): Child[] {
  const percent = Math.min(100, Math.round((100 * used) / window));
  const words = `${tokens(used)} of ${tokens(window)} tokens`;
  const ring = h("span", { class: "ring" });
  ring.style.setProperty("--filled", `${percent}%`);
  const isNearlyFull = percent >= NEARLY_FULL;
  const attributes = {
    class: isNearlyFull ? "meter full" : "meter",
    role: "meter",
    title: `The model's context holds ${words}`,
    "aria-label": "Context",
    "aria-valuenow": String(percent),
    "aria-valuetext": words,
  };
  return [
    h("span", attributes, ring, `${percent || "<1"}% context`),
    isNearlyFull && !active && button({ class: "link" }, command("compact"), "Compact"),
  ];
}
