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
  /** The only key that its list of models takes. */
  key = "sk-right";
  authorization;
  #waiting = [];
  #generation = 0;
  #server = http.createServer(async (request, response) => {
    // Only the check of a key needs the list of models.
    if (request.url.endsWith("/models") && request.headers.authorization) {
      const known = request.headers.authorization === `Bearer ${this.key}`;
      const reply = known ? { data: [{ id: "coder" }] } : { error: { message: "Unknown key" } };
      response.writeHead(known ? 200 : 401).end(JSON.stringify(reply));
      return;
    }
    if (request.method === "GET") {
      response.writeHead(404).end();
      return;
    }
    const body = await json(request).catch(() => undefined);
    if (body && request.url.startsWith(`/${this.#generation}/`))
      this.#waiting.push({ body, response, headers: request.headers });
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  /** A new base URL, so that the run of a failed scenario cannot take the next one's replies. */
  freshUrl() {
    this.#waiting = [];
    return `http://127.0.0.1:${this.#server.address().port}/${++this.#generation}/v1`;
  }

  async #next(about = /(?:)/) {
    const { body, response, headers } = await until("a request to the model", () => {
      this.#waiting = this.#waiting.filter(({ response }) => !response.destroyed);
      const index = this.#waiting.findIndex(({ body }) =>
        about.test(JSON.stringify(body.messages)),
      );
      return index >= 0 && this.#waiting.splice(index, 1)[0];
    });
    this.request = body;
    this.authorization = headers.authorization;
    return response;
  }

  async refuse(status, message, headers) {
    (await this.#next()).writeHead(status, headers).end(JSON.stringify({ error: { message } }));
  }

  /** Waits for a request whose messages match, and leaves its reply open until `end` or `cut`. */
  async stream(about) {
    const response = await this.#next(about);
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    const event = (data) => response.write(`data: ${JSON.stringify(data)}\n\n`);
    let reason = "stop";
    return {
      send(deltas) {
        if (deltas.some((delta) => delta.tool_calls)) reason = "tool_calls";
        for (const delta of deltas) event({ choices: [{ delta }] });
      },
      cut: () => response.destroy(),
      end(prompt_tokens = 2100) {
        event({ choices: [{ delta: {}, finish_reason: reason }] });
        event({ choices: [], usage: { prompt_tokens, completion_tokens: 140, cost: 0.004 } });
        response.end("data: [DONE]\n\n");
      },
    };
  }

  async reply(...parts) {
    const stream = await this.stream();
    stream.send(parts.flat());
    stream.end();
  }

  get isAsked() {
    return this.#waiting.length > 0;
  }

  get heard() {
    return JSON.stringify(this.request.messages);
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }
}
