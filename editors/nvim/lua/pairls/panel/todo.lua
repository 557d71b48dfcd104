-- How one todo looks.

local format = require("pairls.format")

local M = {}

---The icon, its group, and the text's group.
local LOOKS = {
  pending = { "○", "PairlsDim" },
  in_progress = { "●", "PairlsActive", "PairlsActive" },
  completed = { "✓", "PairlsOk", "PairlsDim" },
  failed = { "✗", "PairlsError" },
  cancelled = { "–", "PairlsDim", "PairlsDim" },
}

---@param todo pairls.Todo
---@param margin string
---@param width integer
---@param is_whole boolean Whether its notes may wrap, rather than be cut to a line.
---@return pairls.Chunk[][]
function M.rows(todo, margin, width, is_whole)
  local look = LOOKS[todo.status] or LOOKS.pending
  local first =
    { { margin .. look[1] .. " ", look[2] }, { format.one_line(todo.content), look[3] } }
  local tools, room = table.concat(todo.tools or {}, ", "), width - format.width(first) - 3
  if tools ~= "" and (is_whole or room >= 8) then
    table.insert(
      first,
      { "  " .. (is_whole and format.one_line(tools) or format.clip(tools, room)), "PairlsTrack" }
    )
  end
  local rows = { first }
  for _, note in ipairs({ { todo.result, "PairlsDim" }, { todo.error, "PairlsError" } }) do
    if note[1] and note[1] ~= "" then
      local text = is_whole and format.one_line(note[1])
        or format.clip(note[1], width - #margin - 5)
      table.insert(rows, { { margin .. "  ↳ " .. text, note[2] } })
    end
  end
  return rows
end

return M
