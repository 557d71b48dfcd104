-- What the keys do with the text under the cursor: follow a path, and take a block of code.

local buffers = require("pairls.buffers")
local chat = require("pairls.panel.chat")
local format = require("pairls.format")
local links = require("pairls.links")
local markdown = require("pairls.markdown")
local notify = require("pairls.notify")
local sheet = require("pairls.panel.sheet")

local M = {}

---@return pairls.Target
local function target_at_cursor()
  local look, line = nil, 0
  if vim.bo.filetype == "pairls-chat" then
    look, line = chat.look_at_cursor()
  end
  return look and vim.tbl_get(look, "sheet", "targets", line) or sheet.target()
end

---Opens the path under the cursor, or else what its row is about.
function M.follow()
  local target, link, first = target_at_cursor(), links.at_cursor()
  -- A row of output may have been cut inside its path.
  local nearest = link or target.text and links.find(target.text)[1] or first
  if target.follow and not (link and link.line) then
    target.follow()
  elseif nearest then
    links.follow(nearest)
  elseif target.uri and target.open then
    target.open()
  else
    notify.show("There is no path here.")
  end
end

---Enter, in the conversation.
function M.open()
  local target, link = target_at_cursor(), links.at_cursor()
  local is_heading = vim.fn.match(vim.api.nvim_get_current_line(), "^[▸▾] ") == 0
  if target.open then
    target.open()
  elseif not is_heading and (link or target.follow) then
    M.follow()
  else
    chat.toggle()
  end
end

---A double click follows a path even in a row that folds.
function M.click()
  if links.at_cursor() then
    M.follow()
  else
    M.open()
  end
end

---@return string[]? code The nearest block of the reply under the cursor, else the last reply's last.
local function code_block()
  local look, line = nil, 0
  if vim.bo.filetype == "pairls-chat" then
    look, line = chat.look_at_cursor()
  end
  local is_reply = look and not look.sheet
  local blocks = markdown.code_blocks(look and is_reply and look.lines or chat.last_reply() or {})
  local block = is_reply
      and vim.iter(blocks):find(function(each)
        return line <= each.last
      end)
    or blocks[#blocks]
  if not block then
    notify.show("There is no block of code here.")
  end
  return block and block.code
end

function M.yank()
  local code = code_block()
  if code then
    vim.fn.setreg(vim.v.register, code, "l")
    notify.echo(format.count(#code, "line") .. " yanked")
  end
end

---Puts the block below the cursor in the code.
function M.insert()
  local code, window = code_block(), buffers.code_window()
  if code and not (window and vim.bo[vim.api.nvim_win_get_buf(window)].modifiable) then
    notify.error("Open a file to insert it in first.")
  elseif code then
    buffers.enter_code_window()
    vim.api.nvim_put(code, "l", true, false)
  end
end

return M
