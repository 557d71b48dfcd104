-- The top of the panel: the run's state and usage, a progress bar, and the todos.

local format = require("pairls.format")

local M = {}

local SPINNER = { "◐", "◓", "◑", "◒" }
local STATES = {
  idle = { "", "PairlsDim" },
  waiting = { "? Waiting for you", "PairlsWarning" },
  done = { "✓ Done", "PairlsOk" },
  stopped = { "■ Stopped", "PairlsWarning" },
  cancelled = { "■ Cancelled", "PairlsDim" },
  failed = { "✗ Failed", "PairlsError" },
}
---The icon, its group, and the text's group.
local TODOS = {
  pending = { "○", "PairlsDim" },
  in_progress = { "●", "PairlsActive", "PairlsActive" },
  completed = { "✓", "PairlsOk", "PairlsDim" },
  failed = { "✗", "PairlsError" },
  cancelled = { "–", "PairlsDim", "PairlsDim" },
}

---@param snapshot pairls.Snapshot
---@param width integer
---@return pairls.Chunk[][] rows
---@return integer? active The row of the todo in progress, from 1.
function M.rows(snapshot, width)
  local spinner = SPINNER[math.floor(vim.uv.now() / 250) % #SPINNER + 1]
  local state = STATES[snapshot.state] or { spinner .. " Working", "PairlsActive" }
  local heading, usage =
    { { " pairls  ", "PairlsTitle" }, state }, { { format.usage(snapshot), "PairlsDim" } }
  local rows, active = { heading }, nil
  if format.width(heading) + format.width(usage) + 2 <= width then
    format.spread(heading, usage, width - 1)
  else
    table.insert(rows, { { " " }, usage[1] })
  end
  if snapshot.state == "failed" or snapshot.state == "stopped" then
    for _, line in ipairs(format.lines(snapshot.reason)) do
      table.insert(rows, { { " " .. line, state[2] } })
    end
  end
  if #snapshot.todos > 0 then
    local finished = format.finished(snapshot.todos)
    local count = (" %d/%d"):format(finished, #snapshot.todos)
    local cells = math.max(width - #count - 2, 1)
    local filled = math.floor(cells * finished / #snapshot.todos)
    table.insert(rows, {
      { " " .. ("━"):rep(filled), "PairlsOk" },
      { ("━"):rep(cells - filled), "PairlsTrack" },
      { count, "PairlsDim" },
    })
  end
  for _, todo in ipairs(snapshot.todos) do
    local look = TODOS[todo.status] or TODOS.pending
    table.insert(
      rows,
      { { " " .. look[1] .. " ", look[2] }, { format.one_line(todo.content), look[3] } }
    )
    active = active or (todo.status == "in_progress" and #rows or nil)
  end
  return rows, active
end

return M
