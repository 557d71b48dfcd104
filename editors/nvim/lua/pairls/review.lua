-- Turns "this hunk", "this file" and "all" into the server's review commands.

local buffers = require("pairls.buffers")
local choose = require("pairls.choose")
local client = require("pairls.client")
local marks = require("pairls.marks")
local notify = require("pairls.notify")
local store = require("pairls.store")

local M = {}

---The conversation of the last decision, which an undo is about.
---@type string?
local decided

---@param command "accept"|"reject"|"redo"
---@param argument { conversation: string, hunks?: string[], reason?: string }
---@param taken? pairls.Pending[] The conflicts that the user chose to take, as they were drawn.
local function execute(command, argument, taken)
  decided = argument.conversation
  local conflicts = vim.empty_dict()
  for _, item in ipairs(taken or {}) do
    if item.conversation == decided then
      conflicts[item.hunk.id] = item.hunk.oldText
    end
  end
  client.execute(
    command,
    vim.tbl_extend("error", argument, { conflicts = command == "accept" and conflicts or nil })
  )
end

---@param command "accept"|"reject"|"redo"
---@param items pairls.Pending[]
---@param reason string?
---@param taken? pairls.Pending[]
local function send(command, items, reason, taken)
  local ids = vim.defaulttable()
  for _, item in ipairs(items) do
    table.insert(ids[item.conversation], item.hunk.id)
  end
  for conversation, hunks in pairs(ids) do
    local argument = { conversation = conversation, hunks = { unpack(hunks) }, reason = reason }
    execute(command, argument, taken)
  end
end

---@param uri string?
---@return pairls.Pending[]
function M.in_file(uri)
  local path = uri and vim.uri_to_fname(uri)
  return vim.tbl_filter(function(item)
    return vim.uri_to_fname(item.hunk.uri) == path
  end, marks.pending())
end

---@param lines? { [1]: integer, [2]: integer } By default the cursor's.
---@return pairls.Pending[]
local function at(lines)
  if not buffers.is_file(vim.api.nvim_get_current_buf()) then
    return {}
  end
  local first, last = unpack(lines or { vim.fn.line("."), vim.fn.line(".") })
  local in_file = M.in_file(vim.uri_from_bufnr(0))
  local here = vim.tbl_filter(function(item)
    return item.hunk.kind == "edit" and item.first <= last and first <= item.last
  end, in_file)
  -- An insertion has no line of its own, and a change to the whole file has no line at all.
  return #here > 0 and here
    or vim.tbl_filter(function(item)
      return item.hunk.kind ~= "edit" or (item.hunk.oldText == "" and item.first == last + 1)
    end, in_file)
end

---Where conversations propose different things for one line, keeps the panel's, else the latest.
---@param items pairls.Pending[]
---@return pairls.Pending[]
local function without_rivals(items)
  local rank = {}
  for index, snapshot in ipairs(store.all()) do
    rank[snapshot.conversation] = index
  end
  return vim.tbl_filter(function(item)
    return not vim.iter(items):any(function(other)
      return rank[other.conversation] < rank[item.conversation]
        and other.first <= item.last
        and item.first <= other.last
    end)
  end, items)
end

---@param item pairls.Pending
local function is_conflict(item)
  return item.hunk.conflict
end

---@param conflicts pairls.Pending[]
local function resolve(conflicts)
  local function sending(command)
    return function()
      send(command, conflicts, nil, conflicts)
    end
  end
  choose.action("You changed these lines too:", "conflict", {
    { "Keep mine", sending("reject") },
    { "Take proposed", sending("accept") },
    { "Redo on my text", sending("redo") },
  })
end

---@param command "accept"|"reject"
---@param items pairls.Pending[]
---@param reason string?
function M.decide(command, items, reason)
  if #items == 0 then
    notify.show("No hunk is pending here.")
  elseif command == "accept" and vim.iter(items):all(is_conflict) then
    -- The server would skip them all, so the choices are of more use.
    resolve({ items[1] })
  else
    send(command, items, reason)
  end
end

---@param command "accept"|"reject"
---@param lines? { [1]: integer, [2]: integer }
---@param reason string?
function M.hunk(command, lines, reason)
  M.decide(command, without_rivals(at(lines)), reason)
end

---@param command "accept"|"reject"
---@param uri string?
---@param reason string?
function M.file(command, uri, reason)
  M.decide(command, M.in_file(uri), reason)
end

---One conversation's hunks: that of the hunk under the cursor, else the panel's, else the latest.
---@param command "accept"|"reject"
---@param reason string?
function M.all(command, reason)
  local owner = without_rivals(at())[1]
    or vim.iter(store.all()):find(function(snapshot)
      return #snapshot.hunks > 0
    end)
  if not owner then
    return notify.show("No hunk is pending.")
  end
  execute(command, { conversation = owner.conversation, reason = reason })
end

function M.resolve()
  local conflicts = vim.tbl_filter(is_conflict, at())
  if #conflicts == 0 then
    return notify.show("There is no conflict here.")
  end
  resolve(conflicts)
end

---@return string? conversation That of the last decision, or else the panel's.
function M.last_decided()
  return decided or store.current().conversation
end

function M.undo()
  client.execute("undo", { conversation = M.last_decided() })
end

---@param number integer
---@param swap boolean Whether it becomes the proposal, rather than being shown.
function M.attempt(number, swap)
  local conversation = store.current().conversation
  client.execute("attempt", { conversation = conversation, number = number, swap = swap })
end

---A conversation is gone, and its decisions with it.
---@param conversation string? Nil for all.
function M.forget(conversation)
  decided = conversation and conversation ~= decided and decided or nil
end

return M
