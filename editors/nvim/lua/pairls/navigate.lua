-- Getting to hunks: the next, the previous, and the quickfix list.

local buffers = require("pairls.buffers")
local format = require("pairls.format")
local marks = require("pairls.marks")
local notify = require("pairls.notify")

local M = {}

---@type integer?
local list_id

---@param uri string
---@param line integer From 1.
function M.go_to(uri, line)
  buffers.enter_code_window()
  vim.cmd("normal! m'")
  local buffer = vim.fn.bufadd(vim.fn.fnamemodify(vim.uri_to_fname(uri), ":."))
  vim.bo[buffer].buflisted = true
  vim.cmd("silent hide buffer " .. buffer)
  vim.fn.cursor(line, 1)
  vim.cmd("normal! ^zvzz")
end

---Goes through every file, and round at the end.
---@param direction 1|-1
function M.step(direction)
  local items = marks.pending()
  if #items == 0 then
    return notify.show("No hunk is pending.")
  end
  buffers.enter_code_window()
  local uri, line = buffers.place().uri or "", vim.fn.line(".")
  local ordered = direction == 1 and items or vim.iter(items):rev():totable()
  local target = vim.iter(ordered):find(function(item)
    if vim.uri_to_fname(item.hunk.uri) == vim.api.nvim_buf_get_name(0) then
      return (item.first - line) * direction > 0
    end
    return (item.hunk.uri > uri) == (direction == 1)
  end) or ordered[1]
  M.go_to(target.hunk.uri, target.first)
end

---@return vim.quickfix.entry[]
local function entries()
  return vim.tbl_map(function(item)
    return {
      filename = vim.uri_to_fname(item.hunk.uri),
      lnum = item.first,
      text = format.hunk(item.hunk),
      type = item.hunk.conflict and "W" or "",
    }
  end, marks.pending())
end

function M.quickfix()
  local items = entries()
  if #items == 0 then
    return notify.show("No hunk is pending.")
  end
  local is_current = vim.fn.getqflist({ id = 0 }).id == list_id
  vim.fn.setqflist({}, is_current and "r" or " ", { title = "pairls", items = items })
  list_id = vim.fn.getqflist({ id = 0 }).id
  buffers.enter_code_window()
  vim.cmd("belowright copen " .. math.min(#items, 10))
end

---Keeps the list in step with the hunks, if there is one.
function M.refresh_quickfix()
  if list_id and vim.fn.getqflist({ id = list_id }).id == list_id then
    local items, index = entries(), vim.fn.getqflist({ id = list_id, idx = 0 }).idx
    vim.fn.setqflist(
      {},
      "r",
      { id = list_id, items = items, idx = math.max(math.min(index, #items), 1) }
    )
  end
end

return M
