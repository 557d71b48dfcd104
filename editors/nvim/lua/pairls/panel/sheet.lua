-- A small buffer that is redrawn whole from rows of highlighted text.

local buffers = require("pairls.buffers")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.sheet")

---@type table<integer, pairls.Chunk[][]>
local drawn = {}

---@param row pairls.Chunk[]
---@return string
function M.text(row)
  return table.concat(vim.tbl_map(function(chunk)
    return chunk[1]
  end, row))
end

---@param buffer integer
---@param marks integer A namespace.
---@param line integer From 0.
---@param row pairls.Chunk[]
function M.highlight(buffer, marks, line, row)
  local column = 0
  for _, chunk in ipairs(row) do
    if chunk[2] then
      vim.api.nvim_buf_set_extmark(
        buffer,
        marks,
        line,
        column,
        { end_col = column + #chunk[1], hl_group = chunk[2] }
      )
    end
    column = column + #chunk[1]
  end
end

---@param buffer integer
---@param rows pairls.Chunk[][]
function M.draw(buffer, rows)
  if vim.deep_equal(drawn[buffer], rows) then
    return
  end
  drawn[buffer] = rows
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  buffers.write(buffer, 0, -1, vim.tbl_map(M.text, rows))
  for line, row in ipairs(rows) do
    M.highlight(buffer, namespace, line - 1, row)
  end
end

return M
