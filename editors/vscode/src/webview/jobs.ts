// The conversation's background commands.

import type { JobInfo } from "../protocol";
import { count, jobState } from "../words";
import { button, h, icon, iconButton } from "./dom";
import { command } from "./host";
import type { Content } from "./section";

export function jobs(all: JobInfo[]): Content {
  if (all.length === 0) return {};
  // The list scrolls, so what runs comes first, and then the latest.
  const sorted = all.toSorted((a, b) => Number(b.running) - Number(a.running) || b.id - a.id);
  const running = all.filter((job) => job.running).length;
  return {
    heading: [
      h("strong", {}, count(all.length, "job")),
      running > 0 && h("span", { class: "line current" }, `${running} running`),
    ],
    actions: [iconButton("add", "Start a job", command("startJob"))],
    body: [h("ul", {}, ...sorted.map(row))],
  };
}

function row(job: JobInfo): Node {
  const { id: number, running, urls, hidden } = job;
  const link = (text: string, label: string, onClick: () => void) =>
    button({ class: "link", title: label, "aria-label": label }, onClick, text);
  const open = (uri: string) =>
    link(
      urls.length > 1 ? `Open :${new URL(uri).port}` : "Open",
      `Open ${uri}`,
      command("openJob", { number, uri }),
    );
  const names = hidden.join(", ");
  const grant = `Restart with ${names}`;
  return h(
    "li",
    { class: running ? "running" : "ended" },
    icon(symbol(job)),
    h(
      "div",
      { class: "words" },
      h("code", { title: job.command }, job.command),
      h(
        "div",
        { class: "links" },
        h("span", { class: "dim" }, jobState(job)),
        ...urls.map(open),
        link("Log", `Log of job ${number}`, command("jobLog", { number })),
        running && link("Stop", `Stop job ${number}`, command("stopJob", { number })),
      ),
      running &&
        hidden.length > 0 &&
        h(
          "div",
          { class: "links" },
          h("span", { class: "flag" }, `It cannot read ${names}.`),
          button(
            { class: "link", "data-key": `grant ${number}` },
            command("grantJob", { number }),
            grant,
          ),
        ),
    ),
  );
}

function symbol({ running, exitCode }: JobInfo): string {
  if (running) return "play-circle";
  if (exitCode === null) return "debug-stop";
  return exitCode === 0 ? "pass-filled" : "error";
}
