-- The side panel: draws its parts from the current conversation.

local buffers = require("pairls.buffers")
local chat = require("pairls.panel.chat")
local choose = require("pairls.choose")
local client = require("pairls.client")
local drafts = require("pairls.drafts")
local format = require("pairls.format")
local layout = require("pairls.panel.layout")
local notify = require("pairls.notify")
local plan = require("pairls.panel.plan")
local prompt = require("pairls.panel.prompt")
local question = require("pairls.question")
local sheet = require("pairls.panel.sheet")
local steps = require("pairls.panel.steps")
local store = require("pairls.store")
local tray = require("pairls.panel.tray")
local windows = require("pairls.panel.windows")

local M = {}

---@param part "steps"|"tray"
---@param content pairls.Sheet
local function draw_or_hide(part, content)
  local window = #content.rows > 0 and windows.show(part)
  if window then
    sheet.draw(window, content)
  elseif windows.get(part) then
    if windows.get(part) == vim.api.nvim_get_current_win() then
      vim.api.nvim_set_current_win(assert(windows.get("prompt")))
    end
    windows.hide(part)
  end
end

---@param focused pairls.Part? The part that the cursor is in, or is about to enter.
local function draw(focused)
  local chat_window, plan_window, prompt_window =
    windows.get("chat"), windows.get("plan"), windows.get("prompt")
  if not (chat_window and plan_window and prompt_window) then
    return
  end
  local snapshot, width = store.current(), vim.api.nvim_win_get_width(chat_window)
  -- Drawing and resizing scroll the transcript, so ask first.
  local follow = chat.is_following(chat_window)
  follow = chat.draw(chat_window, snapshot) or follow
  prompt.draw(prompt_window, snapshot)

  local sheets, limits = layout.share({
    plan = plan.sheet(snapshot, width, focused == "plan"),
    steps = steps.sheet(snapshot, width),
    tray = tray.sheet(snapshot, width, focused == "tray", windows.height()),
  }, focused, snapshot.state == "running")
  sheet.draw(plan_window, sheets.plan)
  draw_or_hide("steps", sheets.steps)
  draw_or_hide("tray", sheets.tray)
  local tray_window = windows.get("tray")
  if question.note_drawn(snapshot.question) and tray_window then
    vim.api.nvim_win_set_cursor(tray_window, { 1, 0 })
  end

  windows.fit("plan", 1, limits.plan)
  windows.fit("steps", 1, limits.steps)
  windows.fit("prompt", limits.prompt, limits.prompt)
  -- Last, so that a question gets its room on the lowest screen.
  windows.fit("tray", 1, limits.tray)
  chat.scroll(chat_window, follow)
end

function M.draw()
  draw(windows.focused())
end

---Opens the panel and leaves the cursor where it is.
function M.show()
  windows.open()
  M.draw()
end

function M.enter_prompt()
  vim.api.nvim_set_current_win(assert(windows.get("prompt")))
  vim.cmd.startinsert({ bang = true })
end

---@param part "plan"|"steps"
---@return boolean entered Not if it has nothing to show.
function M.enter(part)
  windows.open()
  draw(part)
  return vim.fn.win_gotoid(windows.get(part) or 0) == 1
end

---Opens the panel at its question, or else at the prompt.
---@param selection pairls.Place?
function M.focus(selection)
  drafts.current().selection = selection or drafts.current().selection
  M.show()
  if not store.current().question or vim.fn.win_gotoid(windows.get("tray") or 0) == 0 then
    M.enter_prompt()
  end
end

function M.close()
  drafts.current().selection = nil
  windows.close()
end

M.is_visible = windows.is_in_this_tab

---Goes back to before a message of the user's, which returns to the prompt.
---@param index integer? An entry of the transcript that came of it. By default the last.
function M.rewind(index)
  local snapshot = store.current()
  local entries = vim.list_slice(snapshot.transcript, 1, index)
  local message = vim.iter(entries):rfind(function(entry)
    return entry.number ~= nil
  end)
  if not message then
    return notify.show("There is no message to rewind to.")
  end
  local warning = ("Drop “%s” and all that came after it?"):format(
    format.clip(message.text, 36)
  )
  choose.confirm(warning, "Rewind", function()
    client.execute(
      "rewind",
      { conversation = snapshot.conversation, number = message.number },
      function(result)
        if result then
          M.show()
          prompt.put(vim.api.nvim_win_get_buf(assert(windows.get("prompt"))), result.prompt)
          M.enter_prompt()
        end
      end
    )
  end)
end

local group = vim.api.nvim_create_augroup("pairls.panel", {})

vim.api.nvim_create_autocmd("WinScrolled", {
  group = group,
  callback = function()
    local window = windows.get("chat")
    if window then
      chat.highlight(window)
    end
  end,
})

vim.api.nvim_create_autocmd("WinLeave", {
  group = group,
  desc = "Remember which file a prompt is about",
  callback = function()
    vim.t.pairls_code_window = buffers.code_window()
  end,
})

vim.api.nvim_create_autocmd("WinEnter", {
  group = group,
  desc = "A part shows more while the cursor is in it",
  callback = function()
    -- A click from the prompt would bring Insert mode along.
    if (windows.focused() or "prompt") ~= "prompt" then
      vim.cmd.stopinsert()
    end
    if windows.is_open() then
      store.on_change({})
    end
  end,
})

vim.api.nvim_create_autocmd("QuitPre", {
  group = group,
  desc = "The panel alone must not keep Neovim open",
  callback = function()
    local others = vim.tbl_filter(function(window)
      return not windows.owns(window) and vim.fn.win_gettype(window) ~= "popup"
    end, vim.api.nvim_tabpage_list_wins(0))
    if M.is_visible() and vim.deep_equal(others, { vim.api.nvim_get_current_win() }) then
      M.close()
    end
  end,
})

return M
