-- A tab page of the plugin's own, which leads back to the window that it was opened from.

local buffers = require("pairls.buffers")

local M = {}

---@class pairls.Tab
---@field page integer
---@field origin integer
---@field buffers integer[]

---@param own integer[] Its buffers, from left to right.
---@return pairls.Tab
function M.open(own)
  local origin = vim.api.nvim_get_current_win()
  -- A new window takes its options from the current one, and the panel's would not suit.
  vim.fn.win_gotoid(buffers.code_window() or origin)
  for index, buffer in ipairs(own) do
    vim.bo[buffer].bufhidden = "wipe"
    vim.cmd((index == 1 and "tab sbuffer " or "vertical rightbelow sbuffer ") .. buffer)
  end
  return { page = vim.api.nvim_get_current_tabpage(), origin = origin, buffers = own }
end

---@param tab pairls.Tab
---@return boolean
function M.is_whole(tab)
  return vim.iter(tab.buffers):all(function(buffer)
    return #vim.fn.win_findbuf(buffer) > 0
  end)
end

---@param tab pairls.Tab
function M.close(tab)
  local is_current = tab.page == vim.api.nvim_get_current_tabpage()
  if vim.api.nvim_tabpage_is_valid(tab.page) then
    -- The last tab page stays, and so does one with unsaved text that the user has opened in it.
    pcall(vim.cmd.tabclose, vim.api.nvim_tabpage_get_number(tab.page))
  end
  for _, buffer in ipairs(tab.buffers) do
    if vim.api.nvim_buf_is_valid(buffer) then
      vim.api.nvim_buf_delete(buffer, { force = true })
    end
  end
  if is_current then
    vim.fn.win_gotoid(tab.origin)
  end
end

---@param buffer integer
---@param keys table<string, { [1]: string, [2]: string|function }> Each one's description and action.
function M.bind(buffer, keys)
  for key, map in pairs(keys) do
    vim.keymap.set("n", key, map[2], { buffer = buffer, nowait = true, desc = map[1] })
  end
  local options = { buffer = buffer, nowait = true, silent = true, desc = "Change these lines" }
  vim.keymap.set("x", "c", ":Pairls edit<CR>", options)
end

return M
