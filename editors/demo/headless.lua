-- Does what a user of interactive.lua would do, and prints what they would see. Run with `nvim -l`.

package.path = vim.fs.dirname(debug.getinfo(1, "S").source:sub(2)) .. "/?.lua;" .. package.path
local task = require("task")

local REPLY_MS = 20 * 1000
local RUN_MS = 10 * 60 * 1000

local started = vim.uv.hrtime()
local progress_ended = false
local run_ended = false
local has_outcome = false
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
---@param timeout integer?
local function wait_for(what, condition, timeout)
  local met = vim.wait(timeout or REPLY_MS, function()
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

---@param name string
---@return string[]
local function lines_of(name)
  local buffer = vim.fn.bufnr(name)
  return buffer > 0 and vim.api.nvim_buf_get_lines(buffer, 0, -1, true) or {}
end

---@return string
local function buffer_text()
  return table.concat(lines_of(task.file), "\n") .. "\n"
end

---@param part string
---@return string
local function panel_text(part)
  return table.concat(lines_of("pairls://" .. part), "\n")
end

---@return string
local function disk_text()
  return table.concat(vim.fn.readfile(task.file, "b"), "\n")
end

vim.api.nvim_create_autocmd("LspProgress", {
  callback = function(event)
    local progress = event.data.params.value
    local percentage = type(progress.percentage) == "number" and progress.percentage .. "% " or ""
    local message = type(progress.message) == "string" and progress.message or ""
    progress_ended = progress.kind == "end"
    log(vim.trim(("progress %s: %s%s"):format(progress.kind, percentage, message)))
  end,
})

vim.api.nvim_create_autocmd("User", {
  pattern = "PairlsEvent",
  callback = function(event)
    if event.data.type == "run-end" then
      run_ended = true
    elseif event.data.type == "outcome" then
      has_outcome = true
    elseif event.data.type == "question" and event.data.question then
      failure = "the run needs an answer: " .. event.data.question.title
    end
  end,
})

-- Left alone, Neovim writes its mode and notices to stderr with no line ending.
vim.o.showmode = false
---@diagnostic disable-next-line: duplicate-set-field
vim.notify = function(text, level)
  log("message: " .. text)
  if level == vim.log.levels.ERROR then
    failure = failure or text
  end
end

local function main()
  local on_disk = disk_text()
  task.load_plugin()
  if not task.prepare() then
    error("pairls did not start", 0)
  end
  local before = buffer_text()
  log(("Typed this into %s without saving, and selected it:"):format(task.file))
  say("\n" .. table.concat(task.typed, "\n") .. "\n")

  choose(task.action)
  wait_for("the model", function()
    return run_ended and progress_ended
  end, RUN_MS)
  vim.cmd("normal! \27")
  -- The panel is drawn a moment after the events.
  wait_for("the panel", function()
    local plan = panel_text("plan")
    return plan ~= "" and not plan:find("Working")
  end)
  log("The panel shows:")
  say(("\n%s\n\n%s\n\n%s\n"):format(panel_text("plan"), panel_text("chat"), panel_text("tray")))
  if not require("pairls").statusline():find("hunk") then
    error("nothing was proposed", 0)
  elseif buffer_text() ~= before then
    error("the buffer changed before anything was accepted", 0)
  end

  log("Running :Pairls accept all")
  vim.cmd("Pairls accept all")
  wait_for("the accepted edit to reach the buffer", function()
    return buffer_text() ~= before
  end)
  log("The accepted edit arrived as a WorkspaceEdit:")
  -- Neovim 0.12 renamed vim.diff.
  ---@diagnostic disable-next-line: deprecated
  local diff = (vim.text.diff or vim.diff)(before, buffer_text(), { ctxlen = 3 })
  say(("\n--- %s (buffer, before)\n+++ %s (buffer, after)\n%s"):format(task.file, task.file, diff))

  -- Any save comes before the server says what the accept came to.
  wait_for("the outcome of the accept", function()
    return has_outcome
  end)
  if disk_text() ~= on_disk then
    error(task.file .. " changed on disk", 0)
  end
  say(
    ("%s had unsaved text, so it is unchanged on disk. Done in %.1f s."):format(
      task.file,
      elapsed()
    )
  )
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
