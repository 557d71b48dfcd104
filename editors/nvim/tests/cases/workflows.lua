local Model = require("support.model")

local PRICES = 'models."mock/m" = { input_price = 100, output_price = 1000 }\n'

---@type test.Cases
local cases = {}

---@param editor test.Editor
---@param count integer
local function requests_wait(editor, count)
  editor:wait(count .. " requests", function()
    return editor.model:waiting() == count
  end)
end

cases["parallel steps have their own text, todos and cost"] = function(editor)
  editor:configure(PRICES)
  editor:start()
  editor.model:call(
    { "delegate", { agent = "explorer", task = "Look" } },
    { "delegate", { agent = "coder", task = "Write" } }
  )
  editor:command("Pairls run go")
  editor:lists("steps", "● explorer", "Look", "● coder", "Write")
  requests_wait(editor, 2)
  editor.model:delta({ content = "Left " })
  editor:lists("chat", "Left")
  editor.model:rotate()
  editor.model:delta({ content = "Right " })
  editor:lists("chat", "Right")
  editor.model:rotate()
  editor.model:delta({ content = "hand" })
  editor.model:call(Model.todos({ "Its own", "completed" }))
  editor.model:say("foot")
  editor:lists("chat", "Left hand", "Right foot", "◆ explorer", "◆ coder")
  editor:lists("steps", "✓ Its own", "110 · $0.0200")
  assert(not editor:part("plan"):find("Its own"), "a step's todo is among the run's")

  editor.model:say("Finished.")
  editor.model:say("Both reported.")
  editor:sees("✓ Done", "550 tokens · $0.10")
  assert(not editor:part("steps"):find("Its own"), "a finished step is unfolded")
  local before = editor:part("chat") .. editor:part("steps")
  editor:lua([[require("pairls.store").clear()]])
  editor:sees_no("Both reported.")
  editor:command("Pairls reload")
  editor:sees("Both reported.")
  assert(editor:part("chat") .. editor:part("steps") == before, "a reload draws it otherwise")
  editor:press("steps", "220 ·", "<CR>")
  editor:sees("✓ Its own")
end

cases["attempts are viewed and swapped in, with the mode's options"] = function(editor)
  editor:configure('check = "grep -qi two notes.txt"\ncommands.unasked = "all"')
  editor:start()
  editor:command("Pairls mode best-of n")
  editor:sees("name=value")
  editor:command("Pairls mode best-of n=2")
  editor:command("2Pairls run shout")
  editor.model:say("```\nTWO\n```")
  editor.model:say("```\ndeux\n```")
  editor:sees("✓ Done", "best-of n=2 ▾")
  editor:lists("tray", "2 attempts")
  editor:pending("2:TWO")
  editor:press("tray", "check failed", "v")
  editor:sees("+deux")
  editor:press("tray", "check failed", "s")
  editor:pending("2:deux")
  editor:wait("the list to follow", function()
    return editor:part("tray"):match("● %d. check failed")
  end)
  local other = editor:part("tray"):match("○ (%d)")
  editor:command(("Pairls attempt %s swap"):format(other))
  editor:pending("2:TWO")
end

cases["a review's findings are listed, and lead to files that are not open"] = function(editor)
  editor:write("other.txt", "one\n")
  editor:git("init")
  editor:git("add", ".")
  editor:git("commit", "-m", "Start")
  editor:write("other.txt", "one\n  twoo\n")
  editor:start()
  editor:command("Pairls mode review")
  local message = "A slip of the pen, which is mended by dropping a letter."
  local finding = { file = "other.txt", line = 2, severity = "major", message = message }
  editor.model:say(vim.json.encode({ findings = { finding } }))
  editor.model:say('{"findings": []}')
  editor.model:say('{"findings": []}')
  editor:command("Pairls run look")
  editor:sees("✓ Done")
  editor:lists("tray", "1 finding")
  editor:press("tray", "other.txt:2", "v")
  editor:sees("other.txt:2 major", message)
  editor:keys("q<CR>")
  editor:has("{ vim.fn.expand('%:.'), vim.fn.line('.') }", { "other.txt", 2 })
  editor:press("tray", "other.txt:2", "x")
  editor:sees_no("1 finding")
end

cases["on a low screen the steps give way to a question"] = function(editor)
  editor:start()
  editor:command("set lines=11")
  editor:command("Pairls mode plan")
  editor:command("Pairls run go")
  editor:sees("Steps")
  editor.model:say("1. Shout")
  editor:sees("Carry out this plan?")
  editor:sees_no("Steps")
  editor:command("Pairls open")
  editor:keys("4")
  editor:sees("■ Stopped")
end

cases["an attempt that weakens the tests is flagged"] = function(editor)
  editor:write("tests/test_a.py", "def test_a():\n    assert 1 == 2\n")
  editor:configure('check = "true"\ncommands.unasked = "all"')
  editor:start()
  editor:command("Pairls mode best-of n=1")
  editor.model:call({ "delete_file", { file_path = "tests/test_a.py" } })
  editor.model:say("Green.")
  editor:command("Pairls run make it pass")
  editor:lists("tray", "⚠ ")
end

cases["a tree of 250 steps follows the running one, and folds"] = function(editor)
  editor:write(
    ".pairls/workflows/many.toml",
    [[
description = "Many steps"
[nodes.main]
type = "sequence"
steps = ["list", "each"]
[nodes.list]
type = "agent"
instruction = "List."
output_key = "temp:list"
schema = { type = "object", properties.items.type = "array" }
[nodes.each]
type = "for-each"
over = "temp:list.items"
as = "item"
node = "one"
[nodes.one]
type = "agent"
instruction = "Do {{item}}."
]]
  )
  editor:configure("limits.max_iterations = 1000")
  editor:start()
  editor:command("Pairls mode many")
  editor.model:say(vim.json.encode({ items = vim.fn.range(1, 250) }))
  for index = 1, 249 do
    editor.model:say("Did " .. index)
  end
  editor:command("Pairls run go")
  editor:sees("● one#250", "Working")
  assert(not editor:part("steps"):find("one#7 "), "every step has a row")
  editor:press("steps", "230 earlier steps", "<CR>")
  editor:lists("steps", "one#7 ")
  editor:press("steps", "each", "<CR>")
  editor:sees("▸ ● each")
  assert(not editor:part("steps"):find("one#"), "the fold is open")
  editor.model:say("The last")
  editor:sees("▸ ✓ each", "✓ Done")
end

return cases
