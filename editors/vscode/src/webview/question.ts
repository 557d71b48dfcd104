import type { Choice, Question } from "../protocol";
import { button, h, icon, type Child } from "./dom";
import { post } from "./host";

export function question(question: Question | null): Child[] {
  if (!question) return [];
  const { id, title, detail, choices, labels } = question;
  const note = h("input", {
    type: "text",
    placeholder: "If you refuse, say why (optional)",
    "aria-label": "Your reason for refusing",
  });
  const answer = (choice: Choice) => () =>
    post({ type: "answer", question: id, choice, text: note.value.trim() || undefined });
  return [
    h("header", { role: "alert" }, icon("question"), h("h2", {}, title)),
    detail && h("pre", { tabindex: "0" }, detail),
    note,
    h(
      "div",
      { class: "buttons" },
      ...choices.map((choice) =>
        button(
          { class: choice === "continue" ? "primary" : "secondary", "data-key": `${id} ${choice}` },
          answer(choice),
          labels[choice] ?? choice,
        ),
      ),
    ),
  ];
}
