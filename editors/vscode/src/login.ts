// The guided first run: it asks for a provider and a key, and hands them to `pairls login`.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Server } from "./server";
import { machineSetting } from "./settings";
import { signIn, welcome, type Outcome } from "./signIn";

const PROVIDERS = {
  anthropic: "Anthropic",
  openai: "OpenAI",
  gemini: "Google Gemini",
  xai: "xAI",
  deepseek: "DeepSeek",
  glm: "Z.ai GLM",
  qwen: "Alibaba Qwen",
  kimi: "Moonshot Kimi",
  openrouter: "OpenRouter",
  groq: "Groq",
  mistral: "Mistral",
  azure: "Azure OpenAI",
};

const MCP = "mcp/";
/** The names that take no key. */
const WITH_BROWSER = /^(chatgpt$|chatgpt\/|mcp\/)/;

export async function logIn(server: Server, conversations: Conversations): Promise<void> {
  const program = await server.program();
  const provider = await chooseProvider();
  if (!provider) return;
  requireSameAddress(provider.replace(/\/.*/, ""));
  const message = await (WITH_BROWSER.test(provider) ? withBrowser : withKey)(program, provider);
  if (message === undefined) return;

  if (!provider.startsWith(MCP)) {
    await vscode.commands.executeCommand("setContext", "pairls.loggedIn", true);
  }
  await server.reconfigure();
  if (!provider.startsWith(MCP)) conversations.noteLogin();
  const welcomed = await welcome(message);
  const { current: conversation, asides, pickedModel: model } = conversations;
  const offers = asides.failure ? ["Retry the Request"] : [];
  if (welcomed && offers.length === 0) return;
  if (await vscode.window.showInformationMessage(welcomed ? "Signed in." : message, ...offers)) {
    await server.send("continue", { conversation, model });
  }
}

/** Returns what the command says of its success, as `withKey` does. */
async function withBrowser(program: string, name: string): Promise<string | undefined> {
  for (;;) {
    const outcome = await signIn(program, name, folder());
    if (!outcome || outcome.stored) return outcome?.message;
    if (!(await wantsAnotherTry(name, outcome, "Try Again"))) return undefined;
  }
}

async function withKey(program: string, provider: string): Promise<string | undefined> {
  for (;;) {
    const key = await askForKey(provider);
    if (!key) return undefined;
    const outcome = await vscode.window.withProgress(
      {
        location: vscode.ProgressLocation.Notification,
        title: `Checking the key with ${provider}…`,
      },
      () => runLogin(program, provider, key),
    );
    if (outcome.stored) return outcome.message;
    if (!(await wantsAnotherTry(provider, outcome, "Try Another Key"))) return undefined;
  }
}

/** A dialog, since a notification would make links of what the provider said. */
async function wantsAnotherTry(name: string, { message }: Outcome, action: string) {
  const options = { modal: true, detail: message };
  return Boolean(await vscode.window.showErrorMessage(`Could not set up ${name}`, options, action));
}

async function chooseProvider(): Promise<string | undefined> {
  // An item with a prompt has only the start of its name.
  const items: (vscode.QuickPickItem & { name: string; prompt?: string })[] = [
    {
      label: "Continue with ChatGPT",
      description: "chatgpt",
      detail: "Use your Plus or Pro plan, with no key",
      name: "chatgpt",
    },
    ...Object.entries(PROVIDERS).map(([name, label]) => ({ label, description: name, name })),
    {
      label: "Another…",
      description: "one that your config.toml defines",
      name: "",
      prompt: "The NAME of its [providers.NAME] table",
    },
    { label: "Sign in to an MCP server…", name: MCP, prompt: "The NAME of its [mcp.NAME] table" },
  ];
  const title = "Set up a provider";
  const picked = await vscode.window.showQuickPick(items, {
    title,
    placeHolder: "Whose plan or API key do you have? A running local server needs neither.",
    matchOnDescription: true,
    ignoreFocusOut: true,
  });
  if (!picked?.prompt) return picked?.name;
  const { name, prompt } = picked;
  const typed = (await vscode.window.showInputBox({ title, prompt, ignoreFocusOut: true }))?.trim();
  return typed && name + typed;
}

function askForKey(provider: string): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    title: `The API key for ${provider}`,
    prompt: "It is checked with the provider, and stored for your editors and the terminal.",
    password: true,
    // The user may leave to fetch it.
    ignoreFocusOut: true,
  });
}

/** The command cannot see the editor's settings, so it would send the key to another host. */
function requireSameAddress(provider: string): void {
  type Settings = { providers?: Record<string, { base_url?: unknown } | null> };
  if (!machineSetting<Settings>("settings")?.providers?.[provider]?.base_url) return;
  throw new Error(
    `The address of ${provider} is in the setting pairls.settings, which \`pairls login\` does not read. Move it to config.toml.`,
  );
}

function folder(): string {
  return vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
}

function runLogin(program: string, provider: string, key: string): Promise<Outcome> {
  const cwd = folder();
  return new Promise((resolve) => {
    const child = execFile(program, ["login", "--", provider], { cwd }, (error, stdout, stderr) =>
      resolve({ stored: !error, message: (error ? stderr || error.message : stdout).trim() }),
    );
    // A program that ends before it reads has already said why.
    child.stdin?.on("error", () => undefined);
    // Through the input, since other users can see a command's arguments.
    child.stdin?.end(`${key}\n`);
  });
}
