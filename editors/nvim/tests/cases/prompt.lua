local PNG = require("support.editor").PNG

---@type test.Cases
local cases = {}

cases["mentions and commands complete as they are typed"] = function(editor)
  editor:write(".pairls/prompts/tidy.md", "Make it neat: $ARGUMENTS\n")
  editor:write("far/away.txt", "a distant line\n")
  editor:start()
  editor:command("Pairls")
  editor:keys("/t")
  editor:sees("/tidy")
  editor:keys("<Tab><CR> @fa")
  editor:sees("@far/", "folder")
  editor:keys("r/")
  editor:sees("@far/away.txt")
  editor:keys("<Tab><CR>")
  editor:holds("pairls://prompt", "/tidy @far/away.txt\n")
  editor:keys(" and @no")
  editor:sees("@notes.txt")
  editor:keys(" ")
  editor:has("vim.fn.pumvisible()", 0)
  editor:keys("@no")
  editor:has("vim.fn.pumvisible()", 1)
  -- With no item chosen, Enter sends what was typed.
  editor:keys("<CR>")
  editor:told("Make it neat: @far/away.txt and @no @no")
  editor:told("a distant line")
end

cases["images from a file and the clipboard go with one message"] = function(editor)
  editor:write_png("a shot.png")
  editor:program("pngpaste", "cat 'a shot.png'")
  editor:start()
  editor:has("vim.fn.getcompletion('Pairls attach a', 'cmdline')", { "a\\ shot.png" })
  editor:command("Pairls attach missing.png")
  editor:sees("Cannot read the file")
  editor:command("Pairls attach notes.txt")
  editor:command("Pairls attach a\\ shot.png")
  editor:command("Pairls attach")
  editor:sees("▣ a shot.png", "▣ clipboard.png")

  editor:command("Pairls run look")
  editor:sees("PNG")
  editor:press("tray", "notes.txt", "x")
  editor:sees_no("▣ notes.txt")
  editor:command("Pairls run look")
  editor:told(PNG)
  assert(select(2, editor.model.requests[1]:gsub(vim.pesc(PNG), "")) == 2, "not two images")
  editor:has("vim.fn.bufwinid('pairls://tray')", -1)
end

cases["/help, /clear and /compact are carried out, unless a prompt file has the name"] = function(
  editor
)
  editor:start()
  editor:propose()
  editor:command("Pairls open")
  editor:keys("/he")
  editor:sees("List the commands")
  editor:keys("lp<CR>")
  editor:sees("Shorten the history", "q close")
  editor:keys("q")
  editor:keys("i/compact<CR>")
  editor:sees("Compacting the conversation")
  editor:keys("<C-c>")
  editor:has("require('pairls.store').is_busy(require('pairls.store').current())", false)
  editor:keys("/clear<CR>")
  editor:sees("What shall we do?")
  editor:write(".pairls/prompts/help.md", "Lend a hand\n")
  editor:keys("/help<CR>")
  editor:told("Lend a hand")
  editor:has("vim.fn.getbufoneline('pairls://chat', 1)", "/help")
end

cases["the button attaches an image, which opens from the conversation"] = function(editor)
  editor:write_png("shot.png")
  editor:start({ init = "vim.ui.open = function(path) vim.g.opened = path return {} end" })
  editor:command("Pairls")
  editor:click(" +")
  editor:pick("From a file")
  editor:sees("Image: ")
  editor:keys("shot.png<CR>")
  editor:sees("▣ shot.png")
  editor.model:say("A dot.")
  editor:command("Pairls run look")
  editor:press("chat", "PNG image", "<CR>")
  editor:has("vim.g.opened and vim.base64.encode(io.open(vim.g.opened, 'rb'):read('*a'))", PNG)
end

return cases
