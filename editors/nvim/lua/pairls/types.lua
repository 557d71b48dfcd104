---@meta
-- What the server sends, as docs/protocol.md describes it. A null arrives here as nil.

---@alias pairls.State "idle"|"running"|"waiting"|"done"|"stopped"|"cancelled"|"failed"

---@class pairls.Todo
---@field content string
---@field status "pending"|"in_progress"|"completed"|"failed"|"cancelled"

---@class pairls.Usage
---@field inputTokens integer
---@field outputTokens integer
---@field cost? number

---@class pairls.Question
---@field id string
---@field title string
---@field detail string
---@field choices string[]
---@field labels table<string, string>

---@class pairls.Check
---@field command string
---@field state "running"|"passed"|"failed"|"unchecked"
---@field label string

---@class pairls.Hunk
---@field id string
---@field kind "edit"|"create"|"delete"|"rename"
---@field uri string
---@field path string
---@field newPath? string
---@field range lsp.Range
---@field oldText string
---@field newText string
---@field added integer
---@field removed integer
---@field conflict boolean

---@class pairls.Entry
---@field type "user"|"reasoning"|"text"|"tool"
---@field id? string
---@field text? string
---@field name? string
---@field title? string
---@field output? string
---@field ok? boolean

---@class pairls.Snapshot
---@field conversation? string
---@field run? string
---@field seq integer
---@field state pairls.State
---@field reason? string
---@field mode? string
---@field model? string
---@field startedAt? integer
---@field endedAt? integer
---@field todos pairls.Todo[]
---@field usage pairls.Usage
---@field question? pairls.Question
---@field check? pairls.Check
---@field hunks pairls.Hunk[]
---@field transcript pairls.Entry[]
---@field modes { name: string, description: string }[]
---@field models string[]
---@field conversations string[]

---@class pairls.Event
---@field conversation string
---@field run string
---@field seq integer
---@field time integer
---@field type string
---@field [string] any

---Where a request is about.
---@class pairls.Place
---@field uri? string
---@field range? lsp.Range

---Text and its highlight groups, as in virtual text.
---@alias pairls.Chunk { [1]: string, [2]: string|string[]|nil }
