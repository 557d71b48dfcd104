-- Markdown on the screen: with its marks concealed in a reply, and left out in a short text.

local format = require("pairls.format")
local syntax = require("pairls.syntax")

local M = {}

local MAX_CACHED = 500

---@class pairls.CodeBlock
---@field first integer Its opening fence, from 1.
---@field last integer Its closing fence, or the last line while it has none.
---@field language string
---@field code string[]

---@param lines string[]
---@return pairls.CodeBlock[]
function M.code_blocks(lines)
  local blocks, open, fence, indent = {}, nil, "", ""
  for index, line in ipairs(lines) do
    local margin, marks, rest = line:match("^(%s*)(```+)([^`]*)$")
    if not marks then
      margin, marks, rest = line:match("^(%s*)(~~~+)(.*)$")
    end
    if open then
      open.last = index
      if marks and vim.startswith(marks, fence) and vim.trim(rest) == "" then
        open = nil
      else
        table.insert(open.code, vim.startswith(line, indent) and line:sub(#indent + 1) or line)
      end
    elseif marks then
      open = { first = index, last = index, language = rest:match("%S+") or "", code = {} }
      fence, indent = marks, margin
      table.insert(blocks, open)
    end
  end
  return blocks
end

---What Neovim's own queries leave as it is: the marks of headings, bullets and quotes.
---@param lines string[]
---@return { row: integer, from: integer, to: integer, text: string }[]
local function block_marks(lines)
  local found, is_code = {}, {}
  for _, block in ipairs(M.code_blocks(lines)) do
    for index = block.first, block.last do
      is_code[index] = true
    end
  end
  for index, line in ipairs(lines) do
    local heading, margin, mark = line:match("^#+ +"), line:match("^(%s*)([-*+>]) ")
    if heading and not is_code[index] then
      table.insert(found, { row = index - 1, from = 0, to = #heading, text = "" })
    elseif mark and not is_code[index] then
      local text = mark == ">" and "▎" or "•"
      table.insert(found, { row = index - 1, from = #margin, to = #margin + 1, text = text })
    end
  end
  return found
end

---@alias pairls.Mark fun(row: integer, col: integer, end_row: integer, end_col: integer, options: table)

---Highlights a reply. Each is parsed alone: its cost is its own size, and an open fence ends with it.
---@param lines string[]
---@param mark pairls.Mark
function M.highlight(lines, mark)
  for index, span in ipairs(syntax.spans(lines, "markdown")) do
    if span.row < #lines and span.node ~= "fenced_code_block" then
      mark(span.row, span.col, span.end_row, span.end_col, {
        hl_group = span.group,
        conceal = span.conceal,
        priority = math.min(100 + index, 65535),
      })
    end
  end
  for _, own in ipairs(block_marks(lines)) do
    mark(own.row, own.from, own.row, own.to, { conceal = own.text, hl_group = "PairlsDim" })
  end
  for _, block in ipairs(M.code_blocks(lines)) do
    local row = block.first - 1
    mark(row, 0, block.last, 0, { line_hl_group = "PairlsCode" })
    local hints = { { block.language, "PairlsDim" }, { " " } }
    mark(row, 0, row, 0, {
      virt_text = vim.list_extend(
        vim.list_extend(hints, format.keys("gy yank", "gi insert")),
        { { " " } }
      ),
      virt_text_pos = "right_align",
      hl_mode = "combine",
    })
  end
end

---Parsing is too slow to repeat with each tick of the clock.
---@type table<string, pairls.Chunk[][]>
local cache, cached = {}, 0

---@param text string
---@param base string? The group of its plain text.
---@param language "markdown"|"markdown_inline"
---@return pairls.Chunk[][] rows They are shared, so copy one to change it.
local function render(text, base, language)
  local key = table.concat({ language, base or "", text }, ":")
  if cache[key] then
    return cache[key]
  elseif cached >= MAX_CACHED then
    cache, cached = {}, 0
  end
  local lines, rows, bullets = format.lines(text), {}, {}
  ---@type table<integer, table<integer, string|false>>
  local groups = syntax.groups(lines, language, true)
  for _, own in ipairs(language == "markdown" and block_marks(lines) or {}) do
    bullets[own.row + 1] = { (" "):rep(own.from) .. own.text, "PairlsDim" }
    for byte = 1, own.to do
      groups[own.row + 1][byte] = false
    end
  end
  for index, line in ipairs(lines) do
    rows[index] = vim.list_extend({ bullets[index] }, syntax.chunks(line, groups[index], base))
  end
  cache[key], cached = rows, cached + 1
  return rows
end

---@param text string
---@param base string?
---@return pairls.Chunk[][]
function M.rows(text, base)
  return render(text, base, "markdown")
end

---@param text string?
---@param base string?
---@return pairls.Chunk[] chunks On one line.
function M.inline(text, base)
  local line = format.one_line(text)
  return line:find("[`*_~%[]") and render(line, base, "markdown_inline")[1] or { { line, base } }
end

return M
