// The guided first run: it asks for a provider and a key, and hands them to `pairls login`.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Server } from "./server";
import { machineSetting } from "./settings";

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

interface Outcome {
  stored: boolean;
  message: string;
}

export async function logIn(server: Server, conversations: Conversations): Promise<void> {
  const program = await server.program();
  const provider = await chooseProvider();
  if (!provider) return;
  requireSameAddress(provider);

  let outcome: Outcome | undefined;
  while (!outcome?.stored) {
    const key = await askForKey(provider);
    if (!key) return;
    outcome = await vscode.window.withProgress(
      {
        location: vscode.ProgressLocation.Notification,
        title: `Checking the key with ${provider}…`,
      },
      () => runLogin(program, provider, key),
    );
    if (outcome.stored) break;
    // A dialog, since a notification would make links of what the provider said.
    const again = await vscode.window.showErrorMessage(
      `Could not set up ${provider}`,
      { modal: true, detail: outcome.message },
      "Try Another Key",
    );
    if (!again) return;
  }

  await vscode.commands.executeCommand("setContext", "pairls.loggedIn", true);
  await server.reconfigure();
  const { current: conversation, asides } = conversations;
  const offers = asides.failure ? ["Retry the Request"] : [];
  if (await vscode.window.showInformationMessage(outcome.message, ...offers)) {
    await server.send("continue", { conversation });
  }
}

async function chooseProvider(): Promise<string | undefined> {
  const items = [
    ...Object.entries(PROVIDERS).map(([name, label]) => ({ label, description: name, name })),
    { label: "Another…", description: "one that your config.toml defines", name: undefined },
  ];
  const title = "Set up a provider";
  const picked = await vscode.window.showQuickPick(items, {
    title,
    placeHolder: "Whose API key do you have? A running local server, such as Ollama, needs none.",
    matchOnDescription: true,
    ignoreFocusOut: true,
  });
  if (!picked || picked.name) return picked?.name;
  const prompt = "The NAME of its [providers.NAME] table";
  return (await vscode.window.showInputBox({ title, prompt, ignoreFocusOut: true }))?.trim();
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

function runLogin(program: string, provider: string, key: string): Promise<Outcome> {
  const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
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
