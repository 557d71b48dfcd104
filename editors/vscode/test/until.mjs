import { setTimeout as sleep } from "node:timers/promises";

/** Only a failure waits this long, so it can allow for a loaded machine. */
export const PATIENCE = 30_000;

/** Polls until `probe` gives something truthy, and returns that. */
export async function until(what, probe) {
  const deadline = Date.now() + PATIENCE;
  for (;;) {
    const found = await probe();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}`);
    await sleep(50);
  }
}
