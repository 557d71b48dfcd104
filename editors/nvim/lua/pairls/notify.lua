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
---The error in that window.
---@type string?
local problem

---@param window integer?
local function close(window)
  if window then
    -- It may be gone already, or the command-line window may be open.
    pcall(vim.api.nvim_win_close, window, true)
  end
end

---Over the code, clear of the cursor and of the panel's prompt.
---@param lines string[]
---@return vim.api.keyset.win_config
local function placement(lines)
  local under, width = buffers.code_window() or vim.api.nvim_get_current_win(), 10
  for _, line in ipairs(lines) do
    width = math.max(width, vim.api.nvim_strwidth(line))
  end
  local room = math.min(math.max(vim.api.nvim_win_get_width(under), 30), vim.o.columns) - 2
  local is_low = vim.fn.screenpos(under, vim.fn.line(".", under), 1).row > vim.o.lines / 2
  return {
    relative = "editor",
    anchor = is_low and "NW" or "SW",
    row = is_low and 1 or vim.o.lines - vim.o.cmdheight - 1,
    col = vim.api.nvim_win_get_position(under)[2],
    width = math.min(width, room, 72),
    height = 1,
  }
end

---@param text string
---@param level integer
local function float(text, level)
  -- An error must not vanish under the message that follows it.
  if problem and level < levels.ERROR and shown and vim.api.nvim_win_is_valid(shown) then
    text, level = problem .. "\n" .. text, levels.ERROR
    problem = nil
  else
    problem = level >= levels.ERROR and text or nil
  end
  close(shown)
  local lines = format.lines(text)
  local buffer = buffers.scratch(lines)
  vim.bo[buffer].bufhidden = "wipe"
  local look = {
    style = "minimal",
    border = "rounded",
    title = " pairls ",
    focusable = false,
    noautocmd = true,
  }
  local window =
    vim.api.nvim_open_win(buffer, false, vim.tbl_extend("error", placement(lines), look))
  local options = vim.wo[window][0]
  options.wrap, options.linebreak = true, true
  options.winhighlight = "NormalFloat:Normal,FloatBorder:" .. (BORDERS[level] or "PairlsDim")
  shown = window

  ---@return boolean? gone Which removes the autocommand.
  local function place()
    if not vim.api.nvim_win_is_valid(window) then
      return true
    end
    vim.api.nvim_win_set_config(window, placement(lines))
    vim.api.nvim_win_set_height(window, vim.api.nvim_win_text_height(window, {}).all)
  end
  place()
  vim.api.nvim_create_autocmd(
    "WinResized",
    { group = vim.api.nvim_create_augroup("pairls.notify", {}), callback = place }
  )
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

---Takes down an error that is out of date.
function M.dismiss_error()
  if problem then
    problem = nil
    close(shown)
  end
end

---A few words in the command line, as Neovim has for a search or an undo.
---@param text string
function M.echo(text)
  if vim.fn.mode() == "n" and #vim.api.nvim_list_uis() > 0 then
    -- Below Neovim's own menu, it would end in a hit-enter prompt.
    vim.cmd.redraw()
    vim.api.nvim_echo({ { format.clip(text, math.max(vim.v.echospace, 1)) } }, false, {})
  end
end

return M
