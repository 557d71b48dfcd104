// What sending the prompt box does: a built-in command, an answer, a steer or a run.

import type { Attachments } from "./attachments";
import type { Conversations } from "./conversations";
import type { Prompt, ToPanel } from "./messages";
import { parseOptions } from "./options";
import { activeSelection } from "./selection";
import type { Server } from "./server";
import { isActive } from "./summary";

export class Prompts {
  constructor(
    private readonly server: Server,
    private readonly conversations: Conversations,
    private readonly attachments: Attachments,
    private readonly post: (message: ToPanel) => void,
  ) {}

  async send(prompt: Prompt): Promise<void> {
    const { current: conversation, summary } = this.conversations;
    const { text, mode, model, answers } = prompt;
    if (await this.runBuiltin(text)) return;
    if (answers) {
      await this.server.send("answer", { conversation, ...answers, text });
      return;
    }
    const attached = this.attachments.of(conversation);
    const images = attached.map(({ url }) => url.slice(url.indexOf(",") + 1));
    if (conversation !== undefined && (!summary || isActive(summary))) {
      await this.server.send("steer", { conversation, text, images });
    } else {
      const { uri, range } = (prompt.withContext ? activeSelection() : undefined) ?? {};
      const options = parseOptions(prompt.options);
      const run = { conversation, prompt: text, mode, model, options, uri, range, images };
      const started = await this.server.send("run", run);
      if (started.conversation !== this.conversations.current) {
        this.conversations.show(started.conversation);
      }
    }
    for (const { id } of attached) this.attachments.remove(id);
  }

  /** Says whether the text was such a command. A prompt file of the same name is not. */
  private async runBuiltin(text: string): Promise<boolean> {
    const word = /^\/\S+/.exec(text)?.[0];
    if (!word) return false;
    const commands = await this.server.send("complete", { text: "/", builtin: true });
    if (!commands.some((command) => command.builtin && command.text === word)) return false;
    if (word !== text) throw new Error(`${word} takes nothing after it.`);
    const conversation = this.conversations.current;
    if (word === "/clear") this.conversations.show(undefined);
    else if (word !== "/compact") this.post({ type: "help", commands });
    else if (conversation === undefined) throw new Error("There is nothing to compact yet.");
    else await this.server.send("compact", { conversation });
    return true;
  }
}
