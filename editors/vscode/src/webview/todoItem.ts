// How one todo looks, in the conversation's list and in a step's.

import type { Todo, TodoStatus } from "../protocol";
import { h, icon } from "./dom";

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
    { class: "words" },
    h("span", { class: "task" }, content),
    tools && tools.length > 0 && h("span", { class: "tools" }, ` ${tools.join(", ")}`),
    result && h("span", { class: "note" }, result),
    error && h("span", { class: "note error" }, error),
  );
}

export function tally(todos: Todo[]): number {
  return todos.filter(({ status }) => status === "completed").length;
}
