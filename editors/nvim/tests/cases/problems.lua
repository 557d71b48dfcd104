local Model = require("support.model")

local SERVERS = [[
analysis = true
language_servers.x = { command = NODE, args = [MOCK], extensions = ["x"] }
language_servers.y = { command = NODE, args = [MOCK, "crash"], extensions = ["y"] }
]]

---@type test.Cases
local cases = {}

cases["the errors that a proposal adds show on their hunk and in the panel"] = function(editor)
  local mock = vim.fs.normalize(editor.plugin .. "/../../tests/integration/language-server.mjs")
  local paths = { NODE = ("%q"):format(vim.env.PAIRLS_TEST_NODE), MOCK = ("%q"):format(mock) }
  editor:configure((SERVERS:gsub("%u+", paths)))
  editor:write("sums.x", "one\ntwo\nthree\nfour\nfive\n")
  editor:start({ file = "sums.x" })
  editor.model:call(Model.edit("sums.x", "one", "one\nmore"), Model.edit("sums.x", "four", "BAD 4"))
  editor.model:say("Changed.")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "✗ The proposal adds 1 error", "sums.x:5 BAD 4", "✗ BAD 4 (x)")
  local hunk = "\n[- ]*four[^\n]*\n *BAD 4[^\n]*\n *✗ BAD 4 %(x%)[^\n]*\n *five"
  assert(editor:screen():find(hunk), "the error is not under its hunk")
  editor:press("tray", "sums.x:5", "<CR>")
  editor:has("{ vim.fn.expand('%'), vim.fn.line('.') }", { "sums.x", 4 })

  -- The server's warning of that error is no news to the model.
  editor:has("#vim.diagnostic.get(0)", 1)
  editor.model:call({ "diagnostics", vim.empty_dict() })
  editor.model:say("I have looked.")
  editor:command("Pairls run look")
  editor:sees("I have looked.", "✓ Done")
  local request = editor.model.requests[#editor.model.requests]
  assert(not request:find("With the proposal: "), request)

  editor:command("Pairls reject")
  editor:sees_no("✗")
  editor:pending("2:more")

  editor.model:call(
    { "write_file", { file_path = "new.x", content = ("BAD\n"):rep(5) } },
    { "write_file", { file_path = "new.y", content = "fine\n" } }
  )
  editor.model:say("Added.")
  editor:command("Pairls run add")
  editor:sees("Added.", "✓ Done")
  editor:sees("adds 5 errors")
  editor:press("tray", "luck", "")
  editor:press("tray", "and 2 more", "<CR>")
  editor:has("{ vim.bo.buftype, #vim.fn.getqflist() }", { "quickfix", 5 })
  editor:keys("<CR>")
  editor:command("cclose")
  editor:sees("✗ BAD (x)", "… and 2 more errors")

  editor:command("Pairls reject file")
  editor:lists("tray", "⚠ Whether the proposal adds")
  editor:press("tray", "luck", "")
  editor:command("Pairls reject all")
  editor:has("vim.fn.bufwinid('pairls://tray')", -1)
end

return cases
