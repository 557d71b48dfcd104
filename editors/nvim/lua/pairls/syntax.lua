-- Highlights for a piece of text, from whichever tree-sitter parsers are installed.

local M = {}

local MAX_BYTES = 40000

---@class pairls.Span
---@field row integer
---@field col integer
---@field end_row integer
---@field end_col integer
---@field group string
---@field conceal? string
---@field node string The node's type.

---@param lines string[]
---@param language string?
---@return pairls.Span[] spans Later ones go on top.
function M.spans(lines, language)
  local spans, text = {}, table.concat(lines, "\n") .. "\n"
  if not language or #text > MAX_BYTES then
    return spans
  end
  -- With no parser, or a query that does not fit it, the text stays plain.
  pcall(function()
    local parser = vim.treesitter.get_string_parser(text, language)
    parser:parse(true)
    parser:for_each_tree(function(tree, owner)
      local query = vim.treesitter.query.get(owner:lang(), "highlights")
      if not query then
        return
      end
      for id, node, metadata in query:iter_captures(tree:root(), text) do
        local name = query.captures[id]
        if not name:match("^_") and not name:match("spell$") then
          local row, col, end_row, end_col = node:range()
          table.insert(spans, {
            row = row,
            col = col,
            end_row = end_row,
            end_col = end_col,
            group = ("@%s.%s"):format(name, owner:lang()),
            conceal = metadata.conceal or metadata[id] and metadata[id].conceal,
            node = node:type(),
          })
        end
      end
    end)
  end)
  return spans
end

---@param lines string[]
---@param language string?
---@param conceals? boolean Whether the bytes that a query conceals get false.
---@return table<integer, table<integer, string|false>> groups By line and byte, both from 1.
function M.groups(lines, language, conceals)
  local groups = vim.tbl_map(function()
    return {}
  end, lines)
  for _, span in ipairs(M.spans(lines, language)) do
    for row = span.row, math.min(span.end_row, #lines - 1) do
      local last = row == span.end_row and span.end_col or #lines[row + 1]
      for byte = row == span.row and span.col + 1 or 1, last do
        local is_hidden = conceals and span.conceal == "" or groups[row + 1][byte] == false
        groups[row + 1][byte] = not is_hidden and span.group
      end
    end
  end
  return groups
end

---@param line string
---@param groups table<integer, string|false> By byte. False leaves the byte out.
---@param base string? The group under the others.
---@return pairls.Chunk[]
function M.chunks(line, groups, base)
  local chunks, start = {}, 1
  for byte = 1, #line do
    local group = groups[byte]
    if byte == #line or groups[byte + 1] ~= group then
      if group ~= false then
        table.insert(
          chunks,
          { line:sub(start, byte), group and base and { base, group } or group or base }
        )
      end
      start = byte + 1
    end
  end
  return chunks
end

---@param lines string[]
---@param path string The file that they are from.
---@return pairls.Chunk[][]
function M.rows(lines, path)
  local filetype = vim.filetype.match({ filename = path })
  local rows = {}
  for index, groups in
    ipairs(M.groups(lines, filetype and vim.treesitter.language.get_lang(filetype)))
  do
    rows[index] = M.chunks(lines[index], groups)
  end
  return rows
end

return M
