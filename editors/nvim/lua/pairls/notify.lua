-- Messages. Neovim's own vim.notify ends a long one in a hit-enter prompt, which would swallow the
-- keys of someone who is typing, so a floating window stands in for it.

local buffers = require("pairls.buffers")
local format = require("pairls.format")

local M = {}

local levels = vim.log.levels
local BORDERS = { [levels.WARN] = "PairlsWarning", [levels.ERROR] = "PairlsError" }

---@type string[]
M.history = {}
---@type integer?
local shown

---@param window integer?
local function close(window)
  if window then
    -- It may be gone already, or the command-line window may be open.
    pcall(vim.api.nvim_win_close, window, true)
  end
end

---@param text string
---@param level integer
local function float(text, level)
  close(shown)
  local lines = format.lines(text)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.bo[buffer].bufhidden = "wipe"
  -- Over the code, clear of the panel's prompt.
  local under = buffers.code_window() or 0
  local room = math.min(math.max(vim.api.nvim_win_get_width(under), 30), vim.o.columns) - 2
  local window = vim.api.nvim_open_win(buffer, false, {
    relative = "editor",
    anchor = "SW",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.api.nvim_win_get_position(under)[2],
    width = math.max(math.min(vim.api.nvim_strwidth(text), 72, room), 10),
    height = 1,
    style = "minimal",
    border = "rounded",
    title = " pairls ",
    focusable = false,
    noautocmd = true,
  })
  local options = vim.wo[window][0]
  options.wrap, options.linebreak = true, true
  options.winhighlight = "NormalFloat:Normal,FloatBorder:" .. (BORDERS[level] or "PairlsDim")
  vim.api.nvim_win_set_height(window, vim.api.nvim_win_text_height(window, {}).all)
  shown = window
  vim.defer_fn(function()
    close(window)
  end, math.max(level >= levels.WARN and 8000 or 3000, 60 * #text))
end

---@param text string
---@param level integer? One of `vim.log.levels`.
function M.show(text, level)
  level = level or levels.INFO
  table.insert(M.history, os.date("%H:%M:%S ") .. text)
  if #M.history > 100 then
    table.remove(M.history, 1)
  end
  local notify = vim.notify
  local source = type(notify) == "function" and debug.getinfo(notify, "S").source or ""
  if source:match("vim/_editor") or source:match("vim/_core/editor") then
    -- Windows cannot be opened in every context that a message comes from.
    vim.schedule(function()
      float(text, level)
    end)
  else
    notify(text, level, { title = "pairls" })
  end
end

---@param text string
function M.error(text)
  M.show(text, levels.ERROR)
end

return M
