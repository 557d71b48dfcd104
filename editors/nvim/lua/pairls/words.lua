-- The parts of a hunk that the server says have changed, as places in lines.

local M = {}

---Above syntax, so that a background in a colour scheme's syntax groups hides no change.
local TINT_PRIORITY, WORD_PRIORITY = 150, 151

---@class pairls.Marked
---@field from integer In bytes, from 0.
---@field to integer The byte after it.
---@field group string

---@param hunk pairls.Hunk
---@param side "old"|"new"
---@return table<integer, pairls.Marked[]> parts By line of `format.lines`. Most lines have none.
function M.of(hunk, side)
  local is_old, parts = side == "old", {}
  local text, at = is_old and hunk.oldText or hunk.newText, is_old and 1 or 3
  local group = is_old and "PairlsOldWord" or "PairlsNewWord"
  local line, column, point, index = 1, 0, 0, 1
  -- The CR of a CRLF counts as a code point, but is in no line.
  for character in text:gsub("\r\n", "\255\n"):gmatch("[^\128-\191][\128-\191]*") do
    local word = (hunk.words or {})[index]
    while word and word[at + 1] <= point do
      index = index + 1
      word = hunk.words[index]
    end
    if not word then
      break
    elseif character == "\n" then
      line, column = line + 1, 0
    elseif character ~= "\255" then
      local after = column + (character == "\0" and #"␀" or #character)
      if word[at] <= point then
        parts[line] = parts[line] or {}
        local last = parts[line][#parts[line]]
        if last and last.to == column then
          last.to = after
        else
          table.insert(parts[line], { from = column, to = after, group = group })
        end
      end
      column = after
    end
    point = point + 1
  end
  return parts
end

---@param parts pairls.Marked[]?
---@param byte integer From 0.
---@return boolean
function M.covers(parts, byte)
  for _, part in ipairs(parts or {}) do
    if part.from <= byte and byte < part.to then
      return true
    end
  end
  return false
end

---Colours whole lines. With `line_hl_group`, the words' colour would not show.
---@param buffer integer
---@param namespace integer
---@param first integer From 0.
---@param after integer
---@param group string
function M.tint(buffer, namespace, first, after, group)
  vim.api.nvim_buf_set_extmark(buffer, namespace, first, 0, {
    end_row = after,
    end_col = 0,
    hl_group = group,
    hl_eol = true,
    priority = TINT_PRIORITY,
    strict = false,
  })
end

---@param buffer integer
---@param namespace integer
---@param row integer From 0.
---@param parts pairls.Marked[]
function M.mark(buffer, namespace, row, parts)
  for _, part in ipairs(parts) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, row, part.from, {
      end_col = part.to,
      hl_group = part.group,
      priority = WORD_PRIORITY,
      strict = false,
    })
  end
end

return M
