local Model = require("support.model")

local PANEL = [[vim.tbl_map(function(part)
  return vim.fn.getbufline("pairls://" .. part, 1, "$")
end, { "chat", "tray" })]]

---@type test.Cases
local cases = {}

cases["replies stream as Markdown, and reasoning and tools fold"] = function(editor)
  editor:start()
  editor:command("Pairls ask what is here?")
  editor.model:delta({ reasoning_content = "Let me look." })
  editor:sees("▾ Thinking", "Let me look.")
  editor.model:call({ "read_file", { file_path = "notes.txt" } })
  editor.model:delta({ content = "It has **nine** `lines`" })
  editor:sees("▸ Thinking", "▸ ✓ ", "It has nine lines")
  editor.model:say(" in all.")
  editor:sees("It has nine lines in all.", "✓ Done")

  editor:command("call win_gotoid(bufwinid('pairls://chat'))")
  editor:keys("gg/✓<CR><CR>")
  editor:sees("▾ ✓ ")
  editor:has("vim.fn.search('seven', 'n') > 0", true)
  editor:keys("<CR>")
  editor:has("vim.fn.search('seven', 'n')", 0)
  editor:has("vim.fn.getline('$')", "It has **nine** `lines` in all.")
end

cases["sending during a run steers it, and Stop ends it"] = function(editor)
  editor:start()
  editor:command("Pairls")
  editor:keys("first<C-j>second<CR>")
  editor:told("first\\nsecond")
  editor:sees("Steer the run", "■ Stop")
  editor:keys("use capitals<CR>")
  editor:has("vim.list_contains(vim.fn.getbufline('pairls://chat', 1, '$'), 'use capitals')", true)
  editor.model:call(Model.edit("notes.txt", "two", "TWO"))
  editor:told("use capitals")
  editor:keys("<C-c>")
  editor:sees("■ Cancelled", "Follow up")
  editor:pending("2:TWO")
end

cases["streaming disturbs neither typing nor reading further up"] = function(editor)
  editor:start()
  editor:command("Pairls run go")
  editor:sees("Working")
  editor:keys("Oze")
  editor.model:delta({ content = ("filler\n"):rep(100) .. "Far down" })
  editor:sees("Far down")
  editor:keys("ro<Esc>")
  editor:has("vim.fn.getline(1)", "zero")
  editor:keys("u")
  editor:has("vim.fn.getline(1)", "one")

  editor:command("call win_gotoid(bufwinid('pairls://chat'))")
  editor:keys("gg")
  editor:sees_no("Far down")
  editor.model:say("\nThe end")
  editor:has("{ vim.fn.getline('$'), vim.fn.line('w0') }", { "The end", 1 })
end

cases["the pickers set the mode and the model"] = function(editor)
  editor:start()
  editor:command("Pairls")
  editor:sees("agent ▾", "mock/m ▾")
  editor:keys("<Esc>gm")
  editor:pick("ask")
  editor:sees("ask ▾")
  editor:keys("gM")
  editor:pick("Another…")
  editor:sees("Model (provider/name)")
  editor:keys("mock/other<CR>")
  editor:sees("mock/other ▾")
  editor:keys("ihello<CR>")
  editor:told('"model":"other"')
  assert(not editor.model.requests[1]:find('"name":"edit_file"'), "the mode was not ask")
end

cases["Stop can be clicked"] = function(editor)
  editor:start()
  editor:command("Pairls run go")
  editor:sees("■ Stop")
  editor:lua([[
    local bar = vim.fn.getwininfo(vim.fn.bufwinid("pairls://prompt"))[1]
    vim.api.nvim_input_mouse("left", "press", "", 0, bar.winrow - 1, bar.wincol + bar.width - 8)
  ]])
  editor:sees("■ Cancelled")
end

cases["a refused prompt stays in the box"] = function(editor)
  editor:start()
  editor:command("Pairls mode nonsense")
  editor:command("Pairls")
  editor:keys("precious<CR>")
  editor:sees("╭ pairls")
  editor:holds("pairls://prompt", "precious\n")
end

cases["a redraw from the server gives the same panel, also in mid-reply"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("Pairls run more")
  editor.model:delta({ content = "Half" })
  editor:sees("Half")
  local before = editor:lua("return " .. PANEL)
  editor:lua([[require("pairls.store").clear()]])
  editor:sees_no("Half")
  editor:command("Pairls reload")
  editor:sees("Half", "TWO")
  editor:has(PANEL, before)
  editor.model:say(" and half.")
  editor:sees("Half and half.", "✓ Done")

  editor:command("execute 'bunload' bufnr('pairls://chat')")
  editor:has("vim.fn.winnr('$')", 1)
  editor:command("Pairls")
  editor:sees("Half and half.")
end

cases["the panel does not keep Neovim open"] = function(editor)
  editor:start()
  editor:propose()
  editor:quit()
end

cases["a question shows its choices and takes an answer"] = function(editor)
  editor:configure('commands.unasked = "allowed"')
  editor:start()
  editor.model:call({ "bash_run", { command = "echo $((6 * 7))x" } })
  editor.model:call({ "bash_run", { command = "echo second" } })
  editor:command("Pairls run go")
  editor:sees("Waiting for you", "   echo $((6 * 7))x")
  editor:command("Pairls open")
  editor:keys(
    tostring(
      editor:lua(
        [[return vim.fn.index(require("pairls.store").current().question.choices, "continue") + 1]]
      )
    )
  )
  editor:told("42x")
  editor:sees("   echo second")
  editor:command("Pairls answer stop not today")
  editor:told("not today")
  editor:sees_no("Waiting for you")
end

cases["the check's result is shown"] = function(editor)
  editor:configure('check = "grep -q TWO notes.txt"\ncommands.unasked = "all"')
  editor:start()
  editor:propose()
  editor:sees("✓ check passed  grep -q TWO")
  editor:command("Pairls check accepted")
  editor:sees("▸ ✗ Ran ", "failed without")
end

cases["an event costs no more after 2,000 messages"] = function(editor)
  editor:start()
  local calls = {}
  for index = 1, 2000 do
    calls[index] = { "read_file", { file_path = "notes.txt", limit = index } }
  end
  editor:configure("providers.mock.context_window = 10000000\nlimits.max_tool_calls = 10000")
  editor.model:call(unpack(calls))
  editor.model:delta({ content = "First line\n\nSecond" })
  editor:command("Pairls run go")
  editor:sees("Second")
  editor:has("#require('pairls.store').current().transcript", 2002)

  editor:lua([[
    local chat, entry = vim.fn.bufnr("pairls://chat"), require("pairls.panel.entry")
    _G.work = { lines = 0, entries = {}, requests = 0 }
    vim.api.nvim_buf_attach(chat, false, { on_lines = function(_, _, _, first, _, last)
      work.lines = math.max(work.lines, last - first)
    end })
    local look = entry.look
    entry.look = function(shown, ...)
      work.entries[shown] = true
      return look(shown, ...)
    end
    vim.api.nvim_create_autocmd("LspRequest", { callback = function()
      work.requests = work.requests + 1
    end })
  ]])
  editor.model:say(" line")
  editor:sees("Second line", "✓ Done")
  editor:has("{ work.lines, vim.tbl_count(work.entries), work.requests }", { 1, 1, 0 })

  -- A whole redraw highlights only what is near the screen.
  editor:lua([[require("pairls.store").clear()]])
  editor:sees_no("Second line")
  editor:command("Pairls reload")
  editor:sees("Second line")
  local marks = editor:lua(
    [[return #vim.api.nvim_buf_get_extmarks(vim.fn.bufnr("pairls://chat"), -1, 0, -1, {})]]
  )
  assert(marks < 500, marks .. " extmarks")
end

return cases
