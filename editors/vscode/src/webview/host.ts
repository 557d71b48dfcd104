// The webview's line to the extension.

import type { FromPanel, PanelCommand } from "../messages";
import type { Choice } from "../protocol";

/** What outlives the webview, which VS Code destroys when hidden. */
interface Kept {
  /** An answer that is being written. */
  answer?: { question: string; choice: Choice; text: string };
  /** By name, whether the user has folded a section. */
  folded?: Record<string, boolean>;
  /** The last run that had hunks. */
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

export function command(name: PanelCommand, about?: { uri?: string; number?: number }): () => void {
  return () => post({ type: "command", name, ...about });
}

export function kept(): Kept {
  return vscode.getState() ?? {};
}

export function keep(change: Kept): void {
  vscode.setState({ ...kept(), ...change });
}
