-- The files that a part refers to. A part of format 1 has them inline, and stays as it is until it is
-- next written. `chunks` is a JSON list of the ids of the file's pieces.
CREATE TABLE blobs (
    conversation TEXT NOT NULL,
    part TEXT NOT NULL,
    name TEXT NOT NULL,
    chunks TEXT NOT NULL,
    PRIMARY KEY (conversation, part, name)
);

-- A piece is stored once for all conversations, by its SHA-256, for as long as a blob has it.
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    uses INTEGER NOT NULL
);

-- Apart, so that counting a use does not write the piece again.
CREATE TABLE chunk_bodies (
    id INTEGER PRIMARY KEY,
    body BLOB NOT NULL
);
