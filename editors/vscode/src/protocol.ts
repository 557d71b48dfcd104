// Generated from the Rust types: UPDATE_TYPES=1 cargo test types_are_current

export type Snapshot = { conversation: string | null, run: string | null, 
/**
 * The run's last event that this reflects.
 */
seq: number, state: RunState, reason: string | null, mode: string | null, model: string | null, text: string, startedAt: number | null, endedAt: number | null, todos: Array<Todo>, usage: UsageInfo, question: Question | null, check: Check | null, hunks: Array<HunkInfo>, transcript: Array<Entry>, modes: Array<ModeInfo>, models: Array<string>, 
/**
 * Those in this window that have pending hunks or a run going.
 */
conversations: Array<string>, };

export type Entry = { "type": "user", text: string, } | { "type": "reasoning", id: string, text: string, } | { "type": "text", id: string, text: string, } | { "type": "tool", id: string, name: string, title: string, arguments: JsonValue, output: string, ok: boolean | null, };

export type ModeInfo = { name: string, description: string, };

export type Envelope = { conversation: string, run: string, 
/**
 * Rises by one in a run; a merged delta takes no number.
 */
seq: number, time: number, } & ({ "type": "run-start", mode: string, prompt: string, } | { "type": "run-end", state: RunState, reason: string | null, failure?: Failure, } | { "type": "steer", text: string, } | { "type": "question", question: Question | null, } | { "type": "check", check: Check | null, } | { "type": "retry", model: string, delayMs: number, reason: string, } | { "type": "iteration", number: number, model: string, } | { "type": "reasoning-start", id: string, } | { "type": "reasoning-delta", id: string, content: string, } | { "type": "reasoning-complete", id: string, } | { "type": "text-start", id: string, } | { "type": "text-delta", id: string, content: string, } | { "type": "text-complete", id: string, } | { "type": "tool-start", id: string, name: string, title: string, arguments: JsonValue, } | { "type": "tool-output", id: string, output: string, } | { "type": "tool-end", id: string, name: string, ok: boolean, } | { "type": "todos", todos: Array<Todo>, } | { "type": "proposal", hunks: Array<HunkInfo>, } | { "type": "usage", usage: UsageInfo, });

export type Event = { "type": "run-start", mode: string, prompt: string, } | { "type": "run-end", state: RunState, reason: string | null, failure?: Failure, } | { "type": "steer", text: string, } | { "type": "question", question: Question | null, } | { "type": "check", check: Check | null, } | { "type": "retry", model: string, delayMs: number, reason: string, } | { "type": "iteration", number: number, model: string, } | { "type": "reasoning-start", id: string, } | { "type": "reasoning-delta", id: string, content: string, } | { "type": "reasoning-complete", id: string, } | { "type": "text-start", id: string, } | { "type": "text-delta", id: string, content: string, } | { "type": "text-complete", id: string, } | { "type": "tool-start", id: string, name: string, title: string, arguments: JsonValue, } | { "type": "tool-output", id: string, output: string, } | { "type": "tool-end", id: string, name: string, ok: boolean, } | { "type": "todos", todos: Array<Todo>, } | { "type": "proposal", hunks: Array<HunkInfo>, } | { "type": "usage", usage: UsageInfo, };

export type RunState = "idle" | "running" | "waiting" | "done" | "stopped" | "cancelled" | "failed";

export type Failure = "settings" | "no-model";

export type Todo = { content: string, status: TodoStatus, };

export type TodoStatus = "pending" | "in_progress" | "completed" | "failed" | "cancelled";

export type UsageInfo = { inputTokens: number, 
/**
 * The part of the input that was read from a cache.
 */
cachedTokens: number, outputTokens: number, 
/**
 * In US dollars, if every price is known.
 */
cost: number | null, };

export type HunkInfo = { id: string, kind: HunkKind, uri: string, 
/**
 * The name to show.
 */
path: string, newUri?: string, newPath?: string, added: number, removed: number, range: Range, oldText: string, newText: string, conflict: boolean, };

export type HunkKind = "edit" | "create" | "delete" | "rename";

export type Question = { id: string, kind: QuestionKind, title: string, 
/**
 * Plain text that must be shown whole, such as a command line.
 */
detail: string, choices: Array<Choice>, labels: { [key in Choice]?: string }, };

export type QuestionKind = "command" | "access" | "workspace" | "save" | "trust";

export type Choice = "continue" | "always" | "skip" | "stop";

export type Check = { command: string, state: CheckState, label: string, };

export type CheckState = "running" | "passed" | "failed" | "unchecked";

export type Range = { start: Position, end: Position, };

export type Position = { line: number, character: number, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;
