// Generated from the Rust types: UPDATE_TYPES=1 cargo test types_are_current

export type Snapshot = { conversation: string | null, run: string | null, 
/**
 * The run's last event that this reflects.
 */
seq: number, title: string, state: RunState, reason: string | null, mode: string | null, model: string | null, text: string, startedAt: number | null, endedAt: number | null, todos: Array<Todo>, usage: UsageInfo, 
/**
 * Of all the conversation's runs.
 */
totalUsage: UsageInfo, context: ContextUse | null, question: Question | null, check: Check | null, hunks: Array<HunkInfo>, parked: Parked | null, jobs: Array<JobInfo>, problems: Array<Problem>, 
/**
 * A sentence for each reason why there may be more.
 */
problemsUnknown: Array<string>, 
/**
 * Of the last run, in the order that they started.
 */
steps: Array<Step>, attempts: Array<Attempt>, findings: Array<Finding>, transcript: Array<Entry>, modes: Array<ModeInfo>, models: Array<string>, 
/**
 * The URI of the folder that paths start from.
 */
root: string | null, lastRequest: RequestInfo | null, 
/**
 * Those in this window that have a run or a job going, or pending or parked hunks.
 */
conversations: Array<string>, };

export type Entry = { "type": "user", text: string, number: number | null, images?: Array<Picture>, 
/**
 * The question or the hunks that it answers.
 */
about?: string, } | { "type": "reasoning", id: string, text: string, step: string | null, } | { "type": "text", id: string, text: string, step: string | null, ending?: Ending, } | { "type": "tool", id: string, name: string, kind: CallKind, title: string, arguments: JsonValue, output: string, ok: boolean | null, step: string | null, changes?: Array<FileChange>, };

export type ModeInfo = { name: string, description: string, };

export type RequestInfo = { mode: string, options: { [key in string]: JsonValue }, 
/**
 * `None` is the one that the settings give.
 */
model: string | null, };

export type CallKind = "read" | "search" | "edit" | "command" | "plan" | "other";

export type FileChange = { uri: string, 
/**
 * The name to show.
 */
path: string, created: boolean, 
/**
 * The first that it changed, from 0.
 */
line: number, added: number, removed: number, 
/**
 * Unified hunks with no file header. A long one is cut.
 */
diff: string, };

export type Ending = { state: RunState, reason: string | null, failure?: Failure, };

export type Picture = { 
/**
 * For `pairls.image`.
 */
id: string, mediaType: string, bytes: number, };

export type Envelope = { conversation: string, run: string, 
/**
 * Rises by one in a run; a merged delta takes no number.
 */
seq: number, time: number, 
/**
 * The path of the workflow's node that it comes from.
 */
step?: string, } & ({ "type": "run-start", mode: string, prompt: string, 
/**
 * The number by which a rewind names this message.
 */
number: number | null, images?: Array<Picture>, } | { "type": "run-end", state: RunState, reason: string | null, failure?: Failure, 
/**
 * After a check, an install or a compaction: how the last request ended, if it is unfinished.
 */
standing?: Ending, } | { "type": "steer", text: string, images?: Array<Picture>, } | { "type": "answer", about: string, text: string, } | { "type": "question", question: Question | null, } | { "type": "check", check: Check | null, } | { "type": "retry", model: string, delayMs: number, reason: string, } | { "type": "wait", wait: Wait | null, } | { "type": "notice", message: string, } | { "type": "iteration", number: number, model: string, } | { "type": "reasoning-start", id: string, } | { "type": "reasoning-delta", id: string, content: string, } | { "type": "reasoning-complete", id: string, } | { "type": "text-start", id: string, } | { "type": "text-delta", id: string, content: string, } | { "type": "text-complete", id: string, } | { "type": "text-was-reasoning", id: string, } | { "type": "tool-start", id: string, name: string, kind: CallKind, title: string, arguments: JsonValue, } | { "type": "tool-output", id: string, output: string, } | { "type": "tool-end", id: string, name: string, ok: boolean, 
/**
 * It takes the place of the title that the call started with.
 */
title: string, changes?: Array<FileChange>, } | { "type": "todos", todos: Array<Todo>, 
/**
 * Why it was revised.
 */
reason: string | null, } | { "type": "step-start", name: string, kind: string, 
/**
 * What it is to do, in Markdown.
 */
title?: string, } | { "type": "step-end", state: StepState, summary: string, } | { "type": "step-todos", todos: Array<Todo>, } | { "type": "step-usage", usage: UsageInfo, } | { "type": "attempts", attempts: Array<Attempt>, } | { "type": "findings", findings: Array<Finding>, } | { "type": "parked", parked: Parked | null, } | { "type": "jobs", jobs: Array<JobInfo>, } | { "type": "problems", problems: Array<Problem>, 
/**
 * A sentence for each reason why there may be more.
 */
unknown: Array<string>, } | { "type": "reload" } | { "type": "closed", reason: string, } | { "type": "proposal", hunks: Array<HunkInfo>, } | { "type": "outcome", outcome: Outcome, } | { "type": "usage", usage: UsageInfo, context: ContextUse | null, 
/**
 * Of all the conversation's runs.
 */
total: UsageInfo, });

export type Event = { "type": "run-start", mode: string, prompt: string, 
/**
 * The number by which a rewind names this message.
 */
number: number | null, images?: Array<Picture>, } | { "type": "run-end", state: RunState, reason: string | null, failure?: Failure, 
/**
 * After a check, an install or a compaction: how the last request ended, if it is unfinished.
 */
standing?: Ending, } | { "type": "steer", text: string, images?: Array<Picture>, } | { "type": "answer", about: string, text: string, } | { "type": "question", question: Question | null, } | { "type": "check", check: Check | null, } | { "type": "retry", model: string, delayMs: number, reason: string, } | { "type": "wait", wait: Wait | null, } | { "type": "notice", message: string, } | { "type": "iteration", number: number, model: string, } | { "type": "reasoning-start", id: string, } | { "type": "reasoning-delta", id: string, content: string, } | { "type": "reasoning-complete", id: string, } | { "type": "text-start", id: string, } | { "type": "text-delta", id: string, content: string, } | { "type": "text-complete", id: string, } | { "type": "text-was-reasoning", id: string, } | { "type": "tool-start", id: string, name: string, kind: CallKind, title: string, arguments: JsonValue, } | { "type": "tool-output", id: string, output: string, } | { "type": "tool-end", id: string, name: string, ok: boolean, 
/**
 * It takes the place of the title that the call started with.
 */
title: string, changes?: Array<FileChange>, } | { "type": "todos", todos: Array<Todo>, 
/**
 * Why it was revised.
 */
reason: string | null, } | { "type": "step-start", name: string, kind: string, 
/**
 * What it is to do, in Markdown.
 */
title?: string, } | { "type": "step-end", state: StepState, summary: string, } | { "type": "step-todos", todos: Array<Todo>, } | { "type": "step-usage", usage: UsageInfo, } | { "type": "attempts", attempts: Array<Attempt>, } | { "type": "findings", findings: Array<Finding>, } | { "type": "parked", parked: Parked | null, } | { "type": "jobs", jobs: Array<JobInfo>, } | { "type": "problems", problems: Array<Problem>, 
/**
 * A sentence for each reason why there may be more.
 */
unknown: Array<string>, } | { "type": "reload" } | { "type": "closed", reason: string, } | { "type": "proposal", hunks: Array<HunkInfo>, } | { "type": "outcome", outcome: Outcome, } | { "type": "usage", usage: UsageInfo, context: ContextUse | null, 
/**
 * Of all the conversation's runs.
 */
total: UsageInfo, };

export type RunState = "idle" | "running" | "waiting" | "done" | "stopped" | "cancelled" | "failed";

export type Failure = "settings" | "no-model" | "no-key" | "bad-key";

export type ContextUse = { used: number, window: number, };

export type Outcome = { action: Action, 
/**
 * How many hunks took effect.
 */
count: number, 
/**
 * What did not take effect, by cause.
 */
left: Array<Left>, 
/**
 * The changed files that the user has yet to save.
 */
unsaved: Array<string>, };

export type Action = "accept" | "undo" | "undo-reject";

export type Left = { cause: LeftCause, count: number, 
/**
 * Names of files, each with its line where the cause is a conflict.
 */
places: Array<string>, 
/**
 * The editor's or the system's own reason.
 */
detail: string | null, };

export type LeftCause = "conflict" | "file" | "reload" | "not-reloaded" | "refused" | "garbled" | "unreported" | "unticked" | "overlap" | "superseded";

export type ErrorCode = "invalid-argument" | "unknown-conversation" | "unknown-hunk" | "unknown-job" | "no-conversation" | "no-folder" | "run-going" | "too-many-runs" | "parked" | "question-closed" | "open-elsewhere" | "nothing-to-do" | "bad-settings" | "storage";

export type Wait = { cause: WaitCause, 
/**
 * Until the retry, or since the provider last sent anything.
 */
seconds: number, message: string, };

export type WaitCause = "retry" | "silence";

export type Todo = { content: string, status: TodoStatus, tools?: Array<string>, result?: string, error?: string, };

export type TodoStatus = "pending" | "in_progress" | "completed" | "failed" | "cancelled";

export type UsageInfo = { inputTokens: number, 
/**
 * The part of the input that was read from a cache.
 */
cachedTokens: number, outputTokens: number, 
/**
 * In US dollars, if every price is known.
 */
cost: number | null, 
/**
 * Whether any of it counts against the user's ChatGPT plan.
 */
onChatgptPlan?: boolean, };

export type HunkInfo = { id: string, kind: HunkKind, uri: string, 
/**
 * The name to show.
 */
path: string, newUri?: string, newPath?: string, added: number, removed: number, range: Range, oldText: string, newText: string, conflict: boolean, 
/**
 * A program writes its file, so all hunks there are one decision.
 */
generated?: boolean, words?: Array<[number, number, number, number]>, };

export type HunkKind = "edit" | "create" | "delete" | "rename";

export type Question = { id: string, kind: QuestionKind, title: string, 
/**
 * Plain text that must be shown whole, such as a command line.
 */
detail: string, choices: Array<Choice>, labels: { [key in Choice]?: string }, 
/**
 * The choices that need a text, each with the text to start from.
 */
drafts: { [key in Choice]?: string }, 
/**
 * Ready answers. Picking one is `continue` with it as the text.
 */
options: Array<string>, 
/**
 * The choice that words typed in the prompt are the text of.
 */
typed?: Choice, };

export type QuestionKind = "command" | "access" | "workspace" | "save" | "trust" | "branch" | "checkpoint" | "limit" | "review" | "ask" | "merge" | "external";

export type Choice = "continue" | "always" | "modify" | "feedback" | "skip" | "stop";

export type Check = { command: string, state: CheckState, label: string, };

export type CheckState = "running" | "passed" | "failed" | "unchecked";

export type Parked = { branch: string, hunks: number, };

export type JobInfo = { id: number, command: string, running: boolean, 
/**
 * They reach its listening ports from the user's machine.
 */
urls: Array<string>, 
/**
 * `None` while it runs, and if it was stopped.
 */
exitCode: number | null, 
/**
 * The project's files of variables, such as `.env`, that it cannot read.
 */
hidden: Array<string>, };

export type Problem = { uri: string, 
/**
 * The name to show.
 */
path: string, 
/**
 * Of the view, from 0.
 */
line: number, message: string, 
/**
 * The language server that found it.
 */
source: string, 
/**
 * The hunk that has written the line, or else the nearest in the file.
 */
hunk: string | null, 
/**
 * The same place in the user's own text.
 */
usersUri: string, usersLine: number, };

export type Step = { 
/**
 * Its parent's path, a slash, and its name.
 */
step: string, name: string, kind: string, 
/**
 * What it is to do, in Markdown.
 */
title?: string, state: StepState, summary: string, todos: Array<Todo>, 
/**
 * With that of the steps inside it.
 */
usage: UsageInfo, };

export type StepState = "running" | "done" | "failed" | "cancelled";

export type Attempt = { number: number, 
/**
 * Such as `check passed, 4 lines changed`.
 */
summary: string, 
/**
 * Why it should not be trusted.
 */
flag: string | null, chosen: boolean, reward: number, 
/**
 * The reward against the others', in standard deviations.
 */
advantage: number, };

export type Finding = { id: string, uri: string, 
/**
 * The name to show.
 */
path: string, range: Range, severity: Severity, message: string, };

export type Severity = "critical" | "major" | "minor";

export type Summary = { conversation: string, title: string, updatedAt: number, 
/**
 * The same, in local time.
 */
date: string, state: RunState, hunks: number, 
/**
 * Another window or terminal has it open.
 */
elsewhere: boolean, };

export type Completion = { 
/**
 * Replaces the word that was typed.
 */
text: string, detail: string, 
/**
 * A command that the client carries out, and does not send as a prompt.
 */
builtin?: boolean, };

export type Lookup = { kind: LookupKind, uri: string | null, position: Position | null, query: string | null, };

export type LookupKind = "definition" | "references" | "symbols" | "hover" | "diagnostics";

export type LookupResult = { uri: string, 
/**
 * Zero-based, in the user's text.
 */
line: number, text?: string, };

export type Range = { start: Position, end: Position, };

export type Position = { line: number, character: number, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;
