import * as vscode from "vscode";

/** What the user has set, under the server's keys. A default would override their config.toml. */
export function serverSettings(): Record<string, unknown> {
  const named = Object.entries({
    model: setting("model"),
    save_accepted: setting("saveAccepted"),
    review: machineSetting("review"),
    check: machineSetting("check"),
  }).filter(([, value]) => value !== undefined && value !== "");
  return { ...machineSetting<object>("settings"), ...Object.fromEntries(named) };
}

/** Never the workspace's value, since a repository must not choose what runs. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- as VS Code's own `get`
export function machineSetting<T>(key: string): T | undefined {
  return vscode.workspace.getConfiguration("pairls").inspect<T>(key)?.globalValue;
}

export function showsNewText(): boolean {
  return vscode.workspace.getConfiguration("pairls").get("showNewText", true);
}

function setting(key: string): unknown {
  const values = vscode.workspace.getConfiguration("pairls").inspect(key);
  return values?.workspaceValue ?? values?.globalValue;
}
