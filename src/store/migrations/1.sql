-- Times are milliseconds since 1970. `state`, `body`, `trace` and `value` are JSON.
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    title TEXT NOT NULL,
    updated INTEGER NOT NULL,
    status TEXT NOT NULL,
    hunks INTEGER NOT NULL,
    -- Whether the next window on the workspace opens it unasked: 0 no, 1 if it is the latest, 2 yes.
    reopens INTEGER NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX conversations_by_workspace ON conversations (workspace, updated);

-- What the model sees.
CREATE TABLE messages (
    conversation TEXT NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);

-- What the user sees.
CREATE TABLE entries (
    conversation TEXT NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);

-- The proposal, its earlier versions and alternatives, the last request, and a workflow's progress.
CREATE TABLE parts (
    conversation TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, name)
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    conversation TEXT NOT NULL,
    mode TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER,
    status TEXT,
    reason TEXT
);
CREATE INDEX runs_by_conversation ON runs (conversation);

CREATE TABLE model_calls (
    run TEXT NOT NULL,
    time INTEGER NOT NULL,
    model TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost REAL,
    latency_ms INTEGER NOT NULL,
    error TEXT,
    trace TEXT
);
CREATE INDEX model_calls_by_run ON model_calls (run);

CREATE TABLE tool_calls (
    run TEXT NOT NULL,
    time INTEGER NOT NULL,
    tool TEXT NOT NULL,
    latency_ms INTEGER NOT NULL,
    error TEXT
);
CREATE INDEX tool_calls_by_run ON tool_calls (run);

CREATE TABLE rewards (
    run TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    reward REAL NOT NULL,
    advantage REAL NOT NULL
);

-- Workflows' state that outlasts a conversation. The scope is empty, or a workspace.
CREATE TABLE state (
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (scope, key)
);
