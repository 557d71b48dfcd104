-- The whole proposal as one red and green diff in a tab page, to be decided hunk by hunk.

local buffers = require("pairls.buffers")
local diff = require("pairls.diff")
local format = require("pairls.format")
local marks = require("pairls.marks")
local notify = require("pairls.notify")
local proposed = require("pairls.review.proposed")
local queue = require("pairls.review.queue")
local review = require("pairls.review")
local sheet = require("pairls.panel.sheet")
local surface = require("pairls.review.surface")
local syntax = require("pairls.syntax")
local tabs = require("pairls.review.tab")
local words = require("pairls.words")

local M = {}

local CONTEXT = 2
local OPTIONS = vim.tbl_extend("error", buffers.PLAIN_WINDOW, {
  breakindentopt = "column:8",
  fillchars = "eob: ",
  winhighlight = "WinBar:Normal,WinBarNC:Normal",
})

---@type pairls.Tab?
local tab
---Each decision draws all hunks again, and their text need not be parsed again.
---@type table<string, pairls.Chunk[][]>, table<string, pairls.Chunk[][]>
local parsed, parsed_before = {}, {}

---@param lines string[]
---@param path string
---@return pairls.Chunk[][]
local function coloured(lines, path)
  local key = path .. "\n" .. #lines .. "\n" .. table.concat(lines, "\n")
  parsed[key] = parsed[key] or parsed_before[key] or syntax.rows(lines, path)
  return parsed[key]
end

---@param item pairls.Pending
---@return string[] lines Of the user's text.
local function lines_of(item)
  local buffer = buffers.loaded(item.hunk.uri)
  if buffer then
    return vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  end
  local ok, lines = pcall(vim.fn.readfile, item.file)
  return ok and lines or {}
end

---@param result pairls.Sheet
---@param items pairls.Pending[] One decision.
---@param source string[]
---@param bounds pairls.Lines The lines around it that belong to no other hunk.
local function add_lines(result, items, source, bounds)
  local item, hunk = items[1], items[1].hunk
  local start, count = marks.old_rows(hunk)
  ---@param lines string[]
  ---@param first integer? The first one's number in the user's text.
  ---@param side "old"|"new"|nil
  local function add(lines, first, side)
    local changed = side and words.of(hunk, side) or {}
    local sign = ({ old = { "- ", "PairlsMinus" }, new = { "+ ", "PairlsPlus" } })[side] or { "  " }
    for index, chunks in ipairs(coloured(lines, hunk.path)) do
      local number = ("%5s "):format(first and first + index - 1 or "")
      local row = vim.list_extend({ { number, "LineNr" }, sign }, chunks)
      if side then
        row.tint = side == "new" and "PairlsNewText"
          or hunk.conflict and "PairlsConflict"
          or "PairlsOldText"
        row.words = vim.tbl_map(function(part)
          return { from = part.from + #number + 2, to = part.to + #number + 2, group = part.group }
        end, changed[index] or {})
      end
      result:add(
        row,
        { items = items, key = table.concat({ item.key, side or first, index }, " ") }
      )
    end
  end
  ---@param first integer
  ---@param last integer
  local function add_context(first, last)
    first, last = math.max(first, bounds[1]), math.min(last, bounds[2])
    if hunk.kind == "edit" and first <= last then
      local lines = vim.tbl_map(function(line)
        return (line:gsub("\n", "␀"))
      end, vim.list_slice(source, first, last))
      add(lines, first)
    end
  end
  add_context(start + 1 - CONTEXT, start)
  add(format.lines(hunk.oldText), start + 1, "old")
  add(format.lines(hunk.newText), nil, "new")
  add_context(start + count + 1, start + count + CONTEXT)
end

---@param result pairls.Sheet
---@param items pairls.Pending[] One decision.
---@param position string
---@param width integer
local function add_heading(result, items, position, width)
  local hunk = items[1].hunk
  local note = hunk.generated
      and ("generated, %s: d shows the diff"):format(format.count(#items, "hunk"))
    or (hunk.kind ~= "edit" or format.is_described(hunk)) and format.hunk(hunk)
    or hunk.conflict and "conflict"
  local row = {
    { " ── ", "PairlsTrack" },
    { position .. " " },
    { note and note .. " " or "", "PairlsWarning" },
  }
  local keys = format.keys("a accept", "r reject")
  local rule = width - format.width(row) - format.width(keys) - 1
  if rule > 0 then
    table.insert(row, { ("─"):rep(rule), "PairlsTrack" })
    vim.list_extend(row, keys)
  end
  result:add(row, { items = items, key = items[1].key })
end

---@param width integer
---@return pairls.Sheet
local function content(width)
  local result, decisions, files = sheet.new(), queue.decisions(), {}
  for _, item in ipairs(queue.items()) do
    files[item.file] = files[item.file] or {}
    table.insert(files[item.file], item)
  end
  parsed, parsed_before = {}, parsed
  local source, drawn_to, positions = {}, 0, queue.renumber()
  for index, items in ipairs(decisions) do
    local item, following = items[1], (decisions[index + 1] or {})[1]
    local hunk = item.hunk
    if files[item.file][1].key == item.key then
      local added, removed = 0, 0
      for _, each in ipairs(files[item.file]) do
        added, removed = added + each.hunk.added, removed + each.hunk.removed
      end
      local row = { { (" %s  "):format(format.one_line(hunk.path)), "PairlsTitle" } }
      vim.list_extend(row, format.counts(added, removed)).tint = "PairlsCode"
      if index > 1 then
        result:add({})
      end
      result:add(row, { items = files[item.file], key = item.file, all = true })
      source, drawn_to = not hunk.generated and lines_of(item) or {}, 0
    end
    add_heading(result, items, positions[item.key], width)
    if not hunk.generated and hunk.kind ~= "rename" and not format.is_described(hunk) then
      local start, count = marks.old_rows(hunk)
      local limit = following and following.file == item.file and marks.old_rows(following.hunk)
        or #source
      add_lines(result, items, source, { drawn_to + 1, limit })
      drawn_to = math.max(math.min(start + count + CONTEXT, limit), start + count)
    end
  end
  return result
end

local function close()
  if tab then
    local own = tab
    tab, parsed, parsed_before = nil, {}, {}
    tabs.close(own)
  end
end

---Keeps an open overview in step with the hunks, and closes it after the last.
function M.refresh()
  local window = tab and vim.fn.win_findbuf(tab.buffers[1])[1]
  if not window then
    tab = nil
  elseif #queue.items() == 0 then
    close()
  else
    sheet.draw(window, content(vim.api.nvim_win_get_width(window)))
  end
end

---@param lines pairls.Lines?
---@return pairls.Pending[]
local function hunks_at(lines)
  local first, last = unpack(lines or { vim.fn.line("."), vim.fn.line(".") })
  local found, seen = {}, {}
  for line = first, last do
    for _, item in ipairs(sheet.target(line).items or {}) do
      found[#found + 1], seen[item.key] = not seen[item.key] and item or nil, true
    end
  end
  return found
end

---@type pairls.Surface
local SURFACE = {
  hunks = hunks_at,
  spot = function()
    local is_gap = not sheet.target().items
    local target = sheet.target(vim.fn.line(".") + (is_gap and 1 or 0))
    local item = (target.items or {})[1]
    return { file = item and item.file, line = 0, item = not target.all and item or nil }
  end,
  place = function(lines)
    local items = hunks_at(lines)
    local place = #items == 1 and proposed.place_of(items[1])
    if place or not lines then
      return place or { uri = items[1] and items[1].hunk.uri }
    end
    return notify.error("Select the lines of one hunk.")
  end,
  show = function(item)
    M.refresh()
    if item and tab and sheet.go_to(item.key) then
      local bottom = vim.fn.line(".") + item.hunk.added + item.hunk.removed + 2 * CONTEXT
      if math.min(bottom, vim.fn.line("$")) > vim.fn.line("w$") then
        vim.cmd("normal! zt")
      end
    end
  end,
}

---@param command "accept"|"reject"
---@return fun()
local function deciding_all(command)
  return function()
    review.decide(command, hunks_at({ 1, vim.fn.line("$") }))
  end
end

local function go_to_code()
  local item = hunks_at()[1]
  if item then
    close()
    surface.code.show(item)
  end
end

function M.open()
  local first = surface.current().hunks()[1] or queue.items()[1]
  if not first then
    return notify.show("No hunk is pending.")
  end
  close()
  local buffer = buffers.scratch()
  buffers.name(buffer, "pairls://review")
  tab = tabs.open({ buffer })
  for name, value in pairs(OPTIONS) do
    vim.wo[0][0][name] = value
  end
  local keys =
    format.keys("A accept all", "R reject all", "c change", "d diff", "↵ open", "q close")
  vim.wo[0][0].winbar = ("%%#PairlsTitle# Review%%=%%<%s "):format(format.bar(keys))
  surface.register(buffer, SURFACE)
  tabs.bind(buffer, {
    q = { "Close the overview", close },
    a = { "Accept this hunk or file", "<Cmd>Pairls accept<CR>" },
    r = { "Reject this hunk or file", "<Cmd>Pairls reject<CR>" },
    A = { "Accept all", deciding_all("accept") },
    R = { "Reject all", deciding_all("reject") },
    u = { "Undo the last accept or reject", review.undo },
    c = { "Refine this hunk", "<Cmd>Pairls refine<CR>" },
    d = {
      "Show this file side by side",
      function()
        diff.open(SURFACE.spot().file, hunks_at()[1])
      end,
    },
    ["<CR>"] = { "Go to this hunk in the code", go_to_code },
    ["]c"] = { "Next hunk", "<Cmd>Pairls next<CR>" },
    ["[c"] = { "Previous hunk", "<Cmd>Pairls prev<CR>" },
  })
  vim.bo[buffer].filetype = "pairls-review"
  SURFACE.show(first)
end

return M
