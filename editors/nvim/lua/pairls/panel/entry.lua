-- How one entry of the transcript looks.

local format = require("pairls.format")
local sheet = require("pairls.panel.sheet")
local syntax = require("pairls.syntax")

local M = {}

---@class pairls.Look
---@field lines string[]
---@field head? pairls.Chunk[] The first line, for an entry that folds.
---@field group? string For the other lines.

---@param entry pairls.Entry
---@return boolean
function M.folds(entry)
  return entry.type == "tool" or entry.type == "reasoning"
end

---@param entry pairls.Entry
---@param is_open boolean
---@param width integer
---@return pairls.Look
function M.look(entry, is_open, width)
  if not M.folds(entry) or entry.text == "" then
    return { lines = format.lines(vim.trim(entry.text or "")) }
  end
  local head, body, group =
    { { is_open and "▾ " or "▸ ", "PairlsDim" } }, entry.text, "PairlsReasoning"
  if entry.type == "tool" then
    local icon = entry.ok == nil and { "● ", "PairlsActive" }
      or entry.ok and { "✓ ", "PairlsOk" }
      or { "✗ ", "PairlsError" }
    local title = entry.title or entry.name
    vim.list_extend(head, {
      icon,
      { is_open and format.one_line(title) or format.clip(title, width - 4), "PairlsTool" },
    })
    body, group = entry.output, "PairlsDim"
  else
    table.insert(
      head,
      { is_open and "Thinking" or format.clip("Thinking: " .. (body or ""), width - 2), group }
    )
  end
  local lines = { sheet.text(head) }
  for _, line in ipairs(is_open and format.lines(body) or {}) do
    table.insert(lines, "  " .. line)
  end
  return { lines = lines, head = head, group = group }
end

---@param buffer integer
---@param namespace integer
---@param top integer The row of the entry's first line.
---@param entry pairls.Entry
---@param look pairls.Look
function M.highlight(buffer, namespace, top, entry, look)
  local last = #look.lines - 1
  ---A mark must end inside its entry, or redrawing the next one would clear it.
  local function mark(row, col, end_row, end_col, options)
    if end_row > last or (end_col == 0 and end_row > row) then
      end_row = math.min(end_row - 1, last)
      end_col = #look.lines[end_row + 1]
    end
    options.end_row, options.end_col, options.strict = top + end_row, end_col, false
    vim.api.nvim_buf_set_extmark(buffer, namespace, top + row, col, options)
  end

  if look.head then
    sheet.highlight(buffer, namespace, top, look.head)
    if last > 0 then
      mark(1, 0, last + 1, 0, { hl_group = look.group })
    end
  elseif entry.type == "user" then
    mark(0, 0, last + 1, 0, { line_hl_group = "PairlsUserText" })
  else
    -- Each reply is parsed alone: its cost is its own size, and an open fence ends with it.
    for index, span in ipairs(syntax.spans(look.lines, "markdown")) do
      if span.row <= last then
        local is_block = span.node == "fenced_code_block"
        mark(span.row, span.col, span.end_row, span.end_col, {
          line_hl_group = is_block and "PairlsCode" or nil,
          hl_group = not is_block and span.group or nil,
          conceal = span.conceal,
          priority = math.min(100 + index, 65535),
        })
      end
    end
  end
end

return M
