---@meta
-- What the server sends, as docs/protocol.md describes it. A null arrives here as nil.

---@alias pairls.State "idle"|"running"|"waiting"|"done"|"stopped"|"cancelled"|"failed"

---@class pairls.Todo
---@field content string
---@field status "pending"|"in_progress"|"completed"|"failed"|"cancelled"
---@field tools? string[]
---@field result? string
---@field error? string

---@class pairls.Usage
---@field inputTokens integer
---@field cachedTokens integer
---@field outputTokens integer
---@field cost? number
---@field onChatgptPlan? boolean

---@class pairls.Question
---@field id string
---@field kind string
---@field title string
---@field detail string
---@field choices string[]
---@field labels table<string, string>
---@field drafts table<string, string>
---@field options string[]
---@field typed? string The choice that words in the prompt are the text of.

---@class pairls.Step
---@field step string Its path.
---@field name string
---@field kind string
---@field title? string What it is to do, in Markdown.
---@field state "running"|"done"|"failed"|"cancelled"
---@field summary string
---@field todos pairls.Todo[]
---@field usage pairls.Usage

---@class pairls.Attempt
---@field number integer
---@field summary string
---@field flag? string
---@field chosen boolean

---@class pairls.Finding
---@field id string
---@field uri string
---@field path string
---@field range lsp.Range
---@field severity "critical"|"major"|"minor"
---@field message string

---@class pairls.Problem An error that the proposal adds.
---@field uri string
---@field path string
---@field line integer Of the text with the proposal, from 0.
---@field message string
---@field source string
---@field hunk? string The one that has written the line, or else the nearest in the file.
---@field usersUri string The same place in the user's own text.
---@field usersLine integer

---@class pairls.Job
---@field id integer
---@field command string
---@field running boolean
---@field urls string[]
---@field exitCode? integer Nil while it runs, and if it was stopped.
---@field hidden string[] The secret files that it cannot read.

---@class pairls.Summary A conversation in the history.
---@field conversation string
---@field title string
---@field date string
---@field state pairls.State
---@field hunks integer
---@field elsewhere boolean

---@class pairls.Check
---@field command string
---@field state "running"|"passed"|"failed"|"unchecked"
---@field label string

---@class pairls.Hunk
---@field id string
---@field kind "edit"|"create"|"delete"|"rename"
---@field uri string
---@field path string
---@field newUri? string
---@field newPath? string
---@field range lsp.Range
---@field oldText string
---@field newText string
---@field added integer
---@field removed integer
---@field conflict boolean
---@field generated? boolean
---@field words? integer[][] Each one's start and end in both texts, in code points.

---@class pairls.FileChange What one call did to one file.
---@field uri string
---@field path string
---@field created boolean
---@field line integer From 0.
---@field added integer
---@field removed integer
---@field diff string

---@class pairls.Picture
---@field id string
---@field mediaType string
---@field bytes integer

---@class pairls.Ending
---@field state pairls.State
---@field reason? string
---@field failure? "settings"|"no-model"|"no-key"|"bad-key"

---@class pairls.Entry
---@field type "user"|"reasoning"|"text"|"tool"
---@field id? string
---@field text? string
---@field name? string
---@field kind? "read"|"search"|"edit"|"command"|"plan"|"other"
---@field title? string
---@field changes? pairls.FileChange[]
---@field about? string The question or the hunks that a user's entry answers.
---@field images? pairls.Picture[]
---@field ending? pairls.Ending
---@field arguments? any
---@field output? string
---@field ok? boolean
---@field number? integer
---@field step? string

---@class pairls.Snapshot
---@field conversation? string
---@field run? string
---@field seq integer
---@field title string
---@field state pairls.State
---@field reason? string
---@field mode? string
---@field model? string
---@field text string The latest reply.
---@field startedAt? integer
---@field endedAt? integer
---@field todos pairls.Todo[]
---@field usage pairls.Usage
---@field totalUsage pairls.Usage
---@field root? string The URI that paths start from.
---@field lastRequest? { mode: string, options: table<string, any>, model?: string }
---@field context? { used: integer, window: integer } In tokens, as of the last reply.
---@field question? pairls.Question
---@field check? pairls.Check
---@field hunks pairls.Hunk[]
---@field parked? { branch: string, hunks: integer }
---@field steps pairls.Step[]
---@field attempts pairls.Attempt[]
---@field findings pairls.Finding[]
---@field jobs pairls.Job[]
---@field problems pairls.Problem[]
---@field problemsUnknown string[] The reasons why there may be more.
---@field transcript pairls.Entry[]
---@field modes { name: string, description: string }[]
---@field models string[]
---@field conversations string[]
---Only events tell of the rest.
---@field revision? string Why the todos were last revised.
---@field unechoed? integer Edits to the todos whose events are yet to come.
---@field retry? { model: string, reason: string, at: integer }
---@field silences? table<string, string> By step, what to say of a provider that sends nothing.
---@field replies? table<string, integer> By step, the transcript's length at its last request.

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
---@field conversation? string Set if the range is in the text that this conversation proposes.

---The first and the last, from 1.
---@alias pairls.Lines { [1]: integer, [2]: integer }

---Text and its highlight groups, as in virtual text.
---@alias pairls.Chunk { [1]: string, [2]: string|string[]|nil }

---A line of chunks.
---@class pairls.Row
---@field [integer] pairls.Chunk
---@field tint? string The whole line's group.
---@field words? pairls.Marked[] Its changed parts, which stand out from the tint.
