-- Review from the keyboard: in the code, in a file's diff and in the overview.

local Model = require("support.model")
local NOTES = require("support.editor").NOTES

local WHERE = "{ vim.fn.expand('%'), vim.fn.line('.') }"

---@type test.Cases
local cases = {}

---@param editor test.Editor
---@param ... { [1]: string, [2]: table }
local function propose(editor, ...)
  editor.model:call(...)
  editor.model:say("Finished.")
  editor:command("Pairls run go")
  editor:sees("Finished.", "✓ Done")
end

---@param editor test.Editor
---@param reply string
---@param selected string What the model must have been asked to rewrite.
local function rewrite(editor, selected, reply)
  editor:told(selected)
  editor.model:say(("```\n%s\n```"):format(reply))
end

cases["changed words are marked in the code, the diff and the overview"] = function(editor)
  editor:write("dos.txt", "top\r\n😀 café costs ten now\r\nand tea is free today\r\n")
  editor:start({ file = "dos.txt" })
  propose(editor, Model.edit("dos.txt", "ten now\nand tea is free", "six now\nand tea is dear"))
  editor:marked("0", "PairlsOldWord", "ten", "free")
  editor:marked("0", "PairlsNewWord", "six", "dear")
  editor:command("Pairls diff")
  editor:sees("proposed")
  editor:marked("vim.fn.winbufnr(1)", "PairlsOldWord", "ten", "free")
  editor:marked("vim.fn.winbufnr(2)", "PairlsNewWord", "six", "dear")
  editor:keys("q")
  editor:command("Pairls review")
  editor:marked("0", "PairlsOldWord", "ten", "free")
  editor:marked("0", "PairlsNewWord", "six", "dear")
end

cases["a decision moves on across files, and a lock file is last and one decision"] = function(
  editor
)
  editor:write("Cargo.lock", NOTES)
  editor:write("other.txt", NOTES)
  editor:start({ init = "vim.keymap.set('n', '<Space>a', '<Plug>(pairls-accept)')" })
  propose(
    editor,
    Model.edit("Cargo.lock", "two", "TWO"),
    Model.edit("Cargo.lock", "eight", "EIGHT"),
    Model.edit("notes.txt", "two", "TWO"),
    Model.edit("notes.txt", "eight", "EIGHT"),
    Model.edit("other.txt", "five", "FIVE")
  )
  editor:sees("4 hunks to review", "Cargo.lock generated", "1 of 4  <Space>a accept")
  editor:keys(" a")
  editor:has(WHERE, { "notes.txt", 8 })
  editor:sees("2 of 4")
  editor:command("Pairls next")
  editor:sees("3 of 4")
  editor:command("Pairls reject")
  editor:has(WHERE, { "Cargo.lock", 2 })
  editor:keys(" a")
  editor:saved("Cargo.lock", (NOTES:gsub("two", "TWO"):gsub("eight", "EIGHT")))
  editor:has(WHERE, { "notes.txt", 8 })
  editor:pending("8:EIGHT")
  editor:has("table.concat(require('pairls.notify').history):find('Accepted')", nil)
end

cases["the total holds through decisions and an undo, and starts over after the last"] = function(
  editor
)
  editor:start()
  editor:propose()
  editor:command("Pairls reject")
  editor:sees("1 hunk to review", "2 of 2  :Pairls")
  editor:command("Pairls undo")
  editor:pending("2:TWO", "8:EIGHT")
  editor:keys("2G")
  editor:sees("1 of 2  :Pairls")
  editor:command("Pairls reject")
  editor:pending("8:EIGHT")
  propose(editor, Model.edit("notes.txt", "EIGHT", "EIGHT!"), Model.edit("notes.txt", "five", "5"))
  editor:sees("3 of 3  :Pairls")
  editor:command("Pairls reject all")
  editor:sees_no("to review")
  editor:propose()
  editor:sees("2 of 2  :Pairls")
end

cases["accepts in quick succession are all saved"] = function(editor)
  editor:start()
  propose(
    editor,
    unpack(vim.tbl_map(function(word)
      return Model.edit("notes.txt", word, word:upper())
    end, { "two", "four", "six", "eight" }))
  )
  editor:keys(("<Plug>(pairls-accept)"):rep(2) .. "<Plug>(pairls-reject)<Plug>(pairls-accept)")
  editor:saved("notes.txt", (NOTES:gsub("two", "TWO"):gsub("four", "FOUR"):gsub("eight", "EIGHT")))
  editor:pending()
end

cases["a hunk that is off the screen is shown before it is decided"] = function(editor)
  editor:write("notes.txt", ("filler\n"):rep(100) .. "end\n")
  editor:start()
  propose(editor, Model.edit("notes.txt", "end", "END"))
  editor:command("Pairls accept")
  editor:has(WHERE, { "notes.txt", 101 })
  editor:read()
  editor:pending("101:END")
end

cases["edits of selections share a conversation, refine, and take the keys"] = function(editor)
  editor:start()
  editor:command("1,3Pairls edit first")
  rewrite(editor, "first", "one\ntwo\nTHREE")
  editor:pending("3:THREE")
  editor:sees("✓ Done")
  editor:command("Pairls new")
  editor:keys("<Esc><C-w>h7G<C-v>j<Plug>(pairls-edit)second<CR>")
  rewrite(editor, "second", "seven\nEIGHT")
  editor:pending("3:THREE", "8:EIGHT")
  editor:sees("✓ Done")
  editor:command("3Pairls edit third")
  rewrite(editor, "third", "THREE!")
  editor:pending("3:THREE!", "8:EIGHT")
  editor:has("#require('pairls.store').all()", 1)
  editor:keys("gg<Plug>(pairls-accept)")
  editor:saved("notes.txt", (NOTES:gsub("three", "THREE!")))
end

cases["an insertion and a new file are refined"] = function(editor)
  editor:start()
  propose(
    editor,
    Model.edit("notes.txt", "one\n", "zero\nnought\none\n"),
    Model.edit("notes.txt", "five\n", "five\nhalf\n"),
    { "write_file", { file_path = "z.txt", content = "fresh\n" } }
  )
  editor:command("6Pairls edit first")
  rewrite(editor, "first", "HALF\nsix")
  editor:pending("1:zero\nnought", "6:HALF", "1:fresh")
  editor:sees("✓ Done")
  editor:keys("6G")
  editor:command("Pairls refine second")
  rewrite(editor, "second", "HALF!")
  editor:pending("1:zero\nnought", "6:HALF!", "1:fresh")
  editor:sees("✓ Done")
  editor:command("Pairls next")
  editor:command("Pairls edit third")
  rewrite(editor, "third", "FRESH")
  editor:pending("1:zero\nnought", "6:HALF!", "1:FRESH")
end

cases["a diff has every conversation's hunks, and takes the keys on either side"] = function(editor)
  editor:start()
  editor:propose()
  editor:command("Pairls new")
  propose(
    editor,
    Model.edit("notes.txt", "five", "FIVE\nMORE"),
    { "write_file", { file_path = "z.txt", content = "fresh\n" } }
  )
  editor:command("Pairls diff")
  local all = NOTES:gsub("two", "TWO"):gsub("five", "FIVE\nMORE"):gsub("eight", "EIGHT")
  editor:holds("%", all)
  editor:keys("9GVclouder<CR>")
  rewrite(editor, "louder", "EIGHT!")
  editor:holds("%", (all:gsub("EIGHT", "EIGHT!")))
  editor:keys("2G<Plug>(pairls-reject)")
  editor:pending("5:FIVE\nMORE", "8:EIGHT!", "1:fresh")
  editor:has("vim.fn.getline('.')", "FIVE")
  editor:keys("<C-w>h5Gda")
  editor:saved("notes.txt", (NOTES:gsub("five", "FIVE\nMORE")))
  editor:has("{ vim.fn.getline('.'), vim.fn.getline(6) }", { "eight", "MORE" })
  editor:keys("<Plug>(pairls-accept-file)")
  editor:sees("z.txt proposed")
  editor:keys("<Plug>(pairls-accept)")
  editor:saved("z.txt", "fresh\n")
  editor:has("vim.fn.tabpagenr('$')", 1)
  editor:pending()
end

cases["accepting a file takes both conversations' hunks, and one undo returns them"] = function(
  editor
)
  editor:start()
  editor:propose()
  editor:command("Pairls new")
  propose(editor, Model.edit("notes.txt", "five", "FIVE"))
  editor:press("tray", "+3 −3", "a")
  editor:saved("notes.txt", (NOTES:gsub("two", "TWO"):gsub("five", "FIVE"):gsub("eight", "EIGHT")))
  editor:pending()
  editor:command("Pairls undo")
  editor:holds("notes.txt", NOTES)
end

cases["the overview decides hunk by hunk, and closes after the last"] = function(editor)
  editor:write("other.txt", NOTES)
  editor:start()
  propose(
    editor,
    Model.edit("notes.txt", "two", "TWO"),
    Model.edit("notes.txt", "eight", "EIGHT"),
    Model.edit("other.txt", "five", "FIVE")
  )
  editor:press("tray", "to review", "<CR>")
  editor:sees("notes.txt  +2 −2", "── 1 of 3", "1   one", "2 - two", "+ TWO")
  editor:keys("ra")
  editor:saved("notes.txt", (NOTES:gsub("eight", "EIGHT")))
  editor:sees("── 3 of 3", "4   four", "+ FIVE")
  editor:keys("A")
  editor:saved("other.txt", (NOTES:gsub("five", "FIVE")))
  editor:has("vim.fn.tabpagenr('$')", 1)
end

cases["a blockwise selection's code actions are about its whole lines"] = function(editor)
  editor:start()
  editor:has("#vim.lsp.get_clients({ bufnr = 0 })", 1)
  editor:keys("2G<C-v>jgra")
  editor:pick("pairls: Edit selection…")
  editor:sees("Edit selection: ")
  editor:keys("in French<CR>")
  rewrite(editor, "in French", "deux\ntrois")
  editor:pending("2:deux\ntrois")
  editor:has("require('pairls.marks').pending()[1].hunk.oldText", "two\nthree\n")
end

return cases
