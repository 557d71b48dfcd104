-- What is left to decide, in order. All the hunks of a generated file are one decision.

local marks = require("pairls.marks")
local progress = require("pairls.review.progress")
local store = require("pairls.store")

local M = {}

---Where the user is, in terms of their own files.
---@class pairls.Spot
---@field file? string
---@field line integer From 1.
---@field item? pairls.Pending Where that tells more than the line.

---The hunks that were decided, until the server has dealt with them. By key, their conversations.
---@type table<string, string>
local held = {}

---@param items pairls.Pending[]
function M.hold(items)
  for _, item in ipairs(items) do
    held[item.key] = item.conversation
  end
end

---@param conversation string? Nil for all.
function M.release(conversation)
  for key, owner in pairs(held) do
    held[key] = conversation and owner ~= conversation and owner or nil
  end
  store.on_change({ hunks = true })
end

---A hunk that has left may come back with its id, after an undo.
function M.release_gone()
  local still = {}
  for _, item in ipairs(next(held) and marks.pending() or {}) do
    still[item.key] = held[item.key]
  end
  held = still
end

---@param item pairls.Pending
---@return boolean
function M.is_open(item)
  return not held[item.key]
end

---@return pairls.Pending[]
function M.items()
  return vim.tbl_filter(M.is_open, marks.pending())
end

---@param file string?
---@return pairls.Pending[]
function M.in_file(file)
  return vim.tbl_filter(function(item)
    return item.file == file
  end, M.items())
end

---@param items pairls.Pending[]? By default those that are open.
---@return pairls.Pending[][]
function M.decisions(items)
  local decisions = {}
  for _, item in ipairs(items or M.items()) do
    local last = decisions[#decisions]
    if last and item.hunk.generated and last[1].file == item.file then
      table.insert(last, item)
    else
      table.insert(decisions, { item })
    end
  end
  return decisions
end

---@param hunks pairls.Hunk[]
---@return integer decisions
function M.count(hunks)
  local count, generated = 0, {}
  for _, hunk in ipairs(hunks) do
    count = count + (generated[hunk.uri] and 0 or 1)
    generated[hunk.uri] = hunk.generated
  end
  return count
end

---@param decisions pairls.Pending[][]
---@param item pairls.Pending
---@return integer?
local function index_of(decisions, item)
  for index, decision in ipairs(decisions) do
    local head = decision[1]
    if head.key == item.key or (head.hunk.generated and head.file == item.file) then
      return index
    end
  end
end

---Brings the numbers up to date with the pending hunks.
---@return table<string, string> positions By each hunk's key, such as "3 of 15".
function M.renumber()
  local decisions = M.decisions(marks.pending())
  local positions = progress.update(vim.tbl_map(function(decision)
    return decision[1].key
  end, decisions))
  for _, decision in ipairs(decisions) do
    for _, item in ipairs(decision) do
      positions[item.key] = positions[decision[1].key]
    end
  end
  return positions
end

---@param item pairls.Pending
---@return string position Such as "3 of 15".
function M.position(item)
  return M.renumber()[item.key] or ""
end

---@param conversation string
---@param ids string[]? The hunks that the user is deciding. By default all.
function M.choose(conversation, ids)
  for _, item in ipairs(marks.pending()) do
    if item.conversation == conversation and (not ids or vim.list_contains(ids, item.hunk.id)) then
      progress.choose(item.key)
    end
  end
end

---Goes through every file, and round at the end.
---@param spot pairls.Spot
---@param direction 1|-1
---@return pairls.Pending?
function M.beside(spot, direction)
  local decisions = M.decisions()
  local index = spot.item and index_of(decisions, spot.item)
  if index then
    return decisions[(index - 1 + direction) % #decisions + 1][1]
  end
  local here = { file = spot.file or "", first = spot.line }
  here.hunk = (M.in_file(spot.file)[1] or {}).hunk
  local ordered = direction == 1 and decisions or vim.iter(decisions):rev():totable()
  for _, decision in ipairs(ordered) do
    local earlier, later = here, decision[1]
    if direction == -1 then
      earlier, later = later, earlier
    end
    if marks.is_before(earlier, later) then
      return decision[1]
    end
  end
  return ordered[1] and ordered[1][1]
end

---@param decided pairls.Pending
---@return pairls.Pending? next The first that is not before it, or else the very first.
function M.after(decided)
  local items = M.items()
  return vim.iter(items):find(function(item)
    return not marks.is_before(item, decided)
  end) or items[1]
end

---@param a pairls.Pending
---@param b pairls.Pending
---@return boolean
local function change_same_text(a, b)
  if a.hunk.kind ~= "edit" or b.hunk.kind ~= "edit" then
    return a.hunk.kind == b.hunk.kind or (a.hunk.kind ~= "rename" and b.hunk.kind ~= "rename")
  end
  local start, count = marks.old_rows(a.hunk)
  local other_start, other_count = marks.old_rows(b.hunk)
  return start < other_start + other_count and other_start < start + count
end

---Where conversations propose different things for one text, keeps the panel's, else the latest.
---@param items pairls.Pending[]
---@param clash? fun(a: pairls.Pending, b: pairls.Pending): boolean For two hunks of one file.
---@return pairls.Pending[]
function M.without_rivals(items, clash)
  local rank = {}
  for index, snapshot in ipairs(store.all()) do
    rank[snapshot.conversation] = index
  end
  return vim.tbl_filter(function(item)
    local own = rank[item.conversation] or 0
    return own == 1
      or not vim.iter(items):any(function(other)
        return (rank[other.conversation] or own) < own
          and other.file == item.file
          and (clash or change_same_text)(item, other)
      end)
  end, items)
end

return M
