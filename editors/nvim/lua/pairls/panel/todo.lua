-- How one todo looks.

local format = require("pairls.format")
local markdown = require("pairls.markdown")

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
---@param is_whole boolean Whether it has its tools, and notes that wrap rather than being cut.
---@return pairls.Chunk[][]
function M.rows(todo, margin, width, is_whole)
  local look = LOOKS[todo.status] or LOOKS.pending
  local first = vim.list_extend(
    { { margin .. look[1] .. " ", look[2] } },
    markdown.inline(todo.content, look[3])
  )
  if is_whole and todo.tools and #todo.tools > 0 then
    table.insert(first, { "  " .. format.one_line(table.concat(todo.tools, ", ")), "PairlsTrack" })
  end
  local rows = { first }
  for _, note in ipairs({ { todo.result, "PairlsDim" }, { todo.error, "PairlsError" } }) do
    if note[1] and note[1] ~= "" then
      local row =
        vim.list_extend({ { margin .. "  ↳ ", note[2] } }, markdown.inline(note[1], note[2]))
      table.insert(rows, is_whole and row or format.clip_chunks(row, width - 1))
    end
  end
  return rows
end

return M
