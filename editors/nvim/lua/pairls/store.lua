-- A copy of the server's conversations: a snapshot of each, kept current by events.

local client = require("pairls.client")

local M = {}

---@class pairls.Change
---@field snapshot? pairls.Snapshot
---@field entry? integer The transcript entry that changed.
---@field hunks? boolean

---@type fun(change: pairls.Change)
M.on_change = function() end

---@type table<string, pairls.Snapshot>
local known = {}
---Events that came while their conversation's snapshot was on its way.
---@type table<string, pairls.Event[]>
local held = {}
---@type string?
local shown
---Whether `shown` is the user's choice, which may be a conversation that is yet to begin.
local is_chosen = false
---Nil until the server has been asked, and false if it has found none.
---@type boolean?
local has_model

---@type pairls.Snapshot
local BLANK = {
  seq = 0,
  title = "",
  state = "idle",
  text = "",
  todos = {},
  usage = { inputTokens = 0, cachedTokens = 0, outputTokens = 0 },
  totalUsage = { inputTokens = 0, cachedTokens = 0, outputTokens = 0 },
  hunks = {},
  steps = {},
  attempts = {},
  findings = {},
  jobs = {},
  problems = {},
  problemsUnknown = {},
  transcript = {},
  modes = {},
  models = {},
  conversations = {},
}

---The conversation in the panel, which is blank before its first run.
---@return pairls.Snapshot
function M.current()
  return known[shown] or BLANK
end

---@return string? conversation The panel's, even while its snapshot is on its way.
---@return boolean is_chosen
function M.shown()
  return shown, is_chosen
end

---@param conversation string
---@return pairls.Snapshot?
function M.get(conversation)
  return known[conversation]
end

---@return pairls.Snapshot[] snapshots The current one first, then the latest.
function M.all()
  local snapshots = vim.tbl_values(known)
  table.sort(snapshots, function(a, b)
    if a.conversation == shown or b.conversation == shown then
      return b.conversation ~= shown
    end
    return (a.startedAt or 0) > (b.startedAt or 0)
  end)
  return snapshots
end

---@param snapshot pairls.Snapshot
---@return boolean
function M.is_busy(snapshot)
  return snapshot.state == "running" or snapshot.state == "waiting"
end

---What to say of a provider that sends nothing. Of several steps, always the same one speaks.
---@param snapshot pairls.Snapshot
---@return string?
function M.silence(snapshot)
  local silences = snapshot.state == "running" and snapshot.silences or {}
  local steps = vim.tbl_keys(silences)
  table.sort(steps)
  return silences[steps[1]]
end

---How the last request ended, for as long as that is the state of the conversation.
---@param snapshot pairls.Snapshot
---@return pairls.Ending?
---@return integer? index In the transcript.
function M.ending(snapshot)
  local state = snapshot.state
  if state == "failed" or state == "stopped" or state == "cancelled" then
    for index = #snapshot.transcript, 1, -1 do
      local ending = snapshot.transcript[index].ending
      if ending and ending.state == state then
        return ending, index
      end
    end
  end
end

---Asks only when it is needed, since the server may have to look for a local model.
---@return boolean
function M.lacks_model()
  if has_model == nil and #BLANK.modes > 0 then
    has_model = true
    client.execute("model", {}, function(found)
      has_model = not found or found.model ~= nil
      BLANK.models[1] = BLANK.models[1] or found and found.model
      M.on_change({})
    end, true)
  end
  return has_model == false
end

---@param conversation string? Nil for a new one.
function M.show(conversation)
  shown, is_chosen = conversation, true
  M.on_change({})
end

---@param snapshot pairls.Snapshot
---@param entry pairls.Entry
local function append(snapshot, entry)
  table.insert(snapshot.transcript, entry)
  M.on_change({ snapshot = snapshot, entry = #snapshot.transcript })
end

---@param snapshot pairls.Snapshot
---@param kind string
---@param id string
---@return pairls.Entry
local function touch(snapshot, kind, id)
  -- From the end, where the open entries are.
  for index = #snapshot.transcript, 1, -1 do
    local entry = snapshot.transcript[index]
    if entry.id == id and entry.type == kind then
      M.on_change({ snapshot = snapshot, entry = index })
      return entry
    end
  end
  return { type = kind }
end

---@param snapshot pairls.Snapshot
---@param path string
---@return table step An empty one if there is none.
local function step_at(snapshot, path)
  for index = #snapshot.steps, 1, -1 do
    if snapshot.steps[index].step == path then
      return snapshot.steps[index]
    end
  end
  return {}
end

local MAX_TITLE = 80
---Unicode's white space, as patterns of UTF-8.
local SPACES = {
  "[\t-\r]",
  "\194[\133\160]",
  "\225\154\128",
  "\226\128[\128-\138\168\169\175]",
  "\226\129\159",
  "\227\128\128",
}

---@param prompt string
---@return string
local function title_of(prompt)
  for _, space in ipairs(SPACES) do
    prompt = prompt:gsub(space, " ")
  end
  local line, count = table.concat(vim.split(prompt, " +", { trimempty = true }), " "), 0
  for start in line:gmatch("()[^\128-\191]") do
    count = count + 1
    if count > MAX_TITLE then
      return line:sub(1, start - 1) .. "…"
    end
  end
  return line
end

---@generic T
---@param list T[]?
---@return T[]? list Nil if it is empty, as in a snapshot.
local function listed(list)
  return list and list[1] and list or nil
end

---@type table<string, fun(snapshot: pairls.Snapshot, event: pairls.Event)>
local APPLY = {
  ["run-start"] = function(snapshot, event)
    snapshot.run, snapshot.mode, snapshot.state, snapshot.reason =
      event.run, event.mode, "running", nil
    snapshot.startedAt, snapshot.endedAt, snapshot.usage = event.time, nil, BLANK.usage
    snapshot.steps, snapshot.replies, snapshot.revision, snapshot.retry = {}, nil, nil, nil
    snapshot.title = snapshot.title ~= "" and snapshot.title or title_of(event.prompt)
    snapshot.text = ""
    append(
      snapshot,
      { type = "user", text = event.prompt, number = event.number, images = listed(event.images) }
    )
  end,
  ["run-end"] = function(snapshot, event)
    local standing = event.standing or event
    snapshot.state, snapshot.reason, snapshot.endedAt = standing.state, standing.reason, event.time
    snapshot.question, snapshot.silences = nil, nil
    if event.state ~= "done" then
      local ending = { state = event.state, reason = event.reason, failure = event.failure }
      append(snapshot, { type = "text", id = "end", text = "", ending = ending })
    end
  end,
  steer = function(snapshot, event)
    append(snapshot, { type = "user", text = event.text, images = listed(event.images) })
  end,
  answer = function(snapshot, event)
    append(snapshot, { type = "user", text = event.text, about = event.about })
  end,
  iteration = function(snapshot, event)
    snapshot.model, snapshot.replies = event.model, snapshot.replies or {}
    snapshot.replies[event.step or ""] = #snapshot.transcript
  end,
  retry = function(snapshot, event)
    snapshot.model = event.model
    snapshot.retry = { model = event.model, reason = event.reason, at = event.time + event.delayMs }
    -- What had come of the reply is void.
    local before = vim.tbl_get(snapshot, "replies", event.step or "") or #snapshot.transcript
    for index = before + 1, #snapshot.transcript do
      local entry = snapshot.transcript[index]
      if entry.step == event.step and (entry.type == "text" or entry.type == "reasoning") then
        if entry.type == "text" and entry.text == snapshot.text then
          snapshot.text = ""
        end
        entry.text = ""
        M.on_change({ snapshot = snapshot, entry = index })
      end
    end
  end,
  wait = function(snapshot, event)
    local wait = event.wait or {}
    snapshot.silences = snapshot.silences or {}
    snapshot.silences[event.step or ""] = wait.cause == "silence" and wait.message or nil
  end,
  ["text-was-reasoning"] = function(snapshot, event)
    touch(snapshot, "text", event.id).type, snapshot.text = "reasoning", ""
  end,
  todos = function(snapshot, event)
    snapshot.revision = event.reason or snapshot.revision
    -- The echo of one edit of the user's must not take back their next.
    snapshot.unechoed = math.max((snapshot.unechoed or 0) - 1, 0)
    if snapshot.unechoed == 0 then
      snapshot.todos = event.todos
    end
  end,
  ["step-start"] = function(snapshot, event)
    table.insert(snapshot.steps, {
      step = event.step,
      name = event.name,
      kind = event.kind,
      title = event.title,
      state = "running",
      summary = "",
      todos = {},
      usage = BLANK.usage,
    })
  end,
  ["step-end"] = function(snapshot, event)
    local step = step_at(snapshot, event.step)
    step.state, step.summary = event.state, event.summary
  end,
  ["step-todos"] = function(snapshot, event)
    step_at(snapshot, event.step).todos = event.todos
  end,
  ["step-usage"] = function(snapshot, event)
    step_at(snapshot, event.step).usage = event.usage
  end,
  ["tool-start"] = function(snapshot, event)
    append(snapshot, {
      type = "tool",
      id = event.id,
      name = event.name,
      kind = event.kind,
      title = event.title,
      arguments = event.arguments,
      output = "",
      step = event.step,
    })
  end,
  ["tool-output"] = function(snapshot, event)
    local entry = touch(snapshot, "tool", event.id)
    entry.output = (entry.output or "") .. event.output
  end,
  ["tool-end"] = function(snapshot, event)
    local entry = touch(snapshot, "tool", event.id)
    entry.ok, entry.title, entry.changes = event.ok, event.title, listed(event.changes)
  end,
  usage = function(snapshot, event)
    snapshot.usage, snapshot.context = event.usage, event.context or snapshot.context
    snapshot.totalUsage = event.total
  end,
  proposal = function(snapshot, event)
    snapshot.hunks = event.hunks
    M.on_change({ hunks = true })
  end,
  problems = function(snapshot, event)
    snapshot.problems, snapshot.problemsUnknown = event.problems, event.unknown
    M.on_change({ hunks = true })
  end,
  question = function(snapshot, event)
    snapshot.question = event.question
    if M.is_busy(snapshot) then
      snapshot.state = event.question and "waiting" or "running"
    end
  end,
}
for _, field in ipairs({ "check", "parked", "attempts", "findings", "jobs" }) do
  APPLY[field] = function(snapshot, event)
    snapshot[field] = event[field]
  end
end
for _, kind in ipairs({ "text", "reasoning" }) do
  APPLY[kind .. "-start"] = function(snapshot, event)
    append(snapshot, { type = kind, id = event.id, text = "", step = event.step })
    snapshot.text = kind == "text" and "" or snapshot.text
  end
  APPLY[kind .. "-delta"] = function(snapshot, event)
    local entry = touch(snapshot, kind, event.id)
    entry.text = (entry.text or "") .. event.content
    snapshot.text = kind == "text" and entry.text or snapshot.text
  end
end

---An event may arrive after the snapshot that already has it.
---@param snapshot pairls.Snapshot
---@param event pairls.Event
local function is_news(snapshot, event)
  if event.run == snapshot.run then
    return event.seq > snapshot.seq
  end
  return event.type == "run-start" and event.time >= (snapshot.startedAt or 0)
end

---@param conversation string
function M.fetch(conversation)
  if held[conversation] then
    return
  end
  local events = {}
  held[conversation] = events
  -- Quietly, as it may be closed before the server gets to this.
  client.execute("status", { conversation = conversation }, function(snapshot)
    if held[conversation] ~= events then
      return
    end
    held[conversation], known[conversation] = nil, snapshot
    -- It has been deleted, or another window has it.
    if not snapshot and shown == conversation then
      shown = nil
    end
    for _, event in ipairs(snapshot and events or {}) do
      if event.type ~= "reload" or is_news(snapshot, event) then
        M.receive(event)
      end
    end
    M.on_change({ hunks = true })
  end, true)
end

---@param event pairls.Event
function M.receive(event)
  local snapshot = known[event.conversation]
  if event.type == "closed" then
    known[event.conversation], held[event.conversation] = nil, nil
    shown = shown ~= event.conversation and shown or nil
    return M.on_change({ hunks = true })
  elseif not snapshot or event.type == "reload" then
    M.fetch(event.conversation)
  end
  if held[event.conversation] then
    table.insert(held[event.conversation], event)
  elseif snapshot and is_news(snapshot, event) then
    snapshot.seq = event.seq
    if APPLY[event.type] then
      APPLY[event.type](snapshot, event)
    end
    M.on_change({})
  end
end

---Fetches every conversation afresh.
function M.reload()
  client.execute("status", {}, function(latest)
    if not latest then
      return
    end
    BLANK.modes, BLANK.models, BLANK.root, has_model = latest.modes, latest.models, latest.root, nil
    if not is_chosen then
      shown = shown or latest.conversation
    end
    vim.iter(latest.conversations):each(M.fetch)
    if shown then
      M.fetch(shown)
    end
    M.on_change({})
  end)
end

---Forgets what the server has said.
---@param is_leaving? boolean Whether the next one is for another workspace.
function M.clear(is_leaving)
  known, held = {}, {}
  if is_leaving then
    shown, is_chosen = nil, false
  end
  M.on_change({ hunks = true })
end

return M
