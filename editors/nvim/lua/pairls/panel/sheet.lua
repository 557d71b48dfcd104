-- A small buffer that is redrawn whole from rows of highlighted text.

local buffers = require("pairls.buffers")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.sheet")

---What the keys act on in a row.
---@class pairls.Target
---@field key? any Tells the row from others when they move, so that the cursor can stay on it.
---@field open? fun()
---@field view? fun()
---@field swap? fun()
---@field remove? fun()
---@field uri? string A changed file.
---@field all? boolean Every changed file.
---@field todo? pairls.Todo

---@class pairls.Sheet
---@field rows pairls.Chunk[][]
---@field targets table<integer, pairls.Target> By row, from 1.
---@field active? integer The row to keep in sight.
local Sheet = {}
Sheet.__index = Sheet

---@param row pairls.Chunk[]
---@param target pairls.Target?
function Sheet:add(row, target)
  table.insert(self.rows, row)
  self.targets[#self.rows] = target
end

---By buffer.
---@type table<integer, pairls.Sheet>
local drawn = {}

---@return pairls.Sheet
function M.new()
  return setmetatable({ rows = {}, targets = {} }, Sheet)
end

---@return pairls.Target target That of the row under the cursor.
function M.target()
  return vim.tbl_get(drawn, vim.api.nvim_get_current_buf(), "targets", vim.fn.line(".")) or {}
end

---@param row pairls.Chunk[]
---@return string
function M.text(row)
  return table.concat(vim.tbl_map(function(chunk)
    return chunk[1]
  end, row))
end

---@param buffer integer
---@param marks integer A namespace.
---@param line integer From 0.
---@param row pairls.Chunk[]
function M.highlight(buffer, marks, line, row)
  local column = 0
  for _, chunk in ipairs(row) do
    if chunk[2] then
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
end

---@param sheet pairls.Sheet
---@param key any
---@return integer?
local function row_of(sheet, key)
  for row = 1, key and #sheet.rows or 0 do
    if vim.tbl_get(sheet.targets, row, "key") == key then
      return row
    end
  end
end

---@param window integer
---@param sheet pairls.Sheet
function M.draw(window, sheet)
  local buffer, is_current =
    vim.api.nvim_win_get_buf(window), window == vim.api.nvim_get_current_win()
  local before, key = drawn[buffer] or M.new(), is_current and M.target().key or nil
  drawn[buffer] = sheet
  if not vim.deep_equal(before.rows, sheet.rows) then
    local line = vim.fn.line(".", window)
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    buffers.write(buffer, 0, -1, vim.tbl_map(M.text, sheet.rows))
    for index, row in ipairs(sheet.rows) do
      M.highlight(buffer, namespace, index - 1, row)
    end
    local row = row_of(sheet, key)
    if row and vim.tbl_get(sheet.targets, line, "key") ~= key then
      vim.api.nvim_win_set_cursor(window, { row, 0 })
    end
    -- Only on a change, or the mouse wheel could not scroll.
    if sheet.active and not is_current then
      vim.api.nvim_win_set_cursor(window, { sheet.active, 0 })
    end
  end
end

return M
