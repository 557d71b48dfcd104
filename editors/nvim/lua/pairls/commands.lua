-- :Pairls and its subcommands.

require("pairls")
local buffers = require("pairls.buffers")
local client = require("pairls.client")
local diff = require("pairls.diff")
local drafts = require("pairls.drafts")
local format = require("pairls.format")
local history = require("pairls.history")
local images = require("pairls.images")
local jobs = require("pairls.jobs")
local login = require("pairls.login")
local navigate = require("pairls.navigate")
local notify = require("pairls.notify")
local overview = require("pairls.overview")
local panel = require("pairls.panel")
local question = require("pairls.question")
local request = require("pairls.request")
local review = require("pairls.review")
local store = require("pairls.store")
local surface = require("pairls.review.surface")
local todos = require("pairls.todos")

local M = {}

---@param text string
---@return string? word
---@return string? rest
local function first_word(text)
  local word, rest = text:match("^%s*(%S+)%s*(.*)$")
  return word, rest ~= "" and rest or nil
end

---@param lines pairls.Lines?
local function open(_, lines)
  client.start()
  panel.focus(lines and surface.current().place(lines))
end

---@param mode string?
---@param label string
local function asking(mode, label)
  return function(text, lines)
    local place = surface.current().place(lines)
    if place then
      request.with_text(text, label, function(prompt)
        request.run(prompt, mode, place)
      end)
    end
  end
end

---@param command "accept"|"reject"
local function deciding(command)
  return function(text, lines)
    local scope, reason = first_word(text)
    if command == "accept" and reason then
      notify.error("Only a reject takes a reason.")
    elseif scope == "all" then
      review.all(command, reason)
    elseif scope == "file" then
      review.file(command, reason)
    elseif scope == "hunk" or not scope then
      review.hunk(command, lines, reason)
    else
      notify.error(("After `%s` comes hunk, file or all."):format(command))
    end
  end
end

---@param command string One that is about the panel's conversation.
local function sending(command)
  return function()
    local conversation = store.current().conversation
    if not conversation then
      return notify.show("There is no conversation yet.")
    end
    local model = command == "continue" and drafts.current().model or nil
    client.execute(command, { conversation = conversation, model = model })
  end
end

---@type table<string, fun(text: string, lines: pairls.Lines?)>
M.subcommands = {
  open = open,
  close = panel.close,
  toggle = function(text, lines)
    if panel.is_visible() and not lines then
      panel.close()
    else
      open(text, lines)
    end
  end,
  new = function(text, lines)
    store.show(nil)
    open(text, lines)
  end,
  switch = function()
    panel.show()
    request.pick_conversation()
  end,
  run = asking(nil, "Task"),
  ask = asking("ask", "Question"),
  edit = function(text, lines)
    local place = surface.current().place(lines)
    if place then
      request.edit(text, place)
    end
  end,
  refine = review.refine,
  file = request.toggle_file,
  steer = function(text)
    request.with_text(text, "Steer", request.steer)
  end,
  stop = request.stop,
  answer = function(text)
    local snapshot = question.asking()
    if snapshot and text == "" then
      -- A picker's title cannot hold the question's detail.
      store.show(snapshot.conversation)
      panel.show()
      vim.cmd.redraw()
    end
    question.answer(first_word(text))
  end,
  mode = function(text)
    request.pick_mode(first_word(text))
  end,
  options = function(text)
    request.set_options(text ~= "" and text or nil)
  end,
  attach = function(text)
    -- Completion puts backslashes before spaces.
    local path = text:gsub("\\ ", " ")
    if path == "" and images.attach_clipboard() or path ~= "" and images.attach_file(path) then
      client.start()
      panel.show()
    end
  end,
  detach = function()
    images.detach()
  end,
  todos = function(text)
    if text ~= "" then
      todos.add(text, nil, 1)
    else
      panel.enter("plan")
    end
  end,
  steps = function()
    if not panel.enter("steps") then
      notify.show("The last run had no steps.")
    end
  end,
  attempt = function(text)
    local number, rest = text:match("^(%d+)%s*(.*)$")
    if not number or (rest ~= "" and rest ~= "swap") then
      return notify.error("After `attempt` comes its number, and then `swap` or nothing.")
    end
    review.attempt(assert(tonumber(number)), rest == "swap")
  end,
  continue = sending("continue"),
  compact = sending("compact"),
  bring = sending("bring"),
  rewind = function()
    panel.rewind()
  end,
  history = history.pick,
  export = function(text)
    history.export(store.current().conversation, (first_word(text)))
  end,
  delete = function()
    history.delete(store.current())
  end,
  playbook = function()
    client.execute("playbook", {})
  end,
  login = function(text)
    login.open((first_word(text)))
  end,
  model = function(text)
    request.pick_model((first_word(text)))
  end,
  accept = deciding("accept"),
  reject = deciding("reject"),
  resolve = review.resolve,
  undo = review.undo,
  next = function()
    review.step(1)
  end,
  prev = function()
    review.step(-1)
  end,
  quickfix = navigate.quickfix,
  diff = function()
    local here = surface.current()
    diff.open(here.spot().file, here.hunks()[1])
  end,
  review = overview.open,
  check = function(text)
    if text ~= "" and text ~= "accepted" then
      return notify.error("After `check` comes `accepted` or nothing.")
    end
    client.execute(
      "check",
      { conversation = store.current().conversation, accepted = text == "accepted" or nil }
    )
    panel.show()
  end,
  install = function()
    client.execute("install", { conversation = review.last_decided() })
  end,
  job = function(text)
    request.with_text(text, "Command", function(command)
      jobs.start(command, panel.show)
    end)
  end,
  jobs = jobs.pick,
  messages = function()
    buffers.enter_code_window()
    local buffer = buffers.scratch(format.lines(table.concat(notify.history, "\n")))
    vim.bo[buffer].bufhidden = "wipe"
    vim.api.nvim_open_win(buffer, true, { split = "below", height = 8 })
    vim.cmd("normal! G")
  end,
  reload = store.reload,
  restart = client.restart,
}

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  local name, text = first_word(call.args)
  local subcommand = M.subcommands[name or "toggle"]
  if not subcommand then
    return notify.error(
      ("There is no subcommand `%s`. To send a prompt, use :Pairls run"):format(name)
    )
  end
  subcommand(vim.trim(text or ""), call.range > 0 and { call.line1, call.line2 } or nil)
end

---@param name string
---@return string[]
local function arguments(name)
  local scopes, snapshot = { "hunk", "file", "all" }, store.current()
  return ({
    accept = scopes,
    reject = scopes,
    check = { "accepted" },
    login = { "chatgpt", "chatgpt/new", "mcp/" },
    export = { "markdown", "json" },
    attempt = vim.tbl_map(function(attempt)
      return tostring(attempt.number)
    end, snapshot.attempts),
    answer = vim.tbl_get(question.asking() or {}, "question", "choices"),
    model = snapshot.models,
    mode = vim.tbl_map(function(mode)
      return mode.name
    end, snapshot.modes),
  })[name] or {}
end

---@param lead string
---@param line string Up to the cursor.
---@return string[]
function M.complete(lead, line)
  local words = vim.split(line:match("Pa%a*%s+(.*)$") or "", "%s+")
  local candidates = #words == 2 and arguments(words[1]) or {}
  if #words == 1 then
    candidates = vim.fn.sort(vim.tbl_keys(M.subcommands))
  elseif words[1] == "job" and #words == 2 then
    return vim.fn.getcompletion(lead, "shellcmd")
  elseif words[1] == "attach" or words[1] == "job" then
    return vim.tbl_map(function(path)
      return (path:gsub(" ", "\\ "))
    end, vim.fn.getcompletion(lead, "file"))
  elseif words[1] == "attempt" and #words == 3 then
    candidates = { "swap" }
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, candidates)
end

return M
