-- Where the user reviews: in the code, in a file's diff or in the overview. The review commands
-- ask the surface what the cursor is on, so they work alike in all three.

local buffers = require("pairls.buffers")
local navigate = require("pairls.navigate")
local queue = require("pairls.review.queue")

local M = {}

---@class pairls.Surface
---@field spot fun(): pairls.Spot
---@field hunks fun(lines: pairls.Lines?): pairls.Pending[] In those lines, or else at the cursor.
---@field place fun(lines: pairls.Lines?): pairls.Place? Nil once it has said why there is none.
---@field show fun(item: pairls.Pending?) Nil when nothing is left to review.

---@param item { first: integer, last: integer }
---@param first integer
---@param last integer
---@return integer lines Zero if they overlap.
local function distance(item, first, last)
  return math.max(item.first - last, first - item.last, 0)
end

---@generic T: { first: integer, last: integer }
---@param items T[]
---@param first integer
---@param last integer
---@return T[]
function M.within(items, first, last)
  return vim.tbl_filter(function(item)
    return distance(item, first, last) == 0
  end, items)
end

---@generic T: { first: integer, last: integer }
---@param items T[]
---@param window integer
---@return T[] items Those nearest to the cursor. One that is off the screen never counts.
function M.nearest(items, window)
  local line, best, found = vim.fn.line(".", window), math.huge, {}
  for _, item in ipairs(M.within(items, vim.fn.line("w0", window), vim.fn.line("w$", window))) do
    local own = distance(item, line, line)
    if own < best then
      best, found = own, { item }
    elseif own == best and item.first <= found[1].last then
      table.insert(found, item)
    end
  end
  return found
end

---@param a pairls.Pending
---@param b pairls.Pending
local function share_a_line(a, b)
  return distance(a, b.first, b.last) == 0
end

---@return string? file
---@return integer window
local function code_file()
  local window = buffers.code_window()
  local buffer = window and vim.api.nvim_win_get_buf(window)
  return buffer and buffers.is_file(buffer) and vim.api.nvim_buf_get_name(buffer) or nil,
    window or 0
end

---@param lines pairls.Lines?
---@return pairls.Pending[]
local function hunks_in_code(lines)
  local file, window = code_file()
  if not file or (lines and window ~= vim.api.nvim_get_current_win()) then
    return {}
  end
  local line, in_file = vim.fn.line(".", window), queue.in_file(file)
  local first, last = unpack(lines or { line, line })
  local found = vim.tbl_filter(function(item)
    return item.hunk.kind == "edit"
  end, M.within(in_file, first, last))
  if #found == 0 then
    -- An insertion has no line of its own, and a change to the whole file has no line at all.
    found = vim.tbl_filter(function(item)
      return item.hunk.kind ~= "edit" or (item.hunk.oldText == "" and item.first == last + 1)
    end, in_file)
  end
  if #found == 0 and not lines then
    found = M.nearest(in_file, window)
  end
  return queue.without_rivals(found, share_a_line)
end

---From the panel, this is the window that the user came from.
---@type pairls.Surface
M.code = {
  spot = function()
    local file, window = code_file()
    return { file = file, line = file and vim.fn.line(".", window) or 0 }
  end,
  hunks = hunks_in_code,
  place = buffers.place,
  show = function(item)
    if item then
      navigate.go_to_hunk(item)
    end
  end,
}

---By buffer.
---@type table<integer, pairls.Surface>
local others = {}

---@param buffer integer
---@param surface pairls.Surface
function M.register(buffer, surface)
  others[buffer] = surface
  vim.api.nvim_create_autocmd("BufWipeout", {
    buffer = buffer,
    callback = function()
      others[buffer] = nil
    end,
  })
end

---@return pairls.Surface
function M.current()
  return others[vim.api.nvim_get_current_buf()] or M.code
end

---@return boolean
function M.is_code()
  return M.current() == M.code
end

return M
