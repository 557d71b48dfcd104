import type { Todo, TodoStatus } from "../protocol";
import { drawer, h, icon } from "./dom";
import { keep, kept } from "./host";

const LOOKS: Record<TodoStatus, [icon: string, label: string]> = {
  pending: ["circle-large-outline", "Pending"],
  in_progress: ["loading", "In progress"],
  completed: ["pass-filled", "Completed"],
  failed: ["error", "Failed"],
  cancelled: ["circle-slash", "Cancelled"],
};

export class Todos {
  private readonly tally = h("span", { class: "tally" });
  private readonly current = h("span", { class: "line current" });
  private readonly bar = h("progress", { "aria-label": "Todos completed" });
  private readonly list = h("ul", { "aria-label": "Todos" });
  readonly element = h(
    "details",
    { class: "todos", hidden: "" },
    h(
      "summary",
      {},
      icon("chevron-right"),
      h("h2", {}, "Todos"),
      this.current,
      this.tally,
      this.bar,
    ),
    this.list,
  );

  constructor() {
    this.element.open = !kept().todosFolded;
    this.element.addEventListener("toggle", () => keep({ todosFolded: !this.element.open }));
  }

  readonly draw = drawer(this.list, ({ todos, active }: { todos: Todo[]; active: boolean }) => {
    const done = todos.filter(({ status }) => status === "completed").length;
    this.element.hidden = todos.length === 0;
    this.tally.textContent = `${done} of ${todos.length}`;
    this.current.textContent = todos.find(({ status }) => status === "in_progress")?.content ?? "";
    this.bar.max = todos.length || 1;
    this.bar.value = done;
    requestAnimationFrame(() =>
      this.list.querySelector(".in_progress")?.scrollIntoView({ block: "nearest" }),
    );
    return todos.map(({ content, status }) => {
      // A spinner would say that a stopped run still works.
      const [name, label] =
        status === "in_progress" && !active ? ["debug-pause", "Unfinished"] : LOOKS[status];
      return h("li", { class: status }, icon(name, label), h("span", {}, content));
    });
  });
}
