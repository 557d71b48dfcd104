// How one todo looks, in the conversation's list and in a step's.

import type { Todo, TodoStatus } from "../protocol";
import { h, icon } from "./dom";
import { inline } from "./markdown";

export const STATUSES: Record<TodoStatus, [icon: string, label: string]> = {
  pending: ["circle-large-outline", "Pending"],
  in_progress: ["loading", "In progress"],
  completed: ["pass-filled", "Completed"],
  failed: ["error", "Failed"],
  cancelled: ["circle-slash", "Cancelled"],
};

export function statusIcon(status: TodoStatus, active: boolean): HTMLElement {
  // A spinner would say that a stopped run still works.
  if (status === "in_progress" && !active) return icon("debug-pause", "Unfinished");
  return icon(...STATUSES[status]);
}

export function todoText({ content, tools, result, error }: Todo): HTMLElement {
  return h(
    "span",
    { class: "words", ...(tools?.length && { title: `Tools: ${tools.join(", ")}` }) },
    h("span", { class: "task" }, inline(content)),
    result && h("span", { class: "note" }, inline(result)),
    error && h("span", { class: "note error" }, inline(error)),
  );
}

export function tally(todos: Todo[]): number {
  return todos.filter(({ status }) => status === "completed").length;
}
