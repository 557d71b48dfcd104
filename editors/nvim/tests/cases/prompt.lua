local PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

---@type test.Cases
local cases = {}

---@param editor test.Editor
---@param name string
local function write_png(editor, name)
  local file = assert(io.open(editor.project .. "/" .. name, "wb"))
  file:write(vim.base64.decode(PNG))
  file:close()
end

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
  write_png(editor, "a shot.png")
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
  editor:sees_no("▣")
end

return cases
