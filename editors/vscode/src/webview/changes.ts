// The changed files, the check's result, the errors, and the buttons that decide on them.

import type { ChangedFile, PanelState } from "../messages";
import type { Check, CheckState, Parked, Problem } from "../protocol";
import { count } from "../words";
import { button, counts, h, icon, iconButton } from "./dom";
import { command } from "./host";
import { problemRows } from "./problems";
import type { Content } from "./section";

const KINDS = {
  edit: ["diff-modified", "Changed"],
  create: ["diff-added", "New"],
  delete: ["diff-removed", "Deleted"],
  rename: ["diff-renamed", "Renamed"],
} as const;

const CHECKS: Record<CheckState, string> = {
  running: "loading",
  passed: "pass-filled",
  failed: "error",
  unchecked: "circle-large-outline",
};

const SHARED = "Its counts and buttons cover another conversation's hunks too";

interface Changes extends Pick<PanelState, "files" | "size"> {
  check: Check | null;
  problems: Problem[];
  unknown: string[];
  parked: Parked | null;
  /** Whether this run had hunks earlier, so that there may be something to undo. */
  reviewed: boolean;
}

export function changes(state: Changes): Content {
  const { files, size, check, problems, unknown, parked, reviewed } = state;
  if (parked) return parkedNotice(parked);
  const undo = iconButton("discard", "Undo last accept or reject", command("undo"));
  if (files.length === 0) {
    if (!reviewed) return {};
    return {
      heading: [h("span", { class: "line dim" }, "Nothing left to review")],
      actions: [undo],
      body: [check && check.state !== "unchecked" && checkRow(check, files)],
    };
  }
  const conflicts = files.some((file) => file.conflicts > 0);
  return {
    heading: [
      h("strong", {}, count(files.length, "file")),
      counts(size.added, size.removed),
      // Folding must not hide a reason against accepting.
      h(
        "span",
        { class: "current row" },
        check && check.state !== "unchecked" && icon(CHECKS[check.state], check.label),
        problems.length > 0 && icon("error", `Adds ${count(problems.length, "error")}`),
        conflicts && icon("warning", "Has conflicts"),
      ),
    ],
    actions: [
      h("span", { class: "tools" }, undo),
      iconButton("diff-multiple", "Review the whole proposal", command("review")),
      h(
        "div",
        { class: "buttons" },
        button({ class: "primary" }, command("acceptAll"), "Accept all"),
        button({ class: "secondary" }, command("rejectAll"), "Reject all"),
      ),
    ],
    body: [
      h("ul", { class: "files" }, ...files.map(fileRow)),
      check && checkRow(check, files),
      ...problemRows(problems, unknown),
    ],
  };
}

function parkedNotice({ branch, hunks }: Parked): Content {
  const bring = button({ class: "secondary" }, command("bring"), "Bring along");
  const note = ["The proposal comes back when you return to ", h("code", {}, branch), "."];
  return {
    heading: [h("strong", {}, `${count(hunks, "hunk")} parked`)],
    actions: [h("div", { class: "buttons" }, bring)],
    body: [h("div", { class: "dim", role: "status" }, ...note)],
  };
}

function fileRow(file: ChangedFile): Node {
  const { uri, path, newPath, kind, added, removed, conflicts, generated, isShared } = file;
  const cut = Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\"));
  const note = newPath ? `→ ${newPath}` : path.slice(0, Math.max(cut, 0));
  const [name, label] = KINDS[kind];
  return h(
    "li",
    { class: kind },
    button(
      { class: "file", title: newPath ? `${path} → ${newPath}` : path },
      command("openFile", { uri }),
      conflicts > 0 ? icon("warning", count(conflicts, "conflict")) : icon(name, label),
      h("span", { class: "line" }, path.slice(cut + 1), " ", h("span", { class: "dim" }, note)),
      generated && h("span", { class: "tag" }, "generated"),
      isShared && h("span", { class: "tag", title: SHARED }, "shared"),
      counts(added, removed),
    ),
    iconButton("diff", `Diff ${path}`, command("diff", { uri })),
    iconButton("check", `Accept ${path}`, command("acceptFile", { uri })),
    iconButton("close", `Reject ${path}`, command("rejectFile", { uri })),
  );
}

function checkRow({ command: line, state, label }: Check, files: ChangedFile[]): Node {
  const idle = state !== "running";
  return h(
    "div",
    { class: `check ${state}`, role: "status" },
    icon(CHECKS[state]),
    h("span", { class: "text" }, label, " ", h("code", {}, line)),
    idle &&
      files.length > 0 &&
      iconButton("beaker", "Check what was accepted", command("checkAccepted")),
    idle && iconButton("refresh", "Check again", command("check")),
  );
}
