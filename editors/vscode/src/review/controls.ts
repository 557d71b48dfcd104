// What the user can do with a hunk, in words. Lenses, hovers and the status bar all draw these.

import { withoutIcons } from "../pickers";
import { count, problemText } from "../words";
import { targetOf, type Decision, type Target } from "./hunks";
import type { Spot } from "./spots";
import { isDescribed } from "./text";

export interface Control {
  title: string;
  tooltip: string;
  command: string;
  arguments: Target[];
}

export function control(title: string, name: string, tooltip: string, target?: Target): Control {
  // A lens drops a plain space after an icon.
  const spaced = title.replace(/^(\$\(\S+\)) /, "$1\u00a0");
  return {
    title: spaced,
    tooltip,
    command: `pairls.ui.${name}`,
    arguments: target ? [target] : [],
  };
}

/** The ways to decide. Where the new text is not all in sight, the diff takes the place of Accept. */
export function choices({ hunk, decision, isWhole }: Spot): Control[] {
  const target = targetOf(hunk);
  const toDiff = (title: string) => control(title, "diff", "Show all of it in the diff", target);
  if (hunk.conflict) {
    const shown = { ...target, oldText: hunk.oldText };
    return [
      control("$(warning) Keep mine", "rejectHunk", "You changed these lines too", target),
      isWhole
        ? control("Take proposed", "acceptHunk", "Replace your text", shown)
        : toDiff("See proposed"),
      control("Redo on my text", "redoHunk", "Have the model make its change again", target),
    ];
  }
  return [
    isWhole
      ? control(`$(check) Accept${subject(decision)}`, "acceptHunk", "Accept this change", target)
      : toDiff(`$(diff) Review ${size(decision)}`),
    control("$(close) Reject", "rejectHunk", "Reject this change", target),
  ];
}

/** What follows the choices in a row. */
export function extras({ hunk, decision, isWhole, drawing }: Spot): Control[] {
  const target = targetOf(hunk);
  const problems = decision.flatMap((it) => it.problems);
  const canRefine = hunk.newText && !hunk.conflict && !hunk.generated && !isDescribed(hunk);
  const errors = `$(error) ${count(problems.length, "error")}`;
  return [
    canRefine && control("Refine…", "editSelection", "Say what should be different", target),
    drawing && isWhole && control("Diff", "diff", "Show this file's diff", target),
    problems.length > 0 &&
      control(errors, "diffProblem", problems.map(problemText).join("\n"), target),
  ].filter((it) => !!it);
}

function subject(decision: Decision): string {
  const [hunk] = decision;
  if (decision.length > 1) return ` all ${decision.length} changes in this generated file`;
  return {
    edit: isDescribed(hunk) ? ` ${hunk.newText.trim()}` : "",
    create: " new file",
    delete: " deleting this file",
    rename: ` renaming to ${withoutIcons(hunk.newPath ?? "")}`,
  }[hunk.kind];
}

function size(decision: Decision): string {
  const sum = (key: "added" | "removed") => decision.reduce((total, it) => total + it[key], 0);
  return `+${sum("added")}${sum("removed") > 0 ? ` −${sum("removed")}` : ""}`;
}
