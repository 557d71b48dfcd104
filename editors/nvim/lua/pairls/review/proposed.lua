-- Converts between the lines of the user's text and those of the text that a conversation proposes.

local buffers = require("pairls.buffers")
local format = require("pairls.format")
local marks = require("pairls.marks")
local queue = require("pairls.review.queue")
local store = require("pairls.store")

local M = {}

---@param hunks pairls.Hunk[]
---@param file string
---@return pairls.Hunk[] edits Those that the proposed text has, from the top.
local function edits_of(hunks, file)
  return vim.tbl_filter(function(hunk)
    local has_lines = hunk.kind == "edit" and not format.is_described(hunk)
    return has_lines and not hunk.conflict and vim.uri_to_fname(hunk.uri) == file
  end, hunks)
end

---@param item pairls.Pending
---@param range lsp.Range? In the text that its conversation proposes.
---@return pairls.Place place Under the file's new name, if it is to be renamed.
function M.place(item, range)
  local uri = item.hunk.uri
  for _, other in ipairs(queue.in_file(item.file)) do
    uri = other.conversation == item.conversation and other.hunk.newUri or uri
  end
  return { uri = uri, range = range, conversation = item.conversation }
end

---@param item pairls.Pending
---@return pairls.Place? place What to rewrite to refine the hunk. Nil if it has no lines.
function M.place_of(item)
  local hunk = item.hunk
  if hunk.kind == "create" then
    return not hunk.conflict and hunk.added > 0 and M.place(item, nil) or nil
  elseif hunk.kind ~= "edit" or format.is_described(hunk) then
    return nil
  elseif hunk.conflict or hunk.newText == "" then
    return { uri = hunk.uri, range = hunk.range }
  end
  local start = hunk.range.start.line
  for _, above in ipairs(edits_of((store.get(item.conversation) or {}).hunks or {}, item.file)) do
    if above.id == hunk.id then
      break
    end
    start = start + above.added - above.removed
  end
  return M.place(item, buffers.line_range(start, start + hunk.added))
end

---A new file and an insertion have no lines that the user could select. So an edit in that file,
---or of the one line that the insertion is drawn at, takes them in.
---@param place pairls.Place
---@return pairls.Place
function M.with_unselectable(place)
  if place.conversation or not place.uri then
    return place
  end
  local range = place.range
  local line = range and range.start.line + 1
  local is_one_line = range and range["end"].line + math.min(range["end"].character, 1) <= line
  for _, item in ipairs(queue.without_rivals(queue.in_file(vim.uri_to_fname(place.uri)))) do
    local is_insertion = item.hunk.oldText == "" and is_one_line and item.first == line
    local own = (item.hunk.kind == "create" or is_insertion) and M.place_of(item)
    if own and own.conversation then
      if own.range and item.hunk.range.start.line < line then
        own.range["end"].line = own.range["end"].line + 1
      elseif own.range then
        -- It is at the end of the file, below the line.
        own.range.start.line = own.range.start.line - 1
      end
      return own
    end
  end
  return place
end

---@param file string
---@param line integer Of the text that the panel's conversation proposes, from 1.
---@return integer line The same place in the user's text.
function M.users_line(file, line)
  for _, hunk in ipairs(edits_of(store.current().hunks, file)) do
    local start, count = marks.old_rows(hunk)
    if line <= start then
      break
    elseif line <= start + hunk.added then
      return start + 1
    end
    line = line - hunk.added + count
  end
  return line
end

return M
