-- Getting to a line or a hunk in the code, and the quickfix list of hunks.

local buffers = require("pairls.buffers")
local format = require("pairls.format")
local marks = require("pairls.marks")
local notify = require("pairls.notify")

local M = {}

---@type integer?
local list_id

---@param uri string
---@param line integer? From 1. By default, where the cursor last was.
function M.go_to(uri, line)
  buffers.enter_code_window()
  vim.cmd("normal! m'")
  local buffer = vim.fn.bufadd(vim.fn.fnamemodify(vim.uri_to_fname(uri), ":."))
  vim.bo[buffer].buflisted = true
  vim.cmd("silent hide buffer " .. buffer)
  vim.fn.cursor(line or 0, 1)
  vim.cmd("normal! ^zvzz")
end

---Goes to a hunk, and scrolls so that as much of it as can be is in view.
---@param item pairls.Pending
function M.go_to_hunk(item)
  M.go_to(item.hunk.uri, item.first)
  local _, removed = marks.old_rows(item.hunk)
  if removed + item.hunk.added > vim.fn.winheight(0) / 2 then
    vim.cmd(removed > 0 and "normal! zt" or "normal! zb")
  end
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
