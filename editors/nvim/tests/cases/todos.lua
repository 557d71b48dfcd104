---@type test.Cases
local cases = {}

cases["notes are shown, and the list is edited during a run"] = function(editor)
  editor:start()
  editor.model:call({
    "write_todos",
    {
      reason = "a new idea",
      todos = {
        { content = "Read", status = "completed", result = "nine lines" },
        { content = "Build", status = "failed", error = "no compiler" },
        { content = "Shout", status = "in_progress", tools = { "edit_file" } },
        { content = "Spare", status = "pending" },
      },
    },
  })
  editor:command("Pairls run go")
  editor:press("plan", "Shout", "")
  editor:lists(
    "plan",
    "↳ nine lines",
    "↳ no compiler",
    "Shout  edit_file",
    "Revised: a new idea"
  )
  editor:wait("the second request", function()
    return #editor.model.requests == 2
  end)

  editor:press("plan", "Spare", "dd")
  editor:press("plan", "Shout", "oTest<CR>")
  editor:press("plan", "Test", "KK")
  editor:press("plan", "Shout", "cc it<CR>")
  editor:press("plan", "Build", "x")
  editor:press("plan", "Test", "s")
  editor:pick("in progress")
  editor:command("Pairls todos Rest")
  editor:lists("plan", "○ Rest")
  editor:lua([[require("pairls.store").clear()]])
  editor:command("Pairls reload")
  editor:has("require('pairls.store').current().todos", {
    { content = "Read", status = "completed", result = "nine lines" },
    { content = "Test", status = "in_progress" },
    { content = "Build", status = "completed", error = "no compiler" },
    { content = "Shout it", status = "pending", tools = { "edit_file" } },
    { content = "Rest", status = "pending" },
  })
  editor.model:call({ "read_file", { file_path = "notes.txt" } })
  editor:told("Shout it")
end

return cases
