-- Pending hunks, drawn in the code: the old lines tinted, and the new ones below as virtual lines.

local buffers = require("pairls.buffers")
local format = require("pairls.format")
local store = require("pairls.store")
local syntax = require("pairls.syntax")
local words = require("pairls.words")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.hunks")
local MAX_ROWS, MAX_PROBLEMS = 200, 3

---@class pairls.Pending
---@field conversation string
---@field hunk pairls.Hunk
---@field key string Tells it from the hunks of every conversation.
---@field file string The whole path, as two URIs of one file may be spelled differently.
---@field first integer Its lines, from 1.
---@field last integer

---By buffer, then by conversation and hunk id: the extmark that spans the hunk.
---@type table<integer, table<string, integer>>
local anchors = {}
---The virtual lines, by buffer, line and side of it.
---@type table<string, { id?: integer, rows: pairls.Chunk[][] }>
local virtual = {}
---Typing moves hunks all the time, and their new text need not be parsed again.
---@type table<string, pairls.Chunk[][]>, table<string, pairls.Chunk[][]>
local laid_out, laid_out_before = {}, {}

---@param hunk pairls.Hunk
---@return integer first From 0.
---@return integer count
function M.old_rows(hunk)
  if hunk.kind ~= "edit" then
    return 0, 0
  elseif vim.deep_equal(hunk.range.start, hunk.range["end"]) then
    -- Its old text, if any, describes a change that has no lines, such as a mode bit.
    return hunk.range.start.line, 0
  end
  return hunk.range.start.line, #format.lines(hunk.oldText)
end

---Virtual lines do not wrap, and nobody should accept text that they could not read.
---@param buffer integer
---@param hunk pairls.Hunk
---@param width integer
---@return pairls.Chunk[][]
local function new_rows(buffer, hunk, width)
  local all = format.lines(format.is_described(hunk) and "" or hunk.newText)
  local changed = words.of(hunk, "new")
  local lines, tabstop = vim.list_slice(all, 1, MAX_ROWS), vim.bo[buffer].tabstop
  local is_parsed = vim.treesitter.highlighter.active[buffer] ~= nil
  local groups = syntax.groups(
    lines,
    is_parsed and vim.treesitter.language.get_lang(vim.bo[buffer].filetype) or nil
  )
  local rows = {}
  for index, line in ipairs(lines) do
    local row, used = {}, 0
    local function finish()
      table.insert(row, { (" "):rep(math.max(vim.o.columns - used, 0)), "PairlsNewText" })
      table.insert(rows, row)
      row, used = {}, 0
    end
    for byte, character in line:gmatch("()(.[\128-\191]*)") do
      local shown = character == "\t" and (" "):rep(tabstop - used % tabstop) or character
      local cells = vim.api.nvim_strwidth(shown)
      if used + cells > width then
        finish()
      end
      local group, last = groups[index][byte], row[#row]
      local tint = words.covers(changed[index], byte - 1) and "PairlsNewWord" or "PairlsNewText"
      if last and last[2][1] == tint and last[2][2] == group then
        last[1] = last[1] .. shown
      else
        table.insert(row, { shown, { tint, group } })
      end
      used = used + cells
      if #rows == MAX_ROWS then
        table.insert(rows, { { "… and more: see :Pairls diff", "PairlsWarning" } })
        return rows
      end
    end
    finish()
  end
  if #all > #lines then
    table.insert(rows, { { "… and more: see :Pairls diff", "PairlsWarning" } })
  end
  return rows
end

---@param hunk pairls.Hunk
---@param width integer
---@return pairls.Chunk[][]
local function captions(hunk, width)
  local rows = {}
  if hunk.kind ~= "edit" or format.is_described(hunk) then
    local caption = "Proposed: " .. format.hunk(hunk)
    local fits = vim.api.nvim_strwidth(caption) <= width
    for _, line in ipairs(format.lines(fits and caption or caption:gsub(" → ", "\n→ "))) do
      for _, part in ipairs(format.wrap(line, width)) do
        table.insert(rows, { { part, "PairlsWarning" } })
      end
    end
  end
  if hunk.conflict then
    table.insert(rows, { { "Conflict. ", "PairlsWarning" }, { ":Pairls resolve", "PairlsKey" } })
    local choices = "Keep mine · Take proposed · Redo on my text"
    local fits = vim.api.nvim_strwidth(choices) <= width
    for _, line in ipairs(fits and { choices } or vim.split(choices, " · ")) do
      table.insert(rows, { { line, "PairlsDim" } })
    end
  end
  return rows
end

---@param problems pairls.Problem[]
---@param width integer
---@return pairls.Chunk[][]
local function problem_rows(problems, width)
  local rows = {}
  for _, problem in ipairs(vim.list_slice(problems, 1, MAX_PROBLEMS)) do
    for index, part in ipairs(format.wrap(format.problem(problem), width - 2)) do
      table.insert(rows, { { (index == 1 and "✗ " or "  ") .. part, "PairlsError" } })
    end
  end
  if #problems > MAX_PROBLEMS then
    local rest = format.count(#problems - MAX_PROBLEMS, "more error")
    table.insert(rows, { { "  … and " .. rest, "PairlsError" } })
  end
  return rows
end

---@param buffer integer
---@param hunk pairls.Hunk
---@param problems pairls.Problem[] The hunk's own.
---@param width integer
---@return integer anchor
local function draw_hunk(buffer, hunk, problems, width)
  local total = vim.api.nvim_buf_line_count(buffer)
  local start, count = M.old_rows(hunk)
  local first = math.min(start, total - 1)
  local last = math.min(first + math.max(count, 1), total) - 1
  local key = table.concat({ buffer, width, hunk.oldText, hunk.newText }, "\0")
  laid_out[key] = laid_out_before[key] or new_rows(buffer, hunk, width)
  local rows = vim.list_extend(captions(hunk, width), laid_out[key])
  vim.list_extend(rows, problem_rows(problems, width))
  local is_above = count == 0 and start < total

  -- Neovim draws two marks at one place in either order, so hunks there share one.
  local place = table.concat({ buffer, last, tostring(is_above) }, ":")
  local shared = virtual[place] or { rows = {} }
  rows = vim.list_extend(shared.rows, rows)
  local options = { id = shared.id, virt_lines = rows, virt_lines_above = is_above }
  virtual[place] =
    { rows = rows, id = vim.api.nvim_buf_set_extmark(buffer, namespace, last, 0, options) }
  if is_above and first == 0 then
    -- Neovim does not scroll by itself to show what is above the first line.
    for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
      vim.api.nvim_win_call(window, function()
        if vim.fn.line("w0") == 1 then
          vim.fn.winrestview({ topfill = #rows })
        end
      end)
    end
  end

  -- Taking a new file that the user has made too would replace all of theirs.
  if hunk.kind == "delete" or (hunk.kind == "create" and hunk.conflict) then
    last, count = total - 1, total
  end
  if count > 0 then
    local tint = hunk.conflict and "PairlsConflict" or "PairlsOldText"
    words.tint(buffer, namespace, first, last + 1, tint)
    -- The user may have typed there since the server looked.
    local lines = hunk.words and vim.api.nvim_buf_get_lines(buffer, first, last + 1, true)
    if lines and not hunk.conflict and vim.deep_equal(lines, format.lines(hunk.oldText)) then
      for line, parts in pairs(words.of(hunk, "old")) do
        words.mark(buffer, namespace, first + line - 1, parts)
      end
    end
  end
  local sign = hunk.conflict and { "!", "PairlsWarning" }
    or count > 0 and { "-", "PairlsMinus" }
    or {}
  return vim.api.nvim_buf_set_extmark(buffer, namespace, first, 0, {
    end_row = last,
    end_col = #vim.api.nvim_buf_get_lines(buffer, last, last + 1, true)[1],
    sign_text = sign[1],
    sign_hl_group = sign[2],
  })
end

---@param buffer integer
---@return integer
local function text_width(buffer)
  local width = vim.o.columns
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    local info = vim.fn.getwininfo(window)[1]
    -- The sign column may be about to appear.
    width = math.min(width, info.width - info.textoff - 2)
  end
  return math.max(width, 10)
end

---@param buffer integer
---@return boolean
function M.has_any(buffer)
  return anchors[buffer] ~= nil
end

function M.draw()
  for buffer in pairs(anchors) do
    if vim.api.nvim_buf_is_valid(buffer) then
      vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    end
  end
  anchors, virtual, laid_out, laid_out_before = {}, {}, {}, laid_out
  for _, snapshot in ipairs(store.all()) do
    for _, hunk in ipairs(snapshot.hunks) do
      local buffer = buffers.loaded(hunk.uri)
      if buffer then
        local problems = vim.tbl_filter(function(problem)
          return problem.hunk == hunk.id
        end, snapshot.problems)
        anchors[buffer] = anchors[buffer] or {}
        anchors[buffer][snapshot.conversation .. hunk.id] =
          draw_hunk(buffer, hunk, problems, text_width(buffer))
      end
    end
  end
end

---The order of review: by file and line, with generated files last.
---@param a { file: string, first: integer, hunk?: pairls.Hunk }
---@param b { file: string, first: integer, hunk?: pairls.Hunk }
---@return boolean
function M.is_before(a, b)
  if a.file == b.file then
    return a.first < b.first
  end
  local is_late, other_is_late = (a.hunk or {}).generated == true, (b.hunk or {}).generated == true
  if is_late ~= other_is_late then
    return other_is_late
  end
  return a.file < b.file
end

---Every conversation's hunks, in that order. Marks know of typing that the server has yet to see.
---@return pairls.Pending[]
function M.pending()
  local list, positions, files = {}, {}, {}
  for _, snapshot in ipairs(store.all()) do
    for _, hunk in ipairs(snapshot.hunks) do
      files[hunk.uri] = files[hunk.uri] or { vim.uri_to_fname(hunk.uri), buffers.loaded(hunk.uri) }
      local file, buffer = files[hunk.uri][1], files[hunk.uri][2]
      local key, start, count = snapshot.conversation .. hunk.id, M.old_rows(hunk)
      local first, last = start + 1, start + math.max(count, 1)
      local anchor = buffer and vim.tbl_get(anchors, buffer, key)
      local mark = anchor
        and vim.api.nvim_buf_get_extmark_by_id(buffer, namespace, anchor, { details = true })
      if mark and mark[3] then
        first, last = mark[1] + 1, math.max(mark[3].end_row, mark[1]) + 1
      end
      table.insert(list, {
        conversation = snapshot.conversation,
        hunk = hunk,
        key = key,
        file = file,
        first = first,
        last = last,
      })
      positions[key] = #list
    end
  end
  table.sort(list, function(a, b)
    -- Two insertions on one line keep the server's order.
    return M.is_before(a, b) or not M.is_before(b, a) and positions[a.key] < positions[b.key]
  end)
  return list
end

return M
