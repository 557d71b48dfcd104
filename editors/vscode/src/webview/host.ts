// The webview's line to the extension.

import type { FromPanel, PanelCommand } from "../messages";

/** What outlives the webview, which VS Code destroys when hidden. */
interface Kept {
  draft?: string;
  mode?: string;
  model?: string;
  todosFolded?: boolean;
  /** The last conversation that had hunks. */
  reviewed?: string | null;
}

declare function acquireVsCodeApi(): {
  postMessage(message: FromPanel): void;
  getState(): Kept | undefined;
  setState(state: Kept): void;
};

const vscode = acquireVsCodeApi();

export function post(message: FromPanel): void {
  vscode.postMessage(message);
}

export function command(name: PanelCommand, uri?: string): () => void {
  return () => post({ type: "command", name, uri });
}

export function kept(): Kept {
  return vscode.getState() ?? {};
}

export function keep(change: Kept): void {
  vscode.setState({ ...kept(), ...change });
}
