-- A buffer that is redrawn whole from rows of highlighted text.

local buffers = require("pairls.buffers")
local format = require("pairls.format")
local links = require("pairls.links")
local words = require("pairls.words")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.sheet")

---Ranks, for rows that may be left out where room is short. Those with a lower one stay longer.
M.CURRENT, M.SUMMARY, M.ITEM, M.DETAIL = 1, 2, 3, 4

---What the keys act on in a row.
---@class pairls.Target
---@field key? any Tells the row from others when they move, so that the cursor can stay on it.
---@field open? fun()
---@field follow? fun() Opens the file or the image that the row is about.
---@field view? fun()
---@field swap? fun()
---@field remove? fun()
---@field text? string The row's text before it was cut.
---@field uri? string A changed file.
---@field all? boolean Whether it is the heading of several changes.
---@field items? pairls.Pending[]
---@field todo? pairls.Todo

---@class pairls.Sheet
---@field rows pairls.Row[]
---@field targets table<integer, pairls.Target> By row, from 1.
---@field ranks table<integer, integer> By row. One with none is always shown.
---@field has_links? boolean Whether the paths in it are underlined.
local Sheet = {}
Sheet.__index = Sheet

---@param row pairls.Row|pairls.Chunk[]
---@param target pairls.Target?
---@param rank integer?
function Sheet:add(row, target, rank)
  table.insert(self.rows, row)
  self.targets[#self.rows], self.ranks[#self.rows] = target, rank
end

---@param kept table<integer, true>
---@return pairls.Sheet sheet With those rows, and the ones that have no rank.
function Sheet:only(kept)
  local result = M.new()
  result.has_links = self.has_links
  for index, row in ipairs(self.rows) do
    if kept[index] or not self.ranks[index] then
      result:add(row, self.targets[index])
    end
  end
  return result
end

---By buffer.
---@type table<integer, pairls.Sheet>
local drawn = {}

---@return pairls.Sheet
function M.new()
  return setmetatable({ rows = {}, targets = {}, ranks = {} }, Sheet)
end

---@param subcommand string
---@return pairls.Target target One that runs it.
function M.command(subcommand)
  return {
    open = function()
      vim.cmd.Pairls(subcommand)
    end,
  }
end

---@param line integer? By default the cursor's.
---@return pairls.Target target That of a row in the current buffer.
function M.target(line)
  local buffer = vim.api.nvim_get_current_buf()
  return vim.tbl_get(drawn, buffer, "targets", line or vim.fn.line(".")) or {}
end

---@param row pairls.Row|pairls.Chunk[]
---@param width integer
---@return integer lines About as many as it wraps to.
function M.height(row, width)
  return format.width(row) <= width and 1 or #format.wrap(format.text(row), math.max(width - 3, 1))
end

---@param buffer integer
---@param marks integer A namespace.
---@param line integer From 0.
---@param row pairls.Row|pairls.Chunk[]
function M.highlight(buffer, marks, line, row)
  local column = 0
  for _, chunk in ipairs(row) do
    if chunk[2] and chunk[1] ~= "" then
      vim.api.nvim_buf_set_extmark(
        buffer,
        marks,
        line,
        column,
        { end_col = column + #chunk[1], hl_group = chunk[2] }
      )
    end
    column = column + #chunk[1]
  end
  if row.words then
    words.tint(buffer, marks, line, line + 1, row.tint)
    words.mark(buffer, marks, line, row.words)
  elseif row.tint then
    vim.api.nvim_buf_set_extmark(buffer, marks, line, 0, { line_hl_group = row.tint })
  end
end

---@param sheet pairls.Sheet
---@param row integer
---@return any key Its target's, or else its text.
local function key_of(sheet, row)
  return vim.tbl_get(sheet.targets, row, "key") or sheet.rows[row] and format.text(sheet.rows[row])
end

---Puts the cursor on a row of the current buffer.
---@param key any
---@return boolean found
function M.go_to(key)
  local sheet = drawn[vim.api.nvim_get_current_buf()] or M.new()
  for row = 1, #sheet.rows do
    if key_of(sheet, row) == key then
      vim.api.nvim_win_set_cursor(0, { row, 0 })
      return true
    end
  end
  return false
end

---@param buffer integer It is about to hold something else.
function M.forget(buffer)
  drawn[buffer] = nil
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
end

---@param window integer
---@param sheet pairls.Sheet
function M.draw(window, sheet)
  local buffer, line = vim.api.nvim_win_get_buf(window), vim.fn.line(".", window)
  for other in pairs(drawn) do
    drawn[other] = vim.api.nvim_buf_is_loaded(other) and drawn[other] or nil
  end
  local before = drawn[buffer] or M.new()
  drawn[buffer] = sheet
  if vim.deep_equal(before.rows, sheet.rows) then
    return
  end
  local lines, key = vim.tbl_map(format.text, sheet.rows), key_of(before, line)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  buffers.write(buffer, 0, -1, lines)
  for index, row in ipairs(sheet.rows) do
    M.highlight(buffer, namespace, index - 1, row)
    if sheet.has_links and not vim.tbl_get(sheet.targets, index, "uri") then
      links.underline(buffer, namespace, index - 1, lines[index])
    end
  end
  if window == vim.api.nvim_get_current_win() and key and key_of(sheet, line) ~= key then
    M.go_to(key)
  end
end

return M
