// The workflow's tree. A finished step folds by itself, and only unfolded rows are in the page.

import type { Step, StepState } from "../protocol";
import { button, drawer, h, icon, type Child } from "./dom";
import { caption, markdown } from "./markdown";
import { Section } from "./section";
import { statusIcon, tally, todoText } from "./todoItem";
import { dollars, tokens } from "./usage";

const STATES: Record<StepState, [icon: string, label: string]> = {
  running: ["loading", "Running"],
  done: ["pass-filled", "Done"],
  failed: ["error", "Failed"],
  cancelled: ["circle-slash", "Cancelled"],
};

interface Row {
  /** A path can come again in a loop, so its place in the list is what names a step. */
  index: number;
  step: Step;
  depth: number;
  /** Unset if there is nothing to unfold. */
  open?: boolean;
}

export class Steps {
  private steps: Step[] = [];
  /** What the user has folded or unfolded. */
  private readonly chosen = new Map<number, boolean>();
  private readonly rows = new Map<number, { element: HTMLElement; draw: (row: Row) => void }>();
  private run: string | null | undefined;

  private readonly tally = h("span", { class: "tally" });
  private readonly current = h("span", { class: "line current" });
  private readonly list = h("ul", { "aria-label": "Steps" });
  readonly section = new Section("steps", "pinned", "Steps");

  constructor() {
    this.section.heading.append(h("strong", {}, "Steps"), this.current, this.tally);
    this.section.body.append(this.list);
  }

  draw(run: string | null | undefined, steps: Step[]): void {
    if (run !== this.run) this.chosen.clear();
    const grew = steps.length > this.steps.length;
    [this.run, this.steps] = [run, steps];
    const running = steps.filter(({ state }) => state === "running");
    this.section.element.hidden = steps.length === 0;
    this.tally.textContent = `${steps.length - running.length} of ${steps.length}`;
    this.current.textContent = running.at(-1)?.step ?? "";
    this.drawRows();
    // It follows the newest step, unless the user is in the list.
    if (grew && !this.list.matches(":hover, :focus-within")) {
      this.rows.get(steps.length - 1)?.element.scrollIntoView({ block: "nearest" });
    }
  }

  private drawRows(): void {
    const visible = this.visible();
    const wanted = new Set(visible.map(({ index }) => index));
    for (const [index, { element }] of this.rows) {
      if (wanted.has(index)) continue;
      element.remove();
      this.rows.delete(index);
    }
    let next = this.list.firstElementChild;
    for (const row of visible) {
      const view = this.rows.get(row.index) ?? this.newRow(row.index);
      view.draw(row);
      if (view.element === next) next = next.nextElementSibling;
      else this.list.insertBefore(view.element, next);
    }
  }

  private visible(): Row[] {
    const children = new Map<number | undefined, [number, Step][]>();
    const latest = new Map<string, number>();
    for (const [index, step] of this.steps.entries()) {
      const parent = latest.get(step.step.slice(0, -step.name.length - 1));
      const siblings = children.get(parent) ?? [];
      siblings.push([index, step]);
      children.set(parent, siblings);
      latest.set(step.step, index);
    }
    const below = (parent: number | undefined, depth: number): Row[] =>
      (children.get(parent) ?? []).flatMap(([index, step]) => {
        if (!children.has(index) && step.todos.length === 0 && !step.summary && !step.title) {
          return [{ index, step, depth }];
        }
        const open =
          this.chosen.get(index) ?? (step.state === "running" || step.state === "failed");
        return [{ index, step, depth, open }, ...(open ? below(index, depth + 1) : [])];
      });
    return below(undefined, 0);
  }

  private newRow(index: number) {
    const element = h("li");
    const draw = drawer(element, (row: Row) => {
      element.className = row.step.state;
      element.ariaLevel = String(row.depth + 1);
      element.style.setProperty("--depth", String(row.depth));
      return content(row, () => {
        if (row.open === undefined) return;
        this.chosen.set(index, !row.open);
        this.drawRows();
      });
    });
    this.rows.set(index, { element, draw });
    return { element, draw };
  }
}

function content({ step, open }: Row, toggle: () => void): Child[] {
  const { name, kind, title, state, summary, todos, usage } = step;
  const used = usage.inputTokens + usage.outputTokens;
  const figures = [
    todos.length > 0 && `${tally(todos)}/${todos.length}`,
    used > 0 && tokens(used),
    usage.cost !== null && !usage.onChatgptPlan && used > 0 && dollars(usage.cost),
  ];
  const gist = [title, summary].filter(Boolean).join(" · ");
  const head = button(
    { class: "row", title: `${step.step} (${kind})`, "data-key": "step" },
    toggle,
    icon(open === undefined ? "blank" : open ? "chevron-down" : "chevron-right"),
    icon(...STATES[state]),
    h("span", { class: "line" }, name, " ", !open && h("span", { class: "dim" }, caption(gist))),
    h(
      "span",
      { class: "figures", title: "Todos, tokens and cost" },
      figures.filter(Boolean).join(" · "),
    ),
  );
  if (open !== undefined) head.ariaExpanded = String(open);
  if (!open) return [head];
  return [
    head,
    title && h("div", { class: "inside" }, markdown(title)),
    summary && h("div", { class: "inside dim" }, markdown(summary)),
    ...todos.map((todo) =>
      h(
        "div",
        { class: `inside todo ${todo.status}` },
        statusIcon(todo.status, state === "running"),
        todoText(todo),
      ),
    ),
  ];
}
