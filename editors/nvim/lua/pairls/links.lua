-- Paths in the panel's text, such as `src/shop.py:12`. One is a link if there is such a file.

local navigate = require("pairls.navigate")
local proposed = require("pairls.review.proposed")
local store = require("pairls.store")

local M = {}

local MAX_LINE_BYTES = 2000
local LINE_NUMBERS = { "^:(%d+)", "^#L(%d+)", "^%((%d+),", '^", line (%d+)' }

---@class pairls.Link
---@field file string
---@field line? integer From 1, with the proposal applied, as the model and its commands count.
---@field from? integer Its bytes in the text, from 0.
---@field to? integer

---@param path string
---@return string? file One that is there, or is proposed.
function M.resolve(path)
  local snapshot = store.current()
  local root = snapshot.root and vim.uri_to_fname(snapshot.root) or vim.fn.getcwd()
  local is_whole = path:match("^[/~]") or path:match("^%a:[/\\]")
  local file = vim.fs.normalize(is_whole and path or root .. "/" .. path, { expand_env = false })
  if (vim.uv.fs_stat(file) or {}).type == "file" then
    return file
  end
  for _, hunk in ipairs(snapshot.hunks) do
    if hunk.kind ~= "edit" and vim.uri_to_fname(hunk.newUri or hunk.uri) == file then
      return vim.uri_to_fname(hunk.uri)
    end
  end
end

---@param text string
---@return pairls.Link[]
function M.find(text)
  local links = {}
  ---@param start integer
  ---@param path string
  local function try(start, path)
    local file = M.resolve(path)
    local to, line = start - 1 + #path, nil
    for _, pattern in ipairs(file and LINE_NUMBERS or {}) do
      line = line or text:sub(to + 1):match(pattern)
    end
    to = to + #(text:sub(to + 1):match("^:%d+") or "")
    links[#links + 1] = file and { file = file, line = tonumber(line), from = start - 1, to = to }
  end
  text = text:sub(1, MAX_LINE_BYTES)
  -- Only backticks can tell where a path with spaces ends.
  for start, code in text:gmatch("`()([^`]+)`") do
    if code:find(" ") then
      try(start --[[@as integer]], (code:gsub(":[%d:-]+$", "")))
    end
  end
  for start, word in text:gmatch("()([%w_./~@+\128-\255-]+)") do
    local mention = word:match("^@") or ""
    local path = word:sub(#mention + 1):gsub("%.+$", "")
    -- A bare word such as "test" is seldom meant as the file of that name.
    if path:find("[./]") or text:sub(start + #word):match("^[`:]") then
      try(start + #mention, path)
    end
  end
  return links
end

---@param buffer integer
---@param namespace integer
---@param row integer From 0.
---@param text string
function M.underline(buffer, namespace, row, text)
  for _, link in ipairs(M.find(text)) do
    local options = { end_col = link.to, hl_group = "PairlsLink" }
    vim.api.nvim_buf_set_extmark(buffer, namespace, row, link.from, options)
  end
end

---@return pairls.Link? link The one under the cursor.
---@return pairls.Link? first The line's first.
function M.at_cursor()
  local links, column = M.find(vim.api.nvim_get_current_line()), vim.fn.col(".") - 1
  return vim.iter(links):find(function(link)
    return link.from - 1 <= column and column <= link.to
  end),
    links[1]
end

---@param link pairls.Link
function M.follow(link)
  local line = link.line and proposed.users_line(link.file, link.line)
  navigate.go_to(vim.uri_from_fname(link.file), line)
end

return M
