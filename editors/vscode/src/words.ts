import type { JobInfo } from "./protocol";

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

export function jobState({ running, exitCode }: JobInfo): string {
  if (running) return "Running";
  return exitCode === null ? "Stopped" : `Exit code ${exitCode}`;
}
