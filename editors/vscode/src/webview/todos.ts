// The conversation's todos, which the user can edit. Each edit sends the whole list, and shows
// when the server sends it back.

import type { Todo, TodoStatus } from "../protocol";
import { drawer, h, iconButton } from "./dom";
import { post } from "./host";
import { caption } from "./markdown";
import { Section } from "./section";
import { STATUSES, statusIcon, tally, todoText } from "./todoItem";

interface Shown {
  conversation?: string | null;
  todos: Todo[];
  active: boolean;
  revision?: string;
}

export class Todos {
  private shown: Shown = { todos: [], active: false };
  /** While the user types in the list, it stays as it is. */
  private input: HTMLInputElement | undefined;

  private readonly tally = h("span", { class: "tally" });
  private readonly current = h("span", { class: "line current" });
  private readonly bar = h("progress", { "aria-label": "Todos completed" });
  private readonly list = h("ul", { "aria-label": "Todos", tabindex: "-1" });
  private readonly revision = h("p", { class: "revision" });
  readonly section = new Section("todos", "pinned", "Todos");

  constructor() {
    const { heading, actions, body, element } = this.section;
    heading.append(h("strong", {}, "Todos"), this.current, this.tally);
    actions.append(iconButton("add", "Add a todo", () => this.add()));
    body.append(this.list, this.revision);
    element.append(this.bar);
  }

  draw(shown: Shown): void {
    const switched = shown.conversation !== this.shown.conversation;
    this.shown = shown;
    if (switched) this.closeInput();
    if (this.input) return;
    const { todos, active, revision } = shown;
    this.section.element.hidden = todos.length === 0;
    this.drawList({ todos, active });
    this.drawRevision(revision);
  }

  add(): void {
    this.closeInput();
    const row = h("li", { class: "pending new" }, statusIcon("pending", false));
    this.section.element.hidden = this.list.hidden = false;
    this.section.choose(true);
    this.list.append(row);
    this.type(row, "", (content) =>
      this.send([...this.shown.todos, { content, status: "pending" }]),
    );
  }

  private readonly drawRevision = drawer(this.revision, (reason: string | undefined) => [
    reason && `Revised: ${reason}`,
  ]);

  private readonly drawList = drawer(this.list, ({ todos, active }: Shown) => {
    const current = todos.find(({ status }) => status === "in_progress")?.content ?? "";
    this.tally.textContent = `${tally(todos)} of ${todos.length}`;
    this.bar.max = todos.length || 1;
    this.bar.value = tally(todos);
    if (current !== this.current.title) {
      requestAnimationFrame(() =>
        this.list.querySelector(".in_progress")?.scrollIntoView({ block: "nearest" }),
      );
    }
    this.current.title = current;
    this.current.replaceChildren(caption(current));
    return todos.map((todo, index) => this.row(todo, index, todos, active));
  });

  private row(todo: Todo, index: number, todos: Todo[], active: boolean): HTMLElement {
    const { content } = todo;
    const status = h(
      "select",
      { "aria-label": `Status of ${content}`, title: "Change the status" },
      ...Object.entries(STATUSES).map(([value, [, label]]) => h("option", { value }, label)),
    );
    status.value = todo.status;
    status.addEventListener("change", () =>
      this.send(withStatus(todos, index, status.value as TodoStatus)),
    );
    const move = (name: "up" | "down", to: number) => {
      const control = iconButton(`arrow-${name}`, `Move ${name}: ${content}`, () =>
        this.send(todos.toSpliced(index, 1).toSpliced(to, 0, todo)),
      );
      control.disabled = to < 0 || to >= todos.length;
      return control;
    };
    const reword = () => this.type(row, content, (words) => this.reword(todo, index, words));
    const words = todoText(todo);
    words.addEventListener("dblclick", reword);
    const row: HTMLElement = h(
      "li",
      { class: todo.status },
      h("span", { class: "status" }, statusIcon(todo.status, active), status),
      words,
      h(
        "span",
        { class: "actions" },
        iconButton("edit", `Reword: ${content}`, reword),
        move("up", index - 1),
        move("down", index + 1),
        iconButton("close", `Remove: ${content}`, () => this.send(todos.toSpliced(index, 1))),
      ),
    );
    return row;
  }

  /** The model may have changed the list while the user typed. */
  private reword(old: Todo, index: number, content: string): void {
    const { todos } = this.shown;
    const isIt = (todo?: Todo) => todo?.content === old.content;
    const at = isIt(todos[index]) ? index : todos.findIndex(isIt);
    if (at < 0) this.send([...todos, { ...old, content, status: "pending" }]);
    else this.send(todos.map((todo, other) => (other === at ? { ...todo, content } : todo)));
  }

  private type(row: HTMLElement, text: string, commit: (text: string) => void): void {
    const input = h("input", { type: "text", "aria-label": "Todo" });
    const finish = (typed: string) => {
      if (this.input !== input) return;
      this.closeInput();
      if (typed && typed !== text) commit(typed);
      this.draw(this.shown);
    };
    input.value = text;
    input.addEventListener("blur", () => finish(input.value.trim()));
    input.addEventListener("keydown", ({ key, isComposing }) => {
      if (isComposing || (key !== "Enter" && key !== "Escape")) return;
      finish(key === "Enter" ? input.value.trim() : "");
      this.list.focus();
    });
    row.append(input);
    input.focus();
    this.input = input;
  }

  private closeInput(): void {
    const { input } = this;
    this.input = undefined;
    (input?.closest(".new") ?? input)?.remove();
  }

  private send(todos: Todo[]): void {
    post({ type: "todos", todos });
  }
}

/** Only one todo can be in progress. */
function withStatus(todos: Todo[], index: number, status: TodoStatus): Todo[] {
  return todos.map((todo, other) => {
    if (other === index) return { ...todo, status };
    const yields = status === "in_progress" && todo.status === status;
    return yields ? { ...todo, status: "pending" } : todo;
  });
}
