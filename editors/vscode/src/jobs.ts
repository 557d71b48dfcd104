// The commands for jobs. The panel names the job; from the palette, the user picks one.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Panel } from "./panel";
import { withoutIcons } from "./pickers";
import type { JobInfo } from "./protocol";
import type { Server } from "./server";
import { jobState } from "./words";

/** A job's id, and one of its URLs. */
type Named = { number?: number; uri?: string };

export function jobCommands(server: Server, conversations: Conversations, panel: Panel) {
  const jobs = (named?: Named) =>
    (conversations.summary?.jobs ?? []).filter(({ id }) => id === (named?.number ?? id));

  async function send(name: "stopJob" | "jobLog" | "grantJob", among: JobInfo[], none: string) {
    const conversation = conversations.current;
    const items = among.map((job) => item(job, jobState(job)));
    const picked = await choose(items, none);
    if (picked) await server.send(name, { conversation, id: picked.id });
  }

  return {
    startJob: async () => {
      const conversation = conversations.current;
      const command = await vscode.window.showInputBox({
        title: "Start a job",
        prompt: "It runs in the background, on your files with the proposed changes",
        placeHolder: "npm run dev",
      });
      if (!command?.trim()) return;
      const started = await server.send("startJob", { conversation, command });
      if (started.conversation !== conversations.current) conversations.show(started.conversation);
      await panel.focus();
    },
    openJob: async (named?: Named) => {
      const items = jobs(named).flatMap((job) =>
        job.urls.filter((url) => url === (named?.uri ?? url)).map((url) => item(job, url)),
      );
      const picked = await choose(items, "No job listens on a port.");
      // Over Remote, this also forwards the port to the user's machine.
      if (picked) await vscode.env.openExternal(vscode.Uri.parse(picked.description, true));
    },
    jobLog: (named?: Named) => send("jobLog", jobs(named), "There is no job here."),
    stopJob: (named?: Named) => {
      const running = jobs(named).filter((job) => job.running);
      return send("stopJob", running, "No job is running.");
    },
    grantJob: (named?: Named) => send("grantJob", jobs(named), "There is no job here."),
  };
}

function item({ id, command }: JobInfo, description: string) {
  return { id, label: withoutIcons(command), description };
}

async function choose<Item extends vscode.QuickPickItem>(items: Item[], none: string) {
  if (items.length === 0) throw new Error(none);
  if (items.length === 1) return items[0];
  return vscode.window.showQuickPick(items, {
    placeHolder: "Which job?",
    matchOnDescription: true,
  });
}
