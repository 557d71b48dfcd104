// A scripted Chat Completions server. A request waits until the test gives it a reply.

import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { until } from "./until.mjs";

let nextId = 0;

export const text = (words) => words.split(/(?<= )/).map((content) => ({ content }));
export const reasoning = (words) => [{ reasoning_content: words }];
export const calls = (...list) =>
  list.map(([name, args], index) => ({
    tool_calls: [
      { index, id: `id${nextId++}`, function: { name, arguments: JSON.stringify(args) } },
    ],
  }));

export class Model {
  /** The body of the request that was answered last. */
  request;
  #waiting = [];
  #generation = 0;
  #server = http.createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (body && request.url.startsWith(`/${this.#generation}/`))
      this.#waiting.push({ body, response });
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  /** A new base URL, so that the run of a failed scenario cannot take the next one's replies. */
  freshUrl() {
    this.#waiting = [];
    return `http://127.0.0.1:${this.#server.address().port}/${++this.#generation}/v1`;
  }

  /** Waits for a request, and leaves its reply open until `end`. */
  async stream() {
    const { body, response } = await until("a request to the model", () => {
      this.#waiting = this.#waiting.filter(({ response }) => !response.destroyed);
      return this.#waiting.shift();
    });
    this.request = body;
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    const event = (data) => response.write(`data: ${JSON.stringify(data)}\n\n`);
    let reason = "stop";
    return {
      send(deltas) {
        if (deltas.some((delta) => delta.tool_calls)) reason = "tool_calls";
        for (const delta of deltas) event({ choices: [{ delta }] });
      },
      end() {
        event({ choices: [{ delta: {}, finish_reason: reason }] });
        event({ choices: [], usage: { prompt_tokens: 2100, completion_tokens: 140, cost: 0.004 } });
        response.end("data: [DONE]\n\n");
      },
    };
  }

  async reply(...parts) {
    const stream = await this.stream();
    stream.send(parts.flat());
    stream.end();
  }

  get heard() {
    return JSON.stringify(this.request.messages);
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }
}
