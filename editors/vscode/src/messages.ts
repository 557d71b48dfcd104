// What the extension and its webview say to each other.

import type { Asides } from "./asides";
import type {
  Choice,
  Completion,
  Entry,
  Envelope,
  HunkKind,
  ModeInfo,
  Step,
  Todo,
} from "./protocol";
import type { Summary } from "./summary";

export type Health = { state: "starting" | "ready" } | { state: "failed"; message: string };

export interface ChangedFile {
  uri: string;
  path: string;
  newPath?: string;
  kind: HunkKind;
  added: number;
  removed: number;
  conflicts: number;
  generated: boolean;
  /** Whether another conversation has hunks in it too. */
  isShared: boolean;
}

/** What the user has set in one conversation's prompt box. An unset field has its default. */
export interface Draft {
  text?: string;
  mode?: string;
  /** The empty name stands for the model that the settings give. */
  model?: string;
  /** Each mode's, as typed. */
  options?: Record<string, string>;
  withContext?: boolean;
}

/** All that the panel draws, except for the transcript and the steps. */
export interface PanelState {
  health: Health;
  /** Empty for a conversation that has no message yet. */
  conversation: string;
  hasNoModel: boolean;
  modes: ModeInfo[];
  models: string[];
  summary?: Omit<Summary, "hunks" | "steps">;
  asides: Asides;
  files: ChangedFile[];
  /** The lines of this conversation's own hunks. */
  size: { added: number; removed: number };
  /** How many other conversations have a run or a job going, or hunks pending. */
  others: number;
  /** The active file and selection, which go with the next prompt. */
  context?: string;
  images: { id: string; name: string }[];
}

export type ToPanel =
  | { type: "state"; state: PanelState }
  | { type: "redraw"; transcript: Entry[] }
  | { type: "event"; event: Envelope }
  | { type: "steps"; run?: string | null; steps: Step[] }
  | { type: "drafts"; drafts: Record<string, Draft> }
  | { type: "prompt"; text: string }
  | { type: "mention"; text: string }
  | { type: "sent" }
  | { type: "help"; commands: Completion[] }
  | { type: "paths"; exist: [path: string, exists: boolean][] }
  | { type: "image"; id: string; url?: string }
  | { type: "completions"; word: string; items: Completion[] }
  | { type: "addTodo" }
  | { type: "focus" };

/** The commands that the panel may run, each after `pairls.ui.`. */
export const PANEL_COMMANDS = [
  "stop",
  "acceptAll",
  "rejectAll",
  "acceptFile",
  "rejectFile",
  "openFile",
  "openProblem",
  "diff",
  "review",
  "undo",
  "check",
  "checkAccepted",
  "history",
  "continue",
  "compact",
  "rewind",
  "viewAttempt",
  "swapAttempt",
  "bring",
  "startJob",
  "openJob",
  "jobLog",
  "stopJob",
  "grantJob",
  "login",
  "manageUsage",
  "openSettings",
  "showLog",
  "restart",
] as const;
export type PanelCommand = (typeof PANEL_COMMANDS)[number];

export interface Prompt {
  text: string;
  mode?: string;
  model?: string;
  /** As typed, such as `n=6`. */
  options: string;
  withContext: boolean;
  /** The question that the box showed itself to be answering. */
  answers?: { question: string; choice: Choice };
}

export type FromPanel =
  | { type: "ready" }
  | { type: "send"; prompt: Prompt }
  | { type: "answer"; question: string; choice: Choice; text?: string }
  | { type: "todos"; todos: Todo[] }
  | { type: "complete"; word: string }
  | { type: "draft"; conversation: string; draft: Draft }
  | { type: "pickAttachment" }
  | { type: "attach"; name: string; url: string }
  | { type: "detach"; id: string }
  | { type: "image"; id: string }
  | { type: "paths"; paths: string[] }
  | { type: "open"; path: string; line?: number }
  | { type: "insert"; text: string }
  | { type: "error"; message: string }
  | { type: "copy"; text: string }
  | { type: "command"; name: PanelCommand; uri?: string; number?: number };
