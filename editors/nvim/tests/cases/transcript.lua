local Model = require("support.model")

local CHAT = "vim.fn.bufnr('pairls://chat')"

---@type test.Cases
local cases = {}

---@param path string
local function read(path)
  return { "read_file", { file_path = path } }
end

cases["rows say what happened, and reads and searches share one"] = function(editor)
  editor:write("other.txt", "one\n")
  editor:start()
  editor.model:call(read("notes.txt"), read("other.txt"), { "grep", { pattern = "one" } })
  editor.model:call(Model.todos({ "Shout `two`", "completed" }), read("notes.txt"))
  editor.model:call(read("missing.txt"), read("other.txt"))
  editor.model:call(Model.edit("notes.txt", "two", "TWO"))
  editor.model:say("Loud.")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "✓ Shout two", "% context")
  local rows = vim.tbl_filter(function(line)
    return not vim.startswith(line, "  │")
  end, vim.split(editor:part("chat"), "\n"))
  assert(
    vim.deep_equal(rows, {
      "go",
      "",
      "▸ ✓ Read 2 files, searched once",
      "▸ ✗ Could not read missing.txt",
      "▸ ✓ Read other.txt",
      "▸ ✓ Edited notes.txt +1 −1",
      "",
      "Loud.",
    }),
    vim.inspect(rows)
  )
  editor:press("chat", "Edited", "<CR>")
  editor:lists("chat", "    one\n  - two\n  + TWO\n    three")
  editor:press("chat", "2 files", "<CR>")
  editor:lists("chat", "    Searched for one")
  editor:press("chat", "+ TWO", "<CR>")
  editor:has("{ vim.fn.expand('%'), vim.fn.line('.') }", { "notes.txt", 2 })
end

cases["a command shows its last lines while it runs, and if it fails"] = function(editor)
  editor:configure('commands.unasked = "all"')
  editor:write("fail", "seq 101 120\necho '2 failed'\nexit 1\n")
  editor:start()
  editor.model:call({ "bash_run", { command = "echo $((6 * 7))" } })
  editor.model:call({ "bash_run", { command = "sh fail" } })
  editor.model:call({ "bash_run", { command = "seq 201 220; sleep 600" } })
  editor:command("Pairls run go")
  editor:lists("chat", "✗ Ran sh fail: 2 failed", "│ 120", "● Running seq", "│ 220")
  local chat = editor:part("chat")
  assert(not (chat:find("│ 42") or chat:find("│ 101") or chat:find("│ 201")), chat)
end

cases["paths are followed, and code is yanked and inserted"] = function(editor)
  editor:write("src/far.txt", "a\nb\nc\n")
  editor:start()
  editor.model:call(Model.edit("src/far.txt", "a\n", "a\nnew\n"))
  editor.model:say("See `src/far.txt:4`, not gone.txt.\n\n```lua\nprint(1)\n```\n\n```\nlast\n```")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "gy yank")
  editor:marked(CHAT, "PairlsLink", "src/far.txt", "src/far.txt:4")
  editor:press("chat", "print", "gy")
  editor:has("vim.fn.getreg('\"')", "print(1)\n")
  editor:press("chat", "far.txt:4", "<CR>")
  -- The model counts lines with its own changes.
  editor:has("{ vim.fn.expand('%'), vim.fn.getline('.') }", { "src/far.txt", "c" })
  editor:press("chat", "last", "gi")
  editor:holds("src/far.txt", "a\nb\nc\nlast\n")
end

cases["a run that ends or waits elsewhere says so"] = function(editor)
  editor:start()
  editor:command("Pairls run shout")
  editor:sees("Working")
  editor:command("Pairls new")
  editor:sees("What shall we do?")
  editor.model:call(Model.edit("notes.txt", "two", "TWO"), { "ask_user", { question = "More?" } })
  editor:sees("“shout” has a question")
  editor:command("Pairls answer modify no")
  editor:command("Pairls close")
  editor.model:say("Loud.")
  editor:sees("“shout” is done: 1 hunk to review")
end

cases["the conversation keeps the most room, and the choices stay in view"] = function(editor)
  editor:configure('commands.unasked = "allowed"')
  editor:start()
  local todos, writes = {}, {}
  for index = 1, 9 do
    todos[index] = { "Task " .. index, index == 7 and "in_progress" or "pending" }
    writes[index] = { "write_file", { file_path = index .. ".txt", content = "new\n" } }
  end
  editor.model:call(Model.todos(unpack(todos)), unpack(writes))
  editor.model:delta({ content = ("Words.\n"):rep(30) })
  editor:command("Pairls run go")
  editor:sees("Words.", "Working", "● Task 7", "9 hunks to review")
  local height = "vim.fn.winheight(vim.fn.bufwinid('pairls://%s'))"
  local others = { height:format("plan"), height:format("tray"), height:format("prompt") }
  editor:has(("%s > %s"):format(height:format("chat"), table.concat(others, " + ")), true)
  editor.model:call({ "bash_run", { command = ("touch a\n"):rep(40) .. "touch last" } })
  editor:sees("1 Run once", "41 lines", "v view all", "9 hunks to review")
  editor:command("Pairls open")
  editor:keys("v")
  editor:has("vim.fn.getline('$')", "touch last")
end

cases["there is no check line while nothing has changed"] = function(editor)
  editor:configure('check = "true"\ncommands.unasked = "all"')
  editor:start()
  editor.model:say("Nine lines.")
  editor:command("Pairls run how long?")
  editor:sees("Nine lines.", "✓ Done")
  editor:has("vim.fn.bufwinid('pairls://tray')", -1)
end

cases["the welcome says if there is no model"] = function(editor)
  editor:write("../.config/pairls/config.toml", "discover = []\nmap = false\nanalysis = false")
  editor:start()
  editor:command("Pairls")
  editor:sees("No model is set up yet.", ":Pairls login")
  local settings = { model = "mock/m", providers = { mock = { base_url = editor.model.url } } }
  editor:lua([[require("pairls").setup({ settings = ... })]], settings)
  editor:sees("Ask, or describe a change.", "mock/m ▾")
end

cases["a row that is too long keeps the file's name"] = function(editor)
  editor:write("src/a_long_package_name/shop.txt", "old\n")
  editor:start()
  editor.model:call(Model.edit("src/a_long_package_name/shop.txt", "old", "new"))
  editor:command("Pairls run go")
  editor:sees("Edited …/shop.txt +1 −1")
end

return cases
