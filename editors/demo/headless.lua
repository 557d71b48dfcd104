-- Does what a user of interactive.lua would do, and prints what they would see. Run with `nvim -l`.

package.path = vim.fs.dirname(debug.getinfo(1, "S").source:sub(2)) .. "/?.lua;" .. package.path
local session = require("session")

local REPLY_MS = 20 * 1000
local RUN_MS = 10 * 60 * 1000

local started = vim.uv.hrtime()
local progress_ended = false
---@type string?
local failure

---@return number
local function elapsed()
  return (vim.uv.hrtime() - started) / 1e9
end

---@param text string
local function say(text)
  io.stdout:write(text, "\n")
  io.stdout:flush()
end

---@param text string
local function log(text)
  say(("[%5.1f s] %s"):format(elapsed(), text))
end

---@param what string
---@param condition fun(): boolean
local function wait_for(what, condition)
  local met = vim.wait(REPLY_MS, function()
    return failure ~= nil or condition()
  end, 20)
  if failure or not met then
    error(failure or ("timed out waiting for " .. what), 0)
  end
end

---Asks for the code actions as `gra` does, and picks one from the menu.
---@param title string
local function choose(title)
  local menu, pick
  ---@diagnostic disable-next-line: duplicate-set-field
  vim.ui.select = function(items, _, on_choice)
    menu, pick = items, on_choice
  end
  vim.lsp.buf.code_action()
  wait_for("a code action menu with " .. title, function()
    return menu ~= nil
  end)

  local titles = vim.tbl_map(function(item)
    return item.action.title
  end, menu)
  log("Code actions: " .. table.concat(titles, ", "))
  for index, offered in ipairs(titles) do
    if offered == title then
      log("Choosing " .. title)
      return pick(menu[index], index)
    end
  end
  error(title .. " was not offered", 0)
end

---@return demo.Status
local function status()
  local result
  session.status(function(value, err)
    result = value
    failure = failure or err and err.message
  end)
  wait_for("pairls.status", function()
    return result ~= nil
  end)
  return result
end

---@return demo.Status
local function finish_run()
  local deadline = vim.uv.now() + RUN_MS
  while vim.uv.now() < deadline do
    -- Progress does not end when the run stops at a question, so look at its state too.
    vim.wait(2000, function()
      return failure ~= nil or progress_ended
    end)
    local run = status()
    if run.state == "waiting" then
      error("the run needs an answer: " .. run.question.title, 0)
    elseif run.state == "done" then
      wait_for("the progress to end", function()
        return progress_ended
      end)
      return run
    elseif run.state ~= "running" then
      error(("the run ended as %s: %s"):format(run.state, session.text(run.reason)), 0)
    end
    vim.wait(50)
  end
  error("timed out waiting for the model", 0)
end

---@return string
local function buffer_text()
  return table.concat(vim.api.nvim_buf_get_lines(session.buffer, 0, -1, true), "\n") .. "\n"
end

---@return string
local function disk_text()
  return table.concat(vim.fn.readfile(session.file, "b"), "\n")
end

---@type demo.Listener
local listener = {
  progress = function(progress)
    progress_ended = progress.kind == "end"
    log(vim.trim(("progress %s: %s"):format(progress.kind, session.progress_text(progress))))
  end,
  message = function(text, is_error)
    log((is_error and "error: " or "message: ") .. text)
  end,
  failure = function(reason)
    failure = failure or reason
  end,
}

-- Left alone, Neovim writes its mode and notices to stderr with no line ending.
vim.o.showmode = false
---@diagnostic disable-next-line: duplicate-set-field
vim.notify = function(text)
  log("Neovim: " .. text)
end

local function main()
  local on_disk = disk_text()
  session.start(listener)
  local before = buffer_text()
  log(("Typed this into %s without saving, and selected it:"):format(session.file))
  say("\n" .. table.concat(session.typed, "\n") .. "\n")

  choose(session.action)
  local run = finish_run()
  if #run.hunks == 0 then
    error("nothing was proposed. The model replied:\n" .. session.text(run.text), 0)
  elseif buffer_text() ~= before then
    error("the buffer changed before anything was accepted", 0)
  end

  session.go_to(run.hunks[1])
  choose("pairls: Accept all")
  wait_for("the accepted edit to reach the buffer", function()
    return buffer_text() ~= before
  end)
  log("The accepted edit arrived as a WorkspaceEdit:")
  -- Neovim 0.12 renamed vim.diff.
  ---@diagnostic disable-next-line: deprecated
  local diff = (vim.text.diff or vim.diff)(before, buffer_text(), { ctxlen = 3 })
  say(("\n--- %s (buffer, before)\n+++ %s (buffer, after)\n%s"):format(session.file, session.file, diff))

  if disk_text() ~= on_disk then
    error(session.file .. " changed on disk", 0)
  end
  say(("%s is unchanged on disk. Done in %.1f s."):format(session.file, elapsed()))
end

local ok, reason = pcall(main)
if not ok then
  -- Neovim keeps a server's stderr in this log, which goes away with the scratch folder.
  local path = vim.lsp.log.get_filename()
  if vim.fn.filereadable(path) == 1 then
    io.stderr:write(table.concat(vim.fn.readfile(path, "", -20), "\n"), "\n")
  end
  io.stderr:write("error: ", tostring(reason), "\n")
  vim.cmd.cquit()
end
