-- Runs the cases, each with its own project, model and Neovim. Start it through tests/run.

local folder = vim.fs.dirname(vim.fs.abspath(debug.getinfo(1, "S").source:sub(2)))
package.path = folder .. "/?.lua;" .. package.path
local Editor = require("support.editor")

---A case returns a reason if it has to be skipped.
---@alias test.Cases table<string, fun(editor: test.Editor): string?>

local counts = { passed = 0, failed = 0, skipped = 0 }

---@param text string
local function say(text)
  io.stdout:write(text, "\n")
  io.stdout:flush()
end

---@param name string
---@param case fun(editor: test.Editor): string?
local function run(name, case)
  local editor = Editor.new(vim.fs.dirname(folder))
  local ok, reason = xpcall(function()
    local skipped = case(editor)
    editor:assert_no_errors()
    return skipped
  end, debug.traceback)
  if not ok then
    counts.failed = counts.failed + 1
    say(("FAILED  %s\n%s\n%s"):format(name, reason, editor:screen()))
  elseif reason then
    counts.skipped = counts.skipped + 1
    say(("SKIPPED %s: %s"):format(name, reason))
  else
    counts.passed = counts.passed + 1
    say("ok      " .. name)
  end
  editor:close()
end

for _, path in ipairs(vim.fn.glob(folder .. "/cases/*.lua", true, true)) do
  for title, case in vim.spairs(dofile(path)) do
    local name = vim.fn.fnamemodify(path, ":t:r") .. ": " .. title
    if name:find(arg[1] or "", 1, true) then
      run(name, case)
    end
  end
end

local skipped = counts.skipped > 0 and (", %d skipped"):format(counts.skipped) or ""
say(("%d passed, %d failed%s"):format(counts.passed, counts.failed, skipped))
os.exit(counts.failed == 0 and counts.passed + counts.skipped > 0 and 0 or 1)
