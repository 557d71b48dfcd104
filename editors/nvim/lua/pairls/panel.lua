-- The side panel: draws its parts from the current conversation, and binds their keys.

local buffers = require("pairls.buffers")
local chat = require("pairls.panel.chat")
local plan = require("pairls.panel.plan")
local prompt = require("pairls.panel.prompt")
local request = require("pairls.request")
local review = require("pairls.review")
local sheet = require("pairls.panel.sheet")
local store = require("pairls.store")
local tray = require("pairls.panel.tray")
local windows = require("pairls.panel.windows")

local M = {}

---@type table<integer, pairls.Target>
local targets = {}

function M.draw()
  local chat_window, plan_window, prompt_window =
    windows.get("chat"), windows.get("plan"), windows.get("prompt")
  if not (chat_window and plan_window and prompt_window) then
    return
  end
  local snapshot, width = store.current(), vim.api.nvim_win_get_width(chat_window)
  -- Resizing the other parts scrolls the transcript, so ask first.
  local follow = chat.is_following(chat_window)

  local rows, active = plan.rows(snapshot, width)
  sheet.draw(vim.api.nvim_win_get_buf(plan_window), rows)
  if active and plan_window ~= vim.api.nvim_get_current_win() then
    vim.api.nvim_win_set_cursor(plan_window, { active, 0 })
  end

  rows, targets = tray.rows(snapshot, width)
  if #rows > 0 then
    sheet.draw(vim.api.nvim_win_get_buf(windows.show_tray()), rows)
  elseif windows.get("tray") then
    if windows.get("tray") == vim.api.nvim_get_current_win() then
      vim.api.nvim_set_current_win(prompt_window)
    end
    windows.hide("tray")
  end

  prompt.draw(prompt_window, snapshot)
  windows.fit("plan", 1, 0.33)
  windows.fit("prompt", 3, 0.25)
  windows.fit("tray", 1, snapshot.question and 0.6 or 0.25)
  chat.draw(chat_window, snapshot, follow)
end

---Opens the panel and leaves the cursor where it is.
function M.show()
  windows.open()
  M.draw()
end

---Opens the panel at its question, or else at the prompt.
---@param selection pairls.Place?
function M.focus(selection)
  prompt.selection = selection or prompt.selection
  M.show()
  if store.current().question then
    vim.api.nvim_set_current_win(windows.show_tray())
  else
    vim.api.nvim_set_current_win(assert(windows.get("prompt")))
    vim.cmd.startinsert({ bang = true })
  end
end

function M.close()
  prompt.selection = nil
  windows.close()
end

M.is_visible = windows.is_in_this_tab

---@param command "accept"|"reject"
local function decide_row(command)
  local target = targets[vim.fn.line(".")]
  if target and target.uri then
    local conversation = store.current().conversation
    review.decide(
      command,
      vim.tbl_filter(function(item)
        return item.conversation == conversation
      end, review.in_file(target.uri))
    )
  elseif target and not target.choice then
    review.all(command)
  end
end

local function open_row()
  local target = targets[vim.fn.line(".")] or {}
  local item = target.uri and review.in_file(target.uri)[1]
  if target.choice then
    request.answer(target.choice)
  elseif item then
    require("pairls.navigate").go_to(item)
  end
end

---@param part pairls.Part
---@param buffer integer
local function bind_keys(part, buffer)
  local function map(keys, description, action, modes)
    for _, key in ipairs(keys) do
      vim.keymap.set(
        modes or "n",
        key,
        action,
        { buffer = buffer, nowait = true, desc = description }
      )
    end
  end
  map({ "q" }, "Close the panel", M.close)
  map({ "<C-c>" }, "Stop the run", "<Cmd>Pairls stop<CR>")
  map({ "gm" }, "Pick the mode", "<Cmd>Pairls mode<CR>")
  map({ "gM" }, "Pick the model", "<Cmd>Pairls model<CR>")
  map({ "gn" }, "Start a new conversation", "<Cmd>Pairls new<CR>")
  map({ "ga" }, "Answer the question", "<Cmd>Pairls answer<CR>")
  map({ "g?" }, "Show the keys", "<Cmd>help pairls-panel<CR>")

  if part == "prompt" then
    map({ "<CR>" }, "Send", prompt.send)
    vim.keymap.set("i", "<CR>", function()
      return vim.fn.pumvisible() == 1 and "<C-y>"
        or "<Cmd>lua require('pairls.panel.prompt').send()<CR>"
    end, { buffer = buffer, expr = true, desc = "Send" })
    map({ "<S-CR>" }, "Start a new line", "<C-j>", "i")
    map({ "<C-c>" }, "Stop the run", function()
      if store.is_busy(store.current()) then
        request.stop()
      else
        vim.cmd.stopinsert()
      end
    end, "i")
    vim.api.nvim_create_autocmd(
      { "TextChanged", "TextChangedI" },
      { buffer = buffer, callback = M.draw }
    )
    return
  end

  map({ "i" }, "Go to the prompt", function()
    vim.fn.win_gotoid(windows.get("prompt") or 0)
    vim.cmd.startinsert({ bang = true })
  end)
  if part == "chat" then
    map({ "<CR>", "<Tab>", "za", "<2-LeftMouse>" }, "Fold or unfold", chat.toggle)
  elseif part == "tray" then
    map({ "<CR>", "<2-LeftMouse>" }, "Open the file, or give the answer", open_row)
    map({ "u" }, "Undo the last accept or reject", review.undo)
    map({ "d" }, "Show the diff", function()
      require("pairls.diff").open(vim.tbl_get(targets, vim.fn.line("."), "uri"))
    end)
    for key, command in pairs({ a = "accept", r = "reject" }) do
      map({ key }, command .. " this file, or on the heading all", function()
        decide_row(command)
      end)
    end
    for number = 1, 9 do
      map({ tostring(number) }, "Give this answer", function()
        local choice = vim.tbl_get(store.current(), "question", "choices", number)
        if choice then
          request.answer(choice)
        end
      end)
    end
  end
end

windows.on_buffer = bind_keys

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
