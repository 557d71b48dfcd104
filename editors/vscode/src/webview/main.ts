// The panel's page: it lays out the parts and hands them what the extension sends.

import type { PanelState, ToPanel } from "../messages";
import type { Completion, Question } from "../protocol";
import { isActive } from "../summary";
import { attempts } from "./attempts";
import { changes } from "./changes";
import { guardClicks } from "./clickGuard";
import { Composer } from "./composer";
import { drawer, h, type Child } from "./dom";
import { help } from "./help";
import { keep, kept, post } from "./host";
import { showImage } from "./images";
import { jobs } from "./jobs";
import { Layout } from "./layout";
import { followLinks, learnPaths, recheckPaths } from "./links";
import { others, outcome, standing, welcome } from "./notices";
import { question } from "./question";
import { Section, type Content } from "./section";
import { Steps } from "./steps";
import { Todos } from "./todos";
import { Transcript } from "./transcript";
import { figures, usage } from "./usage";

function part<Data>(attributes: Record<string, string>, fill: (data: Data) => Child[]) {
  const element = h("section", { tabindex: "-1", ...attributes });
  return { element, draw: drawer(element, fill) };
}

function card<Data>(name: string, label: string, fill: (data: Data) => Content) {
  const section = new Section(name, "card", label);
  return { section, element: section.element, draw: section.drawer(fill) };
}

const composer = new Composer();
const parts = {
  title: part({ class: "title" }, (title: string) => [
    title && h("h1", { class: "line", title }, title),
  ]),
  welcome: part({ class: "welcome" }, welcome),
  outcome: part({ class: "outcome", role: "status" }, outcome),
  help: part({ class: "card help", "aria-label": "Help" }, (commands?: Completion[]) =>
    help(commands, closeHelp),
  ),
  question: part({ class: "card question", "aria-label": "Question" }, (open: Question | null) =>
    question(open, () => composer.focus()),
  ),
  attempts: card("attempts", "Attempts", attempts),
  jobs: card("jobs", "Jobs", jobs),
  changes: card("changes", "Proposed changes", changes),
  usage: part({ class: "usage", "aria-label": "Usage" }, usage),
  others: part({ class: "others" }, others),
};
const todos = new Todos();
const steps = new Steps();
const transcript = new Transcript(parts.welcome.element, parts.outcome.element, parts.help.element);
const footer = h("footer", {}, parts.usage.element, parts.others.element);
document.body.append(
  parts.title.element,
  todos.section.element,
  steps.section.element,
  transcript.element,
  h(
    "div",
    { class: "cards" },
    parts.question.element,
    parts.attempts.element,
    parts.jobs.element,
    parts.changes.element,
  ),
  composer.element,
  footer,
);
const layout = new Layout(transcript.element, footer, [
  parts.changes.section,
  parts.attempts.section,
  parts.jobs.section,
  todos.section,
  steps.section,
]);

let latest: PanelState | undefined;

function closeHelp(): void {
  parts.help.draw(undefined);
  composer.focus();
}

/** Files may have come or gone when this changes. */
function filesKey({ conversation, summary, files }: PanelState): string {
  return JSON.stringify([conversation, summary?.state, files.map((it) => it.newPath ?? it.path)]);
}

function draw(state: PanelState): void {
  const { conversation, summary, files, asides, health, hasNoModel } = state;
  const active = summary !== undefined && isActive(summary);
  document.body.toggleAttribute("hidden", false);
  document.body.dataset.state = summary?.state ?? "new";
  if (latest && filesKey(latest) !== filesKey(state)) recheckPaths();
  if (conversation !== latest?.conversation || summary?.run !== latest.summary?.run) {
    parts.help.draw(undefined);
  }
  latest = state;
  if (files.length > 0 && kept().reviewed !== summary?.run) keep({ reviewed: summary?.run });

  parts.title.draw(summary?.title ?? "");
  todos.draw({ conversation, todos: summary?.todos ?? [], active, revision: asides.revision });
  const isBlank = !conversation || health.state === "failed";
  parts.welcome.draw(isBlank ? { health, hasNoModel } : undefined);
  parts.outcome.draw(standing(state));
  parts.question.draw(summary?.question ?? null);
  parts.attempts.draw({ all: summary?.attempts ?? [], active });
  parts.jobs.draw(summary?.jobs ?? []);
  parts.changes.draw({
    files,
    size: state.size,
    check: summary?.check ?? null,
    problems: summary?.problems ?? [],
    unknown: summary?.problemsUnknown ?? [],
    parked: summary?.parked ?? null,
    reviewed: Boolean(summary?.run) && kept().reviewed === summary?.run,
  });
  parts.usage.draw(figures(summary));
  parts.others.draw(state.others);
  composer.draw(state);
}

function receive(message: ToPanel): void {
  switch (message.type) {
    case "state":
      draw(message.state);
      break;
    case "redraw":
      transcript.reset(message.transcript);
      break;
    case "event":
      transcript.apply(message.event);
      break;
    case "steps":
      steps.draw(message.run, message.steps);
      break;
    case "drafts":
      composer.draft.load(message.drafts);
      if (latest) composer.draw(latest);
      break;
    case "prompt":
      composer.restore(message.text);
      break;
    case "mention":
      composer.mention(message.text);
      break;
    case "sent":
      composer.draft.isSending = false;
      break;
    case "completions":
      composer.completions.offer(message.word, message.items);
      break;
    case "help":
      parts.help.draw(message.commands);
      transcript.follow();
      break;
    case "paths":
      learnPaths(message.exist);
      break;
    case "image":
      showImage(message.id, message.url);
      break;
    case "addTodo":
      todos.add();
      break;
    case "focus":
      composer.focus();
      break;
  }
}

window.addEventListener("message", ({ data, origin }: MessageEvent<ToPanel[]>) => {
  if (origin !== window.origin) return;
  data.forEach(receive);
  if (!latest) return;
  layout.update(latest.conversation, latest.summary?.question?.id);
  // Once a provider is set up, the footer no longer gives the failure's reason.
  transcript.draw(latest.asides.isMended ? undefined : latest.summary);
});
setInterval(() => {
  if (!latest) return;
  parts.usage.draw(figures(latest.summary));
  parts.outcome.draw(standing(latest));
}, 1000);
followLinks();
guardClicks(transcript.element);
post({ type: "ready" });
