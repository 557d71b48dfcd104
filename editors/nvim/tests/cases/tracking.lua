-- A hunk never moves, vanishes or overwrites, whatever the user does around it.

local Model = require("support.model")
local NOTES = require("support.editor").NOTES

local LOUD = NOTES:gsub("two", "TWO"):gsub("eight", "EIGHT")

---@type test.Cases
local cases = {}

---Waits for the server's hunks, as "PATH:LINE:NEW TEXT" with "!" for a conflict. The marks would
---not do, since they also look right before the server has heard of a change.
---@param editor test.Editor
---@param ... string
local function has_hunks(editor, ...)
  editor:has(
    [[(function()
      local server = require("pairls.client").get()
      local status = server and server.initialized
        and server:request_sync("workspace/executeCommand", { command = "pairls.status" }, 10000)
      return status and status.result and vim.fn.sort(vim.tbl_map(function(hunk)
        local place = ("%s:%d:"):format(hunk.path, hunk.range.start.line + 1)
        return place .. vim.trim(hunk.newText) .. (hunk.conflict and "!" or "")
      end, status.result.hunks))
    end)()]],
    { ... }
  )
end

local runs = 0

---@param editor test.Editor
---@param ... { [1]: string, [2]: table }
local function propose(editor, ...)
  runs = runs + 1
  local reply = ("Finished %d."):format(runs)
  editor.model:call(...)
  editor.model:say(reply)
  editor:command("Pairls run go")
  editor:sees(reply, "✓ Done")
end

---@param editor test.Editor
local function commit(editor)
  editor:git("init", "--initial-branch=main")
  editor:git("add", ".")
  editor:git("commit", "-m", "Start")
end

---@param ... string
---@return string code A function of each name, all with the same body.
local function twins(...)
  return table.concat(vim.tbl_map(function(name)
    return ("#[test]\nfn %s() {\n    run();\n}\n\n"):format(name)
  end, { ... }))
end

cases["a pull under a closed file is not overwritten"] = function(editor)
  editor:write("closed.txt", NOTES)
  editor:start()
  propose(editor, Model.edit("closed.txt", "two", "TWO"), Model.edit("closed.txt", "six", "SIX"))
  editor:press("tray", "closed.txt", "")
  editor:write("closed.txt", (NOTES:gsub("two", "pulled")))
  editor:keys("a")
  editor:sees("Skipped 1 conflict")
  editor:saved("closed.txt", (NOTES:gsub("two", "pulled"):gsub("six", "SIX")))
  has_hunks(editor, "closed.txt:2:TWO!")
end

cases["Take proposed replaces only the text that was shown"] = function(editor)
  editor:start({ init = "vim.ui.select = function(items, _, done) Take = { done, items[2] } end" })
  editor:propose()
  editor:keys("2GA mine<Esc>")
  editor:sees("Take proposed")
  editor:command("Pairls accept")
  editor:keys("A and more<Esc>")
  editor:has("require('pairls.marks').pending()[1].hunk.oldText", "two mine and more\n")
  editor:lua("Take[1](Take[2])")
  editor:sees("Skipped 1 conflict")
  editor:holds("notes.txt", (NOTES:gsub("two", "two mine and more")))
end

cases["a hunk stays in its function through a restart and a visit to a branch"] = function(editor)
  editor:write("twins.rs", "fn a() {\n    other();\n}\n\n" .. twins("b", "c"))
  commit(editor)
  editor:start({ file = "twins.rs" })
  propose(editor, Model.edit("twins.rs", "b() {\n    run();\n", "b() {\n    run();\n    more();\n"))
  editor:keys("gg4ddyapGp")
  editor:command("12s/b/d/ | write")
  editor:saved("twins.rs", twins("b", "c", "d"))
  has_hunks(editor, "twins.rs:4:more();")
  editor:command("Pairls restart")
  has_hunks(editor, "twins.rs:4:more();")

  editor:git("commit", "-am", "Move on")
  editor:git("switch", "-c", "other", "HEAD~")
  editor:command("checktime")
  editor:sees("other();")
  has_hunks(editor)
  editor:git("switch", "main")
  editor:command("checktime")
  editor:holds("twins.rs", twins("b", "c", "d"))
  has_hunks(editor, "twins.rs:4:more();")
  editor:pending("4:more();")
  editor:command("Pairls accept all")
  editor:saved("twins.rs", (twins("b", "c", "d"):gsub("run%(%);", "%0\n    more();", 1)))
end

cases["a function that is pasted above does not take the hunk"] = function(editor)
  editor:write("twins.rs", twins("a", "b"))
  editor:start({ file = "twins.rs" })
  propose(editor, Model.edit("twins.rs", "#[test]\nfn b", "#[bench]\nfn b"))
  editor:keys("ggyap6GPjfarp")
  editor:holds("twins.rs", twins("a", "p", "b"))
  editor:command("Pairls accept all")
  editor:holds("twins.rs", twins("a", "p") .. twins("b"):gsub("test", "bench"))
end

cases["dd and u, and a stash and its pop, leave the hunks as they were"] = function(editor)
  editor:write("notes.txt", "one\nnine\n")
  commit(editor)
  editor:write("notes.txt", NOTES)
  editor:start()
  propose(
    editor,
    Model.edit("notes.txt", "two\n", "two\nadded\n"),
    Model.edit("notes.txt", "six\n", "")
  )
  local hunks = { "notes.txt:3:added", "notes.txt:6:" }
  for line, word in pairs({ [2] = "two", [6] = "six" }) do
    editor:keys(line .. "Gdd")
    editor:holds("notes.txt", (NOTES:gsub(word .. "\n", "")))
    -- Any command takes the change to the server.
    editor:command("Pairls reload")
    editor:keys("u")
    editor:holds("notes.txt", NOTES)
    has_hunks(editor, unpack(hunks))
  end
  editor:git("stash")
  editor:command("checktime | Pairls reload")
  editor:holds("notes.txt", "one\nnine\n")
  editor:git("stash", "pop")
  editor:command("checktime")
  editor:holds("notes.txt", NOTES)
  has_hunks(editor, unpack(hunks))
end

cases["undoing an accept keeps what the agent has added below it"] = function(editor)
  editor:write("main.py", "import a\n\nrun()\n")
  editor:start({ file = "main.py" })
  propose(editor, Model.edit("main.py", "import a\n", "import a\nimport b\n"))
  editor:command("Pairls accept all")
  editor:saved("main.py", "import a\nimport b\n\nrun()\n")
  propose(editor, Model.edit("main.py", "import b\n", "import b\nimport c\n"))
  editor:command("Pairls undo")
  editor:holds("main.py", "import a\n\nrun()\n")
  has_hunks(editor, "main.py:2:import b", "main.py:2:import c")
  editor:wait("both insertions to be drawn in order", function()
    return editor:screen():find("import a[^\n]*\n *import b[^\n]*\n *import c")
  end)
  editor:command("Pairls accept all")
  editor:saved("main.py", "import a\nimport b\nimport c\n\nrun()\n")
end

cases["no line repeats when accepts are closed unsaved, and then undone"] = function(editor)
  editor:configure("save_accepted = false")
  editor:write("letters", "a\nb\nc\nd\n")
  editor:start({ file = "letters" })
  propose(editor, Model.edit("letters", "c\n", "x\ny\n"))
  editor:command("Pairls accept all")
  editor:holds("letters", "a\nb\nx\ny\nd\n")
  has_hunks(editor)
  propose(editor, Model.edit("letters", "b\nx\n", ""))
  editor:command("Pairls accept all")
  editor:holds("letters", "a\ny\nd\n")
  has_hunks(editor)
  editor:command("edit notes.txt | bdelete! letters")
  editor:has("vim.fn.bufloaded('letters')", 0)
  has_hunks(editor, "letters:2:y")
  editor:command("Pairls undo")
  editor:sees("othing to undo")
  editor:command("edit letters")
  editor:holds("letters", "a\nb\nc\nd\n")
  editor:command("Pairls accept all")
  editor:holds("letters", "a\ny\nd\n")
end

cases["u makes a saved accept pending, and CTRL-R accepts it again"] = function(editor)
  editor:start()
  propose(editor, Model.edit("notes.txt", "five", "FIVE"))
  editor:command("Pairls accept all")
  local before, after = NOTES:gsub("five", "FIVE"), LOUD:gsub("five", "FIVE")
  editor:saved("notes.txt", before)
  editor:keys("u")
  has_hunks(editor, "notes.txt:5:FIVE")
  editor:keys("<C-r>")
  has_hunks(editor)

  propose(editor, Model.edit("notes.txt", "two", "TWO"), Model.edit("notes.txt", "eight", "EIGHT"))
  editor:command("write | Pairls accept all")
  editor:saved("notes.txt", after)
  editor:keys("u")
  has_hunks(editor, "notes.txt:2:TWO", "notes.txt:8:EIGHT")
  editor:keys("<C-r>")
  has_hunks(editor)
  editor:command("Pairls undo")
  editor:holds("notes.txt", before)
  has_hunks(editor, "notes.txt:2:TWO", "notes.txt:8:EIGHT")
end

cases["u makes an accepted new file pending, and CTRL-R accepts it again"] = function(editor)
  editor:start()
  propose(editor, { "write_file", { file_path = "new.txt", content = "fresh\nlines\n" } })
  editor:command("Pairls accept all")
  editor:saved("new.txt", "fresh\nlines\n")
  editor:command("edit new.txt")
  editor:keys("u")
  editor:holds("new.txt", "\n")
  has_hunks(editor, "new.txt:1:fresh\nlines")
  editor:keys("<C-r>")
  editor:holds("new.txt", "fresh\nlines\n")
  has_hunks(editor)
end

cases["a file that the user creates meanwhile is a conflict"] = function(editor)
  editor:start()
  propose(editor, { "write_file", { file_path = "both.txt", content = "theirs\n" } })
  editor:write("both.txt", "mine\nalone\n")
  editor:command("edit both.txt")
  editor:sees("Take proposed", "theirs", "! mine", "! alone")
  editor:command("Pairls accept")
  editor:pick("Take proposed")
  editor:saved("both.txt", "theirs\n")
end

cases["hunks follow a renamed buffer and its folder, but not a copy"] = function(editor)
  editor:write("src/open.txt", NOTES)
  editor:write("src/closed.txt", NOTES)
  editor:start({ file = "src/open.txt" })
  propose(
    editor,
    Model.edit("src/open.txt", "two", "TWO"),
    Model.edit("src/closed.txt", "six", "SIX")
  )
  editor:command("saveas copy.txt")
  editor:saved("copy.txt", NOTES)
  has_hunks(editor, "src/closed.txt:6:SIX", "src/open.txt:2:TWO")
  editor:command("edit src/open.txt")
  editor:command("lua vim.lsp.util.rename('src', vim.fs.abspath('lib'))")
  has_hunks(editor, "lib/closed.txt:6:SIX", "lib/open.txt:2:TWO")

  -- File explorers rename a buffer like this, and leave its text unsaved.
  editor:keys("ggOzero<Esc>")
  editor:command("call rename('lib/open.txt', 'lib/new.txt') | file lib/new.txt")
  has_hunks(editor, "lib/closed.txt:6:SIX", "lib/new.txt:3:TWO")
  editor:keys("ggOminus<Esc>")
  has_hunks(editor, "lib/closed.txt:6:SIX", "lib/new.txt:4:TWO")
  editor:command("Pairls accept all")
  editor:holds("lib/new.txt", "minus\nzero\n" .. NOTES:gsub("two", "TWO"))
  editor:saved("lib/closed.txt", (NOTES:gsub("six", "SIX")))
  editor:has("vim.lsp.get_clients()[1].capabilities.workspace.fileOperations.didRename", true)
end

cases["hunks follow netrw's renames of a file and a folder"] = function(editor)
  editor:write("src/closed.txt", NOTES)
  editor:start()
  propose(editor, Model.edit("notes.txt", "two", "TWO"), Model.edit("src/closed.txt", "six", "SIX"))
  editor:command("Explore")
  -- netrw sets aside the keys that come before its prompt.
  editor:keys("/^src<CR>R")
  editor:sees("src/ to :")
  editor:keys("<BS><BS><BS>lib<CR>")
  has_hunks(editor, "lib/closed.txt:6:SIX", "notes.txt:2:TWO")
  editor:keys("/^notes<CR>R")
  editor:sees("notes.txt to :")
  editor:keys(".old<CR>")
  has_hunks(editor, "lib/closed.txt:6:SIX", "notes.txt.old:2:TWO")
end

cases["Latin-1 and UTF-16 files are clean, and keep their bytes"] = function(editor)
  editor:configure('commands.unasked = "all"')
  editor:write("latin.txt", "caf\233\n")
  -- In a list of lines, a newline stands for a zero byte.
  vim.fn.writefile({ "\255\254n\n\233\n", "\n" }, editor.project .. "/wide.txt", "b")
  editor:start({ file = "latin.txt" })
  editor:command("split wide.txt")
  editor:sees("café", "né")
  propose(
    editor,
    { "read_file", { file_path = "latin.txt" } },
    Model.edit("latin.txt", "café", "thé"),
    { "bash_run", { command = "od -An -tx1 latin.txt; od -An -tx1 wide.txt" } }
  )
  editor:told("\\tcafé")
  editor:told("63 61 66 e9 0a")
  editor:told("ff fe 6e 00 e9 00 0a 00")
  has_hunks(editor)
end

cases["an accept keeps a file's bytes, whatever the editorconfig wants"] = function(editor)
  editor:write(".editorconfig", "[*]\ncharset = utf-8\nend_of_line = lf\n")
  editor:write("latin.txt", "caf\233\n")
  editor:write("dos.txt", "\239\187\191one\r\ntwo\r\n")
  editor:start({ file = "latin.txt" })
  local move = { "move_file", { file_path = "latin.txt", to = "moved.txt" } }
  propose(editor, move, Model.edit("dos.txt", "two", "TWO"))
  editor:command("Pairls accept all")
  editor:saved("dos.txt", "\239\187\191one\r\nTWO\r\n")
  editor:saved("moved.txt", "caf\233\n")
  editor:has("#vim.fn.getbufinfo({ bufmodified = 1, buflisted = 1 })", 0)
end

return cases
