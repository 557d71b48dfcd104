// The open question: its buttons, or the text that one of them needs.

import type { Choice, Question, QuestionKind } from "../protocol";
import { button, h, icon, withCode, type Child } from "./dom";
import { keep, kept, post } from "./host";
import { Markdown } from "./markdown";

/** Where `stop` refuses one thing, and the model is given the reason. */
const REFUSABLE: QuestionKind[] = ["command", "access", "workspace", "save", "external"];

export function question(question: Question | null): Child[] {
  if (!question) return [];
  const body = h("div", { class: "body" });
  const asking = choices(question, edit);

  function edit(choice: Choice, text: string): void {
    if (!question) return;
    const form = draft(question, choice, text, () => {
      body.replaceChildren(...asking);
      body.querySelector<HTMLElement>(`[data-key$=" ${choice}"]`)?.focus();
    });
    body.replaceChildren(...form);
    if (document.hasFocus()) body.querySelector("textarea")?.focus();
  }

  const { answer } = kept();
  if (answer?.question === question.id) edit(answer.choice, answer.text);
  else body.append(...asking);
  const title = h("h2", {}, ...withCode(question.title));
  return [h("header", { role: "alert" }, icon("question"), title), body];
}

function choices(question: Question, edit: (choice: Choice, text: string) => void): Node[] {
  const { id, kind, labels, drafts, options } = question;
  const answer = (choice: Choice, text?: string) =>
    post({ type: "answer", question: id, choice, text });
  const reason = h("input", {
    type: "text",
    placeholder: "If you refuse, say why (optional)",
    "aria-label": "Your reason for refusing",
  });
  const choose = (choice: Choice) => {
    const text = drafts[choice];
    if (text !== undefined) edit(choice, text);
    else answer(choice, (choice === "stop" && reason.value.trim()) || undefined);
  };
  const ready = options.map((option) =>
    button(
      { class: "secondary", "data-key": `${id} option ${option}` },
      () => answer("continue", option),
      option,
    ),
  );
  const buttons = question.choices.map((choice) =>
    button(
      {
        class: choice === "continue" && kind !== "ask" ? "primary" : "secondary",
        "data-key": `${id} ${choice}`,
      },
      () => choose(choice),
      labels[choice] ?? choice,
      choice in drafts && "…",
    ),
  );
  return [
    ...(question.detail ? [detail(question)] : []),
    ...(REFUSABLE.includes(kind) ? [reason] : []),
    ...(ready.length > 0 ? [h("div", { class: "buttons options" }, ...ready)] : []),
    h("div", { class: "buttons" }, ...buttons),
  ];
}

function detail({ kind, detail }: Question): HTMLElement {
  if (kind !== "review") return h("pre", { tabindex: "0" }, detail);
  const markdown = new Markdown();
  markdown.set(detail);
  return h("div", { class: "document", tabindex: "0" }, markdown.element);
}

function draft(question: Question, choice: Choice, text: string, back: () => void): Node[] {
  const input = h("textarea", { "aria-label": question.labels[choice] ?? choice });
  const send = button(
    { class: "primary", title: "Ctrl+Enter" },
    () => post({ type: "answer", question: question.id, choice, text: input.value }),
    "Send answer",
  );
  const cancel = () => {
    keep({ answer: undefined });
    back();
  };
  const typed = () => {
    send.disabled = !input.value.trim();
    keep({ answer: { question: question.id, choice, text: input.value } });
  };
  input.value = text;
  typed();
  input.addEventListener("input", typed);
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") cancel();
    else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  });
  // Feedback is about the detail, while an edit takes its place.
  const about = question.detail && !question.drafts[choice] ? [detail(question)] : [];
  const buttons = h(
    "div",
    { class: "buttons" },
    send,
    button({ class: "secondary" }, cancel, "Cancel"),
  );
  return [...about, input, buttons];
}
