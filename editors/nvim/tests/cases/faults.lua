-- Nothing that the user has said or chosen is lost, repeated, or taken for something else.

local Editor = require("support.editor")

---@type test.Cases
local cases = {}

---@param editor test.Editor
local function ask_about_two_commands(editor)
  editor:configure('commands.unasked = "allowed"')
  editor:start()
  editor.model:call(
    { "bash_run", { command = "touch first" } },
    { "bash_run", { command = "touch second" } }
  )
  editor:command("Pairls")
  editor:keys("go<CR>")
  editor:sees("   touch first", "1 Run once")
  editor:read()
end

---@param editor test.Editor
local function second_still_waits(editor)
  editor:sees("   touch second")
  editor:read()
  editor:has("require('pairls.store').current().question.detail", "touch second")
end

---@param editor test.Editor
local function restart_neovim(editor)
  editor:command("Pairls close")
  editor:quit()
  local later = editor:another()
  later:start()
  later:command("Pairls")
  return later
end

cases["a question that has just appeared takes no key meant for the one before"] = function(editor)
  ask_about_two_commands(editor)
  editor:command("Pairls open")
  -- The second press comes as soon as the second question is on the screen.
  editor:lua([[
    vim.api.nvim_buf_attach(0, false, { on_lines = function(_, buffer)
      if vim.list_contains(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "   touch second") then
        return vim.api.nvim_input("1") > 0
      end
    end })
  ]])
  editor:keys("11")
  second_still_waits(editor)
end

cases["a double click answers one question"] = function(editor)
  ask_about_two_commands(editor)
  editor:click("Run once", 2)
  second_still_waits(editor)
end

cases["1 in the prompt answers, in Insert and in Normal mode"] = function(editor)
  ask_about_two_commands(editor)
  editor:keys("1")
  second_still_waits(editor)
  editor:holds("pairls://prompt", "\n")
  editor:keys("<Esc>1")
  editor:lists("chat", "✓ Ran touch first", "✓ Ran touch second")
end

cases["words in the prompt answer, also if they start with a digit"] = function(editor)
  ask_about_two_commands(editor)
  editor:keys("1 file is enough, not 2")
  editor:read()
  editor:holds("pairls://prompt", "1 file is enough, not 2\n")
  editor:keys("<CR>")
  second_still_waits(editor)
  editor:lists("chat", "↳ ", "1 file is enough, not 2")
  editor:keys("1<CR>")
  editor:told("1 file is enough, not 2")

  editor.model:call({ "ask_user", { question = "How **many**?" } })
  editor:sees("? How many?", "Type your answer")
  editor:read()
  editor:keys("2<CR>")
  editor:told("The user answered: 2")
end

cases["an export is the user's file"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("Pairls export")
  editor:has("vim.fn.expand('%:e')", "md")
  local path = editor:lua("return vim.api.nvim_buf_get_name(0)")
  editor:keys("ggOMy notes<Esc>:silent write | close<CR>")
  local later = restart_neovim(editor)
  later:sees("Both are loud now.")
  later:command("Pairls export")
  later:has("vim.fn.expand('%:e')", "md")
  assert(vim.fn.readfile(path)[1] == "My notes", "the export was replaced")
end

cases["viewing an attempt names it, and leaves the check"] = function(editor)
  editor:configure('check = "grep -qi two notes.txt"\ncommands.unasked = "all"')
  editor:start()
  editor:command("Pairls mode best-of n=2")
  editor:command("2Pairls run shout")
  editor.model:say("```\nTWO\n```")
  editor.model:say("```\nTwo\n```")
  editor:sees("✓ Done", "✓ check passed")
  editor:command("Pairls attempt 2")
  editor:has("vim.fn.expand('%:t'):match('^attempt%-2%D') ~= nil", true)
  editor:command("Pairls reload")
  editor:read()
  editor:has("require('pairls.store').current().check.state", "passed")
end

cases["a bad key offers the login, and Continue takes the picked model and one image"] = function(
  editor
)
  editor:write_png("shot.png")
  editor.model.rejects_key = true
  editor:start()
  editor:command("Pairls attach shot.png")
  editor:command("Pairls run look")
  editor:sees("✗ Failed", ":Pairls login", "gc Continue")
  editor:lists("chat", "✗ ", "401")
  editor.model.rejects_key = false
  editor:command("Pairls model mock/other")
  editor:press("plan", "Continue", "<CR>")
  editor:told('"model":"other"')
  local request = editor.model.requests[#editor.model.requests]
  assert(select(2, request:gsub(vim.pesc(Editor.PNG), "")) == 1, "not one image")
  editor.model:say("A dot.")
  editor:sees("✓ Done")
  editor:sees_no(":Pairls login")
  editor:lists("chat", "401")
  editor:marked("vim.fn.bufnr('pairls://chat')", "PairlsError")
end

cases["a failure is told with its reason, unless the panel shows it"] = function(editor)
  editor.model.rejects_key = true
  editor:start({ init = "require('pairls').setup({ open_on_run = false })" })
  editor:command("2Pairls edit shout")
  editor:sees(" failed: ", "401")
  editor:command("Pairls")
  editor:keys("again<CR>")
  editor:lists("chat", "again")
  editor:sees("✗ Failed")
  editor:has("#require('pairls.notify').history", 1)
end

cases["a stop at a limit is told with its reason while the panel is closed"] = function(editor)
  editor:configure("limits.max_duration_s = 1")
  editor:start({ init = "require('pairls').setup({ open_on_run = false })" })
  editor:command("Pairls run dawdle")
  editor:sees("“dawdle” stopped: ")
end

cases["a stopped run stays stopped after a check"] = function(editor)
  editor:configure('check = "true"\ncommands.unasked = "all"')
  editor:start()
  editor.model:call(editor.model.edit("notes.txt", "two", "TWO"))
  editor:command("Pairls run go")
  editor:sees("1 hunk to review")
  editor:command("Pairls stop")
  editor:sees("■ Cancelled")
  editor:command("Pairls check")
  editor:lists("chat", "✓ Ran true")
  editor:sees("✓ check passed", "■ Cancelled", "gc Continue")
end

cases["steering reaches the model after a restart"] = function(editor)
  editor:start()
  editor:command("Pairls run go")
  editor:told("go")
  editor:command("Pairls steer use capitals")
  editor:lists("chat", "use capitals")
  editor:command("Pairls restart")
  editor:sees("gc Continue", "use capitals")
  editor:command("Pairls continue")
  editor:told("use capitals")
end

cases["each conversation keeps its mode, model and draft, also over a restart"] = function(editor)
  editor:start()
  editor:command("Pairls mode ask")
  editor:command("Pairls model mock/other")
  editor.model:say("The first reply.")
  editor:command("Pairls")
  editor:keys("first<CR>")
  editor:sees("The first reply.", "✓ Done")
  editor:keys("half a thought")
  editor:command("Pairls new")
  editor:sees("What shall we do?", "agent ▾  mock/m ▾")
  editor.model:say("The second reply.")
  editor:keys("second<CR>")
  editor:sees("The second reply.", "✓ Done")
  editor:command("Pairls switch")
  editor:pick("first")
  editor:sees("The first reply.", "half a thought", "ask ▾", "other ▾")
  editor:command("Pairls restart")
  editor:read()
  editor:sees("The first reply.", "half a thought", "ask ▾", "other ▾")
  local later = restart_neovim(editor)
  later:sees("The first reply.", "half a thought", "ask ▾", "other ▾")
  later:assert_no_errors()
end

cases["the file stays left out after a visit to another"] = function(editor)
  editor:write("private.txt", "mine\n")
  editor:start({ file = "private.txt" })
  editor:command("Pairls")
  editor:keys("<Esc>g%")
  editor:sees("no file")
  editor:command("Pairls close")
  editor:command("edit notes.txt | edit private.txt")
  editor:command("Pairls")
  editor:sees("no file")
  editor:keys("hello<CR>")
  editor:told("hello")
  -- Once, among the project's files.
  assert(select(2, editor.model.requests[1]:gsub("private%.txt", "")) == 1, "the file was named")
  editor.model:say("Hello.")
  editor:sees("✓ Done")
  editor:keys("<Esc>g%iagain<CR>")
  editor:told("again")
  assert(select(2, editor.model.requests[2]:gsub("private%.txt", "")) > 1, "the file was left out")
end

return cases
