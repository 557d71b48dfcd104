// The open question: its buttons, or the text that one of them needs.

import type { Choice, Question } from "../protocol";
import { button, h, icon, withCode, type Child } from "./dom";
import { keep, kept, post } from "./host";
import { caption, markdown } from "./markdown";

/** `toPrompt` puts the cursor in the prompt box, whose words answer with `question.typed`. */
export function question(question: Question | null, toPrompt: () => void): Child[] {
  if (!question) return [];
  const body = h("div", { class: "body" });
  const asking = choices(question, edit);

  function edit(choice: Choice, text: string): void {
    if (!question) return;
    if (choice === question.typed && !question.drafts[choice]) {
      toPrompt();
      return;
    }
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
  // Only the model's own question is Markdown. Any other may quote a command or a file's name.
  const title =
    question.kind === "ask"
      ? h("div", { class: "asked", tabindex: "0" }, markdown(question.title))
      : h("h2", {}, ...withCode(question.title));
  return [h("header", { role: "alert" }, icon("question"), title), body];
}

function choices(question: Question, edit: (choice: Choice, text: string) => void): Node[] {
  const { id, kind, labels, drafts, options } = question;
  const answer = (choice: Choice, text?: string) =>
    post({ type: "answer", question: id, choice, text });
  const choose = (choice: Choice) => {
    const text = drafts[choice];
    if (text !== undefined) edit(choice, text);
    else answer(choice);
  };
  const ready = options.map((option) =>
    button(
      { class: "secondary", "data-key": `${id} option ${option}` },
      () => answer("continue", option),
      caption(option),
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
    ...(ready.length > 0 ? [h("div", { class: "buttons options" }, ...ready)] : []),
    h("div", { class: "buttons" }, ...buttons),
  ];
}

function detail({ kind, detail }: Question): HTMLElement {
  if (kind === "review") return h("div", { class: "document", tabindex: "0" }, markdown(detail));
  const text = h("pre", { tabindex: "0" }, detail);
  // The buttons stay in view, so the user must be told if they would allow more than they see.
  const more = h(
    "div",
    { class: "unseen", hidden: "" },
    icon("arrow-down"),
    "Scroll to read it all",
  );
  const update = () => {
    more.hidden = text.scrollHeight <= text.clientHeight + 1;
    more.classList.toggle("seen", text.scrollHeight - text.scrollTop - text.clientHeight < 4);
  };
  text.addEventListener("scroll", update);
  new ResizeObserver(update).observe(text);
  return h("div", { class: "detail" }, text, more);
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
  // An edit of the detail takes its place.
  const about = question.detail && !question.drafts[choice] ? [detail(question)] : [];
  const buttons = h(
    "div",
    { class: "buttons" },
    send,
    button({ class: "secondary" }, cancel, "Cancel"),
  );
  return [...about, input, buttons];
}
