-- How tool calls look in the transcript.

local format = require("pairls.format")
local links = require("pairls.links")
local sheet = require("pairls.panel.sheet")
local syntax = require("pairls.syntax")

local M = {}

local TAIL_LINES, TAIL_BYTES = 5, 4000
local DIFF_LOOKS = {
  ["+"] = { "PairlsPlus", "PairlsNewText" },
  ["-"] = { "PairlsMinus", "PairlsOldText" },
  [" "] = {},
}

---Whether it may share a row with its neighbours. One that has failed keeps its own.
---@param entry pairls.Entry
---@return boolean
function M.is_looking(entry)
  return (entry.kind == "read" or entry.kind == "search") and entry.ok ~= false
end

---@param text string?
---@return string[] lines As a terminal would leave them.
local function output_lines(text)
  return vim.tbl_map(function(line)
    return (line:gsub("\27%[[%d;?]*%a", ""):gsub("\r+$", ""):gsub("^.*\r", ""))
  end, format.lines(((text or ""):gsub("%s+$", ""))))
end

---@param entry pairls.Entry
---@param name string
---@return any
local function argument(entry, name)
  return type(entry.arguments) == "table" and entry.arguments[name] or nil
end

---@param entry pairls.Entry
---@return pairls.Target target Its file, which the title may have cut short.
local function target_of(entry)
  local change, path = (entry.changes or {})[1], argument(entry, "file_path")
  return {
    follow = (change or type(path) == "string") and function()
      local file = change and vim.uri_to_fname(change.uri) or links.resolve(path)
      if file then
        links.follow({
          file = file,
          line = change and change.line + 1 or tonumber(argument(entry, "offset")),
        })
      end
    end or nil,
  }
end

---@param title string
---@param ok boolean?
---@param is_open boolean
---@param width integer
---@return pairls.Chunk[]
local function head(title, ok, is_open, width)
  local icon = ok == nil and { "● ", "PairlsActive" }
    or ok and { "✓ ", "PairlsOk" }
    or { "✗ ", "PairlsError" }
  local text = format.one_line(title)
  -- What came of the call is at the end, and outlasts the middle of a long title.
  local removed = text:match(" −%d+$") or ""
  local added = text:sub(1, #text - #removed):match(" %+%d+$") or ""
  local verdict = text:match(": %d+ %a+ed$")
    or text:match(": exit code %d+$")
    or text:match(": timed out$")
    or ""
  local ending = {
    { verdict, ok and "PairlsOk" or "PairlsError" },
    { added, "PairlsPlus" },
    { removed, "PairlsMinus" },
  }
  text = text:sub(1, #text - #format.text(ending))
  if not is_open then
    local room = width - 4 - format.width(ending)
    local verb, path = text:match("^(%a+ )([^%s:]+/%S+)$")
    text = format.clip(verb and verb .. format.path(path, room - #verb) or text, room)
  end
  return vim.list_extend(
    { { is_open and "▾ " or "▸ ", "PairlsDim" }, icon, { text, "PairlsTool" } },
    ending
  )
end

---@param result pairls.Sheet
---@param change pairls.FileChange
local function add_diff(result, change)
  local lines, file = format.lines(change.diff), vim.uri_to_fname(change.uri)
  local code = syntax.rows(
    vim.tbl_map(function(line)
      return DIFF_LOOKS[line:sub(1, 1)] and line:sub(2) or ""
    end, lines),
    change.path
  )
  local number = 1
  for index, line in ipairs(lines) do
    local sign, start = line:sub(1, 1), line:match("^@@ %S+ %+(%d+)")
    local look, link = DIFF_LOOKS[sign], { file = file, line = number }
    if look then
      local row = vim.list_extend({ { "  " .. sign .. " ", look[1] } }, code[index])
      row.tint, number = look[2], number + (sign == "-" and 0 or 1)
      result:add(row, {
        follow = function()
          links.follow(link)
        end,
      })
    elseif index > 1 then
      result:add({ { "  " .. (start and "⋯" or line), "PairlsDim" } })
    end
    number = tonumber(start) or number
  end
end

---@param result pairls.Sheet
---@param lines string[]
---@param width integer? To cut them to.
local function add_output(result, lines, width)
  for _, line in ipairs(lines) do
    local row =
      { { "  │ ", "PairlsTrack" }, { width and line:gsub("\t", "  ") or line, "PairlsDim" } }
    result:add(width and format.clip_chunks(row, width) or row, { text = line })
  end
end

---@param result pairls.Sheet
---@param entry pairls.Entry
local function add_details(result, entry)
  for _, change in ipairs(entry.changes or {}) do
    if #entry.changes > 1 or entry.kind ~= "edit" then
      local name = { { ("  %s "):format(format.one_line(change.path)) } }
      result:add(vim.list_extend(name, format.counts(change.added, change.removed)))
    end
    add_diff(result, change)
  end
  local command = entry.kind == "command" and argument(entry, "command")
  if type(command) == "string" and not (entry.title or ""):find(command, 1, true) then
    add_output(result, format.lines("$ " .. command))
  elseif vim.startswith(entry.name or "", "mcp__") then
    add_output(result, format.lines(vim.json.encode(entry.arguments)))
  end
  -- What an edit returns is written for the model, and says no more than its diff.
  if not (entry.kind == "edit" and entry.changes and entry.ok) then
    add_output(result, output_lines(entry.output))
  end
end

---@param entry pairls.Entry
---@param is_open boolean
---@param width integer
---@return pairls.Sheet
function M.one(entry, is_open, width)
  local result, output = sheet.new(), entry.output or ""
  result:add(head(entry.title or "", entry.ok, is_open, width), target_of(entry))
  if is_open then
    add_details(result, entry)
  elseif entry.kind == "command" and not entry.ok then
    local lines = output_lines(output:sub(-TAIL_BYTES):gsub("^[\128-\191]+", ""))
    add_output(result, vim.list_slice(lines, math.max(#lines - TAIL_LINES + 1, 1)), width)
  elseif entry.ok == false then
    add_output(result, { output_lines(output:sub(1, TAIL_BYTES))[1] }, width)
  end
  return result
end

---@param entries pairls.Entry[]
---@return string
local function summary(entries)
  local files, searches, parts = {}, 0, {}
  for _, entry in ipairs(entries) do
    if entry.kind == "search" then
      searches = searches + 1
    else
      local path = argument(entry, "file_path") or argument(entry, "path") or entry.title
      files[tostring(path):gsub("^%./", "")] = true
    end
  end
  if next(files) then
    table.insert(parts, "read " .. format.count(vim.tbl_count(files), "file"))
  end
  if searches > 0 then
    table.insert(parts, searches == 1 and "searched once" or ("searched %d times"):format(searches))
  end
  return (table.concat(parts, ", "):gsub("^.", string.upper))
end

---@param entries pairls.Entry[] Reads and searches that follow one another.
---@param is_open boolean
---@param width integer
---@return pairls.Sheet
function M.several(entries, is_open, width)
  local result = sheet.new()
  local running = vim.iter(entries):find(function(entry)
    return entry.ok == nil
  end)
  result:add(
    head(running and running.title or summary(entries), not running or nil, is_open, width)
  )
  for _, entry in ipairs(is_open and entries or {}) do
    result:add({ { "    " .. format.one_line(entry.title), "PairlsDim" } }, target_of(entry))
  end
  return result
end

return M
