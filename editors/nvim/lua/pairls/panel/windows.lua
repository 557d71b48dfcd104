-- The panel's column of windows, which open and close together.

local buffers = require("pairls.buffers")
local config = require("pairls.config")

local M = {}

---@alias pairls.Part "plan"|"steps"|"chat"|"tray"|"prompt"

---Called with each new buffer.
---@type fun(part: pairls.Part, buffer: integer)
M.on_buffer = nil

---@type table<pairls.Part, integer>
local windows = {}
---They outlive their windows, and so does a draft.
---@type table<pairls.Part, integer>
local part_buffers = {}

local OPTIONS = vim.tbl_extend("error", buffers.PLAIN_WINDOW, {
  cursorline = false,
  cursorcolumn = false,
  diff = false,
  scrollbind = false,
  cursorbind = false,
  linebreak = true,
  breakindentopt = "list:-1",
  showbreak = "NONE",
  scrolloff = 0,
  winfixwidth = true,
  winfixbuf = true,
  fillchars = "eob: ,lastline: ",
  winhighlight = "WinBar:Normal,WinBarNC:Normal,FoldColumn:Normal,Conceal:PairlsDim",
})

---@param part pairls.Part
---@return integer
local function buffer_of(part)
  if not (part_buffers[part] and vim.api.nvim_buf_is_loaded(part_buffers[part])) then
    local buffer = part == "prompt" and vim.api.nvim_create_buf(false, true) or buffers.scratch()
    part_buffers[part] = buffer
    buffers.name(buffer, "pairls://" .. part)
    -- Wrapped list items and todos hang from their text.
    vim.bo[buffer].formatlistpat = [[^\s*\(\d\+[.)]\|[-*+•│■○●✓✗–?↳⚠↻]\)\s\+]]
    if part == "tray" then
      -- So do answers, from their key.
      vim.bo[buffer].formatlistpat = vim.bo[buffer].formatlistpat .. [[\|^ [1-9↵] ]]
    end
    M.on_buffer(part, buffer)
    vim.bo[buffer].filetype = "pairls-" .. part
  end
  return part_buffers[part]
end

---@param part pairls.Part
---@param placement vim.api.keyset.win_config
local function split(part, placement)
  local window = vim.api.nvim_open_win(buffer_of(part), false, placement)
  windows[part] = window
  local options = vim.wo[window][0]
  for name, value in pairs(OPTIONS) do
    options[name] = value
  end
  options.winfixheight = part ~= "chat"
  if part == "chat" or part == "prompt" then
    options.foldcolumn = "1"
  end
  if part == "chat" then
    options.conceallevel, options.concealcursor = 2, "nc"
  end
  -- A rule between the parts, in place of a status line each.
  if vim.o.laststatus ~= 3 then
    options.statusline = "%#WinSeparator#%="
    options.fillchars = OPTIONS.fillchars .. ",stl:─,stlnc:─"
  end
  vim.api.nvim_create_autocmd("WinClosed", {
    pattern = tostring(window),
    once = true,
    callback = vim.schedule_wrap(function()
      if windows[part] == window then
        M.close()
      end
    end),
  })
end

---@param part pairls.Part
---@return integer?
function M.get(part)
  return windows[part] and vim.api.nvim_win_is_valid(windows[part]) and windows[part] or nil
end

---@return boolean
function M.is_open()
  return M.get("plan") ~= nil and M.get("chat") ~= nil and M.get("prompt") ~= nil
end

---@return boolean
function M.is_in_this_tab()
  return M.is_open()
    and vim.api.nvim_win_get_tabpage(windows.chat) == vim.api.nvim_get_current_tabpage()
end

---@param window integer
---@return boolean
function M.owns(window)
  return vim.list_contains(vim.tbl_values(windows), window)
end

---@param part pairls.Part
function M.hide(part)
  local window = M.get(part)
  windows[part] = nil
  -- Neovim keeps its last window, which then gets an empty buffer.
  if window and not pcall(vim.api.nvim_win_close, window, true) then
    vim.wo[window][0].winfixbuf = false
    vim.fn.win_execute(window, "enew")
  end
end

function M.close()
  if M.owns(vim.api.nvim_get_current_win()) then
    vim.cmd.stopinsert()
    vim.fn.win_gotoid(buffers.code_window() or 0)
  end
  vim.iter({ "tray", "steps", "plan", "prompt", "chat" }):each(M.hide)
end

function M.open()
  if M.is_in_this_tab() then
    return
  end
  M.close()
  local options = config.get()
  local width = options.width < 1 and math.max(options.width * vim.o.columns, 36) or options.width
  split("chat", {
    split = options.side,
    win = -1,
    width = math.max(math.floor(math.min(width, vim.o.columns * 0.8)), 1),
  })
  split("plan", { split = "above", win = windows.chat, height = 1 })
  split("prompt", { split = "below", win = windows.chat, height = 2 })
end

---Opens a part that is there only while it has something to show.
---@param part "steps"|"tray"
---@return integer? window Nil if the screen is too low.
function M.show(part)
  if M.get(part) then
    return windows[part]
  end
  -- A split takes no room from a window of fixed height. Drawing fits them again.
  for _, other in ipairs({ "plan", "steps", "tray" }) do
    if M.get(other) then
      vim.api.nvim_win_set_height(windows[other], 1)
    end
  end
  local side = part == "tray" and "below" or "above"
  local fits = pcall(split, part, { split = side, win = windows.chat, height = 1 })
  if not fits and part == "tray" and M.get("steps") then
    M.hide("steps")
    return M.show(part)
  end
  return M.get(part)
end

---@return integer rows Of the whole panel, with the rules between its parts.
function M.height()
  local top, bottom = vim.fn.getwininfo(windows.plan)[1], vim.fn.getwininfo(windows.prompt)[1]
  return math.max(bottom.winrow + (bottom.winbar or 0) + bottom.height - top.winrow, 1)
end

---Makes a part as tall as its text, within limits.
---@param part pairls.Part
---@param least integer
---@param most integer
function M.fit(part, least, most)
  local window = M.get(part)
  if not window then
    return
  end
  local text = vim.api.nvim_win_text_height(window, {}).all
    + (vim.fn.getwininfo(window)[1].winbar or 0)
  local height = math.max(math.min(text, most), least)
  if vim.api.nvim_win_get_height(window) ~= height then
    vim.api.nvim_win_set_height(window, height)
  end
  if text <= height then
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview({ topline = 1 })
    end)
  end
end

---@return pairls.Part? part The one that the cursor is in.
function M.focused()
  for part, window in pairs(windows) do
    if window == vim.api.nvim_get_current_win() then
      return part
    end
  end
end

return M
