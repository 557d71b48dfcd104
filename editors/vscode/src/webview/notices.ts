// What the panel says for itself: a welcome, a failure, how the run stands.

import type { Health } from "../messages";
import type { RunState } from "../protocol";
import { count } from "../words";
import { button, h, icon, type Child } from "./dom";
import { command } from "./host";

export function welcome(health: Health | undefined): Child[] {
  if (!health) return [];
  if (health.state === "failed") {
    const retry = button({ class: "primary" }, command("restart"), "Try again");
    return [failure("pairls is not running", health.message, retry)];
  }
  const tip = (name: string, text: string) => h("li", {}, icon(name), h("span", {}, text));
  return [
    icon("comment-discussion"),
    h("h1", {}, "What shall we work on?"),
    h(
      "ul",
      {},
      tip("shield", "Nothing changes until you accept it."),
      tip("edit", "Keep typing: the proposal follows your edits."),
      tip("comment", "Send a message during a run to steer it."),
    ),
  ];
}

export function outcome({ state, reason }: { state: RunState; reason: string | null }): Child[] {
  const line = (name: string, text: string) => [
    h("div", { class: "row" }, icon(name), h("span", {}, reason ? `${text}: ${reason}` : text)),
  ];
  switch (state) {
    case "running":
      return line("loading", "Working…");
    case "waiting":
      return line("watch", "Waiting for your answer");
    case "done":
      return line("check-all", "Done");
    case "stopped":
    case "cancelled":
      return line("debug-stop", "Stopped");
    case "failed":
      return [failure("The run failed", reason ?? "")];
    default:
      return [];
  }
}

export function others(number: number): Child[] {
  const text = `${count(number, "other conversation")} in progress`;
  return [number > 0 && button({ class: "link" }, command("switchConversation"), text)];
}

function failure(title: string, message: string, action?: Node): Node {
  return h(
    "div",
    { class: "card failure", role: "alert" },
    h("header", {}, icon("error"), h("h2", {}, title)),
    h("p", {}, message),
    h(
      "div",
      { class: "buttons" },
      action,
      button({ class: "secondary" }, command("openSettings"), "Settings"),
      button({ class: "secondary" }, command("showLog"), "Log"),
    ),
  );
}
