local Model = require("support.model")
local NOTES = require("support.editor").NOTES

local LOUD = NOTES:gsub("two", "TWO"):gsub("eight", "EIGHT")

---@type test.Cases
local cases = {}

cases["ask, todos tick, type meanwhile, accept one, reject another, undo"] = function(editor)
  editor:start()
  editor:command("Pairls")
  editor:sees("What shall we do?")
  editor:keys("Shout two and eight<CR>")
  editor.model:call(Model.todos({ "Shout two", "in_progress" }, { "Shout eight", "pending" }))
  editor:sees("● Shout two", "○ Shout eight", "0/2", "Working")
  editor.model:call(
    Model.edit("notes.txt", "two", "TWO"),
    Model.todos({ "Shout two", "completed" }, { "Shout eight", "in_progress" })
  )
  editor:sees("✓ Shout two", "● Shout eight", "1/2", "TWO")
  editor:has("require('pairls').statusline()", "pairls: working 1/2 · 1 hunk")

  editor:keys("<Esc><C-w>hggOzero<Esc>")
  editor:pending("3:TWO")
  editor.model:call(
    Model.edit("notes.txt", "eight", "EIGHT"),
    Model.todos({ "Shout two", "completed" }, { "Shout eight", "completed" })
  )
  editor.model:say("Both are loud now.")
  editor:sees("✓ Done", "2/2", "Both are loud now.", "+2 −2", "440 tokens")
  editor:pending("3:TWO", "9:EIGHT")
  editor:holds("notes.txt", "zero\n" .. NOTES)

  editor:keys("<Plug>(pairls-next)<Plug>(pairls-accept)")
  editor:holds("notes.txt", "zero\n" .. NOTES:gsub("two", "TWO"))
  editor:pending("9:EIGHT")
  editor:command("Pairls reject hunk too loud")
  editor:pending()
  editor:sees_no("to review")

  editor:command("Pairls undo")
  editor:pending("9:EIGHT")
  editor:command("Pairls undo")
  editor:pending("3:TWO", "9:EIGHT")
  editor:holds("notes.txt", "zero\n" .. NOTES)
  assert(editor:disk("notes.txt") == NOTES, "a buffer with unsaved typing was saved")
end

cases["one u undoes an accept of several hunks, and nothing else"] = function(editor)
  editor:start()
  editor:propose()
  -- With no key typed between them, Neovim itself would make one undo step of both changes.
  editor:lua([[vim.fn.setline(5, "mine") vim.cmd("Pairls accept all")]])
  editor:holds("notes.txt", (LOUD:gsub("five", "mine")))
  editor:keys("u")
  editor:holds("notes.txt", (NOTES:gsub("five", "mine")))
  editor:pending("2:TWO", "8:EIGHT")
end

cases["an accept saves clean files, unopened and new ones too, with no formatter"] = function(
  editor
)
  editor:write("other.txt", "left\n")
  editor:write("old.txt", "gone\n")
  editor:start({ init = [[vim.cmd("autocmd BufWritePre * call setline(1, 'formatted')")]] })
  editor.model:call(
    Model.edit("notes.txt", "two", "TWO"),
    Model.edit("other.txt", "left", "right"),
    { "write_file", { file_path = "sub/new.txt", content = "fresh\n" } },
    { "delete_file", { file_path = "old.txt" } }
  )
  editor.model:say("Finished.")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "sub/new.txt new", "old.txt deleted")
  editor:command("Pairls accept all")
  editor:saved("notes.txt", (NOTES:gsub("two", "TWO")))
  editor:saved("other.txt", "right\n")
  editor:saved("sub/new.txt", "fresh\n")
  editor:saved("old.txt", nil)
  editor:has("vim.o.eventignore", "")
end

cases["a save keeps line endings, a BOM and a missing final newline"] = function(editor)
  local files = { bare = "one\ntwo", dos = "one\r\ntwo\r\n", marked = "\239\187\191one\n" }
  local edits = {}
  for path, text in pairs(files) do
    editor:write(path, text)
    table.insert(edits, Model.edit(path, "one", "ONE"))
  end
  editor:start({ file = "bare" })
  editor.model:call(unpack(edits))
  editor.model:say("Finished.")
  editor:command("Pairls run go")
  editor:sees("✓ Done")
  editor:command("Pairls accept all")
  for path, text in pairs(files) do
    editor:saved(path, (text:gsub("one", "ONE")))
  end
  editor:pending()
  editor:has("vim.bo.fixendofline", true)
  editor:command("Pairls undo")
  for path, text in pairs(files) do
    editor:saved(path, text)
  end
end

cases["a long path keeps its end and its counts in the list of files"] = function(editor)
  local path = ("folder/"):rep(8) .. "deep.txt"
  editor:write(path, "one\n")
  editor:start()
  editor.model:call(Model.edit(path, "one", "ONE"))
  editor.model:say("Finished.")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "…/folder/folder/deep.txt   +1 −1")
  editor:press("tray", "deep.txt", "")
  editor:sees("a accept  r reject  d diff")
  editor:keys("<CR>")
  editor:has("vim.fn.expand('%')", path)
end

cases["of two conversations' hunks on one line, the panel's is decided"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("Pairls new")
  editor:sees("What shall we do?")
  editor.model:call(Model.edit("notes.txt", "two", "deux"))
  editor.model:say("Translated.")
  editor:keys("translate<CR>")
  editor:sees("✓ Done", "deux", "TWO")
  editor:keys("<Esc><C-w>h2G<Plug>(pairls-reject)")
  editor:pending("2:TWO", "8:EIGHT")
  editor:keys("<Plug>(pairls-accept)")
  editor:saved("notes.txt", (NOTES:gsub("two", "TWO")))
end

cases["a mode bit is described, and not drawn as a new line"] = function(editor)
  editor:configure('commands.unasked = "all"')
  editor:start()
  editor.model:call({ "bash_run", { command = "chmod +x notes.txt" } })
  editor.model:say("Finished.")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "Proposed: (not executable)", "→ (executable)")
  editor:command("Pairls accept")
  editor:has("vim.fn.executable('./notes.txt')", 1)
  editor:saved("notes.txt", NOTES)
end

cases["a rename and a deletion of open files are accepted and undone"] = function(editor)
  editor:write("old.txt", "gone\n")
  editor:start()
  editor:command("split old.txt")
  editor.model:call(
    { "move_file", { file_path = "notes.txt", to = "moved.txt" } },
    { "delete_file", { file_path = "old.txt" } }
  )
  editor.model:say("Tidied.")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "Proposed: rename to moved.txt", "notes.txt → moved.txt")
  editor:sees("delete this file", "- gone")
  editor:press("tray", "moved.txt", "d")
  editor:sees("no lines to compare")
  editor:command("Pairls accept all")
  editor:saved("moved.txt", NOTES)
  editor:saved("notes.txt", nil)
  editor:saved("old.txt", nil)
  editor:pending()
  editor:sees("Tidied.")
  editor:command("Pairls undo")
  editor:saved("notes.txt", NOTES)
  editor:saved("old.txt", "gone\n")
  editor:saved("moved.txt", nil)
  editor:sees("2 hunks to review")
end

cases["a binary file is described, and accepted byte for byte"] = function(editor)
  editor:configure('commands.unasked = "all"')
  vim.fn.writefile({ "a\nb" }, editor.project .. "/blob.bin", "b")
  editor:start()
  editor.model:call({ "bash_run", { command = [[printf 'a\000\377' > blob.bin]] } })
  editor.model:say("Made.")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "blob.bin")
  editor:press("tray", "binary, 3 bytes", "a")
  editor:wait("the bytes on disk", function()
    local file = io.open(editor.project .. "/blob.bin", "rb")
    local bytes = file and file:read("*a")
    return file and file:close() and bytes == "a\0\255"
  end)
  editor:pending()
end

cases["a save that fails says why"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("set readonly | Pairls accept all")
  editor:sees("Could not save notes.txt", "Unsaved: notes.txt")
end

cases["a new file is shown and accepted in its own buffer"] = function(editor)
  editor:start()
  editor.model:call({ "write_file", { file_path = "new.txt", content = "fresh\nlines\n" } })
  editor.model:say("Finished.")
  editor:command("Pairls run go")
  editor:sees("✓ Done")
  editor:command("Pairls next")
  editor:sees("Proposed: +2 -0 new file", "fresh", "lines")
  editor:command("Pairls accept")
  editor:saved("new.txt", "fresh\nlines\n")
end

---@param editor test.Editor
---@param choice string
local function resolve_conflict(editor, choice)
  editor:start()
  editor:propose()
  editor:keys("2GA mine<Esc>")
  editor:sees("Keep mine", "Take proposed", "Redo on my text", "notes.txt conflict")
  editor:command("Pairls accept file")
  editor:pending("2:TWO!")
  editor:command("Pairls resolve")
  editor:pick(choice)
end

cases["a conflict: keep mine"] = function(editor)
  resolve_conflict(editor, "Keep mine")
  editor:pending()
  editor:holds("notes.txt", (LOUD:gsub("TWO", "two mine")))
end

cases["a conflict: take proposed"] = function(editor)
  resolve_conflict(editor, "Take proposed")
  editor:holds("notes.txt", LOUD)
end

cases["a conflict: redo on my text"] = function(editor)
  resolve_conflict(editor, "Redo on my text")
  editor.model:call(Model.edit("notes.txt", "two mine", "TWO MINE"))
  editor.model:say("Redone.")
  editor:pending("2:TWO MINE")
end

cases["marks return to their lines after a formatter"] = function(editor)
  editor:start()
  editor:propose()
  editor:lua("vim.api.nvim_buf_set_lines(0, 0, -1, true, vim.fn.getline(1, '$'))")
  editor:pending("2:TWO", "8:EIGHT")
end

cases["the side-by-side diff accepts its file"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("Pairls diff")
  editor:sees("notes.txt now", "notes.txt proposed", "a accept  r reject")
  editor:has(
    [[vim.tbl_map(function(window)
      return { vim.wo[window].diff, vim.fn.getbufoneline(vim.fn.winbufnr(window), 2) }
    end, vim.api.nvim_tabpage_list_wins(0))]],
    { { true, "two" }, { true, "TWO" } }
  )
  editor:keys("a")
  editor:holds("notes.txt", LOUD)
  editor:has("{ vim.fn.tabpagenr('$'), vim.wo.diff }", { 1, false })
end

cases["the quickfix list follows the hunks"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("Pairls quickfix")
  editor:sees("notes.txt|2| +1 -1 TWO", "notes.txt|8| +1 -1 EIGHT")
  editor:keys("j<CR>")
  editor:command("Pairls accept")
  editor:sees_no("notes.txt|8|")
  editor:pending("2:TWO")
end

cases["next and prev go round, and a range decides its hunks"] = function(editor)
  editor:start()
  editor:propose()
  for _, step in ipairs({ { "prev", 8 }, { "prev", 2 }, { "next", 8 }, { "next", 2 } }) do
    editor:command("Pairls " .. step[1])
    editor:has("vim.fn.line('.')", step[2])
  end
  editor:keys("5GVG<Plug>(pairls-reject)")
  editor:pending("2:TWO")
end

cases["the list of files accepts and undoes"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("call win_gotoid(bufwinid('pairls://tray'))")
  editor:keys("ja")
  editor:saved("notes.txt", LOUD)
  editor:sees_no("to review")
  editor:command("Pairls undo")
  editor:holds("notes.txt", NOTES)
end

cases["insertions at either end and long lines are visible"] = function(editor)
  editor:start()
  editor.model:call(
    Model.edit("notes.txt", "one\n", "TOP\none\n"),
    Model.edit("notes.txt", "nine\n", "nine\n" .. ("wide "):rep(40) .. "TAIL\n")
  )
  editor.model:say("Finished.")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "TOP", "wide TAIL")
  editor:command("$Pairls accept")
  editor:pending("1:TOP")
end

cases["hunks of two conversations are shown together"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("Pairls new")
  editor:sees("What shall we do?")
  editor.model:call(Model.edit("notes.txt", "five", "FIVE"))
  editor.model:say("The other one.")
  editor:keys("again<CR>")
  editor:sees("The other one.", "✓ Done")
  editor:pending("2:TWO", "5:FIVE", "8:EIGHT")
  editor:keys("<Esc><C-w>h")
  editor:command("2Pairls accept")
  editor:pending("5:FIVE", "8:EIGHT")
  editor:command("Pairls switch")
  editor:pick("shout")
  editor:sees("Both are loud now.")
end

cases["the server's Review action opens beside the code"] = function(editor)
  editor:start()
  editor:propose()
  editor:keys("2Ggra")
  editor:pick("pairls: Review")
  editor:sees("+TWO", "2 hunks to review")
  editor:has("vim.fn.bufwinid('notes.txt') > 0", true)
end

cases["Undo anyway is offered after later changes"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("Pairls accept all")
  editor:saved("notes.txt", LOUD)
  editor:keys("2GA!<Esc>")
  editor:command("Pairls undo")
  editor:pick("Undo anyway")
  editor:holds("notes.txt", NOTES)
end

cases["Edit selection is among the code actions"] = function(editor)
  editor:start()
  editor:has("#vim.lsp.get_clients({ bufnr = 0 })", 1)
  editor:keys("2GVjgra")
  editor:sees("pairls: Explain")
  editor:pick("pairls: Edit selection…")
  editor:sees("Edit selection: ")
  editor:keys("in French<CR>")
  editor:told("in French")
  editor.model:say("```\ndeux\ntrois\n```")
  editor:pending("2:deux\ntrois")
end

cases["a code action's run opens the panel and ends the selection"] = function(editor)
  editor:start()
  editor:has("#vim.lsp.get_clients({ bufnr = 0 })", 1)
  editor:keys("2GVjgra")
  editor:pick("pairls: Refactor")
  editor.model:say("```\ndeux\ntrois\n```")
  editor:sees("✓ Done")
  editor:has("vim.fn.mode()", "n")
end

cases["a file with no filetype is attached"] = function(editor)
  editor:write("plain", "saved\n")
  editor:start({ file = "plain" })
  editor:keys("ccunsaved<Esc>")
  editor:has("{ vim.bo.filetype, vim.fn.getline(1) }", { "", "unsaved" })
  editor:command("1Pairls edit shout")
  editor:told("unsaved")
  editor.model:say("```\nUNSAVED\n```")
  editor:pending("1:UNSAVED")
end

return cases
