import * as vscode from "vscode";

/** Waits until `holds`, which is asked again at each of `events`. False if the time runs out. */
export function when(
  holds: () => boolean,
  events: vscode.Event<unknown>[],
  timeoutMs = 3000,
): Promise<boolean> {
  if (holds()) return Promise.resolve(true);
  return new Promise((resolve) => {
    const end = (result: boolean) => {
      clearTimeout(timer);
      listeners.dispose();
      resolve(result);
    };
    const timer = setTimeout(end, timeoutMs, false);
    const listeners = vscode.Disposable.from(
      ...events.map((event) =>
        event(() => {
          if (holds()) end(true);
        }),
      ),
    );
  });
}
