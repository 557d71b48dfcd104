// What the panel says for itself: a welcome, a failure, how the run stands.

import { USAGE_PAGE } from "../chatgpt";
import type { PanelState } from "../messages";
import type { Ending, Failure } from "../protocol";
import { canContinue } from "../summary";
import { count } from "../words";
import { button, h, icon, withCode, type Child } from "./dom";
import { command } from "./host";
import { linkPaths } from "./links";
import { manageUsage } from "./usage";

const FAILURES: Record<Failure, string> = {
  settings: "The settings need a change",
  "no-model": "pairls needs a model",
  "no-key": "The provider needs a key",
  "bad-key": "The provider refused the key",
};

export function welcome(state: Pick<PanelState, "health" | "hasNoModel"> | undefined): Child[] {
  if (!state) return [];
  const { health, hasNoModel } = state;
  if (health.state === "failed") {
    const retry = button({ class: "primary" }, command("restart"), "Try again");
    return [failure("pairls is not running", health.message, retry)];
  }
  const tip = (name: string, ...text: Child[]) => h("li", {}, icon(name), h("span", {}, ...text));
  const key = (text: string) => h("kbd", {}, text);
  const tips = h(
    "ul",
    {},
    tip("shield", "Nothing changes until you accept it."),
    tip("edit", "Keep typing: the proposal follows your edits."),
    tip("comment", "Send a message during a run to steer it."),
    tip("mention", key("@"), " adds a file, and ", key("/help"), " lists the rest."),
  );
  const setup = h(
    "div",
    { class: "card setup", role: "status" },
    h("h2", {}, "No model is set up yet"),
    h("p", {}, "Use an API key or a ChatGPT plan, or start a local server such as Ollama."),
    h("div", { class: "buttons" }, login("primary")),
  );
  const title = h("h1", {}, "What shall we work on?");
  return [icon("comment-discussion"), title, hasNoModel ? setup : tips];
}

/** With a retry's wait in seconds, so that it is redrawn as that counts down. */
export function standing({ summary, asides }: PanelState) {
  if (!summary) return undefined;
  const { failure, isMended, retry, silences = {} } = asides;
  const silence = Object.values(silences).find(Boolean);
  const { state, reason } = summary;
  const wait = retry && Math.ceil((retry.at - Date.now()) / 1000);
  const when = wait && wait > 0 ? `in ${wait} s` : "now";
  const retrying = retry && `Trying ${retry.model} ${when}, because ${retry.reason}`;
  return {
    state,
    reason,
    failure,
    isMended,
    retrying,
    silence,
    resumable: canContinue(summary, asides),
  };
}

export function outcome(run: ReturnType<typeof standing>): Child[] {
  if (!run) return [];
  const { state, reason, retrying, resumable } = run;
  const resume = (look: string) =>
    resumable && button({ class: look }, command("continue"), "Continue");
  switch (state) {
    case "idle":
      return [];
    case "running":
      return [retrying ? line("history", retrying) : line("loading", run.silence ?? "Working…")];
    case "waiting":
      return [line("watch", "Waiting for your answer")];
    case "done":
      return [line("check", reason ? `Done: ${reason}` : "Done")];
    case "stopped":
    case "cancelled":
      return [endingLine(run, resume("link"))];
    case "failed": {
      if (run.isMended) return [line("key", "A provider is set up now.", resume("link"))];
      const title = run.failure ? FAILURES[run.failure] : "The run failed";
      const remedy = reason?.includes(USAGE_PAGE)
        ? manageUsage("primary")
        : run.failure && run.failure !== "settings" && login("primary");
      return [failure(title, reason ?? "", remedy, resume(remedy ? "secondary" : "primary"))];
    }
  }
}

/** Why a run ended before it was done. */
export function endingLine({ state, reason }: Ending, action?: Child): HTMLElement {
  const word = state === "failed" ? "Failed" : "Stopped";
  // The user needs no reason for their own Stop.
  const text = reason && state !== "cancelled" ? `${word}: ${reason}` : word;
  return line(state === "failed" ? "error" : "debug-stop", text, action);
}

function line(name: string, text: string, action?: Child): HTMLElement {
  const words = linkPaths(h("span", {}, ...withCode(text)));
  return h("div", { class: "row note" }, icon(name), words, action);
}

function login(look: string): HTMLElement {
  return button({ class: look }, command("login"), "Set up a provider…");
}

export function others(number: number): Child[] {
  const text = `${count(number, "other conversation")} in progress`;
  const attributes = { class: "link row", title: text, "aria-label": text };
  const face = [icon("comment-discussion"), h("span", { class: "short" }, String(number))];
  const long = h("span", { class: "long" }, text);
  return [number > 0 && button(attributes, command("history"), ...face, long)];
}

function failure(title: string, message: string, ...actions: Child[]): Node {
  return h(
    "div",
    { class: "card failure", role: "alert" },
    h("header", {}, icon("error"), h("h2", {}, title)),
    linkPaths(h("p", {}, ...withCode(message))),
    h("div", { class: "buttons" }, ...actions),
    h(
      "div",
      { class: "links" },
      button({ class: "link" }, command("openSettings"), "Settings"),
      button({ class: "link" }, command("showLog"), "Log"),
    ),
  );
}
