// An MCP server over standard streams, with paged lists, a tool that hangs and one that crashes.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const tool = (name) => ({ name, inputSchema: { type: "object" } });
const text = (text) => ({ content: [{ type: "text", text }] });
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {}, resources: {} },
    serverInfo: { name: "mock", version: "1" },
  }),
  "tools/list": ({ cursor }) =>
    cursor ? { tools: [tool("crash"), tool("show.env")] } : { tools: [tool("hang")], nextCursor: "2" },
  "tools/call": ({ name }) => {
    if (name === "crash") process.exit(1);
    return name === "hang" ? undefined : text(`${process.env.GREETING} ${process.env.OPENAI_API_KEY}`);
  },
  "resources/list": () => ({ resources: [{ uri: "note://one", name: "One" }] }),
  "resources/read": ({ uri }) => ({ contents: [{ uri, text: "The note" }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  appendFileSync("../mcp.log", `${method}\n`);
  const result = methods[method]?.(params ?? {});
  if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
}
