-- A file as it is and as proposed, side by side in a tab page, with the hunks of every conversation.

local buffers = require("pairls.buffers")
local client = require("pairls.client")
local format = require("pairls.format")
local marks = require("pairls.marks")
local notify = require("pairls.notify")
local proposed = require("pairls.review.proposed")
local queue = require("pairls.review.queue")
local review = require("pairls.review")
local surface = require("pairls.review.surface")
local tabs = require("pairls.review.tab")
local words = require("pairls.words")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.diff")
local SIDES = { "old", "new" }
---Neovim's diff only lines the sides up. The colours are those of the hunks.
local COLOURS = "DiffAdd:,DiffChange:,DiffText:,DiffTextAdd:,DiffDelete:PairlsTrack,Folded:PairlsDim,"
  .. "WinBar:Normal,WinBarNC:Normal"

---For each side's bar, from the widest to the narrowest.
local HINTS = {
  old = { { "da accept hunk", "dr reject hunk", "c change" }, { "da/dr hunk" } },
  new = {
    { "a accept file", "r reject file", "q close" },
    { "a accept", "r reject", "q close" },
    { "a accept", "r reject" },
  },
}

---A hunk's lines on both sides.
---@class pairls.Pair
---@field item pairls.Pending
---@field old { start: integer, count: integer } From 0.
---@field new { start: integer, count: integer }

---@class pairls.Diff
---@field tab pairls.Tab
---@field items pairls.Pending[] The file's hunks, as they were drawn.
---@field pairs pairls.Pair[]

---@type pairls.Diff?
local shown
---Tells the latest request for a file's text from those before it.
local requests = 0

---Whether a diff would show it, unlike a rename, a mode bit or binary content.
---@param item pairls.Pending
---@return boolean
local function has_lines(item)
  return not format.is_described(item.hunk) and item.hunk.added + item.hunk.removed > 0
end

---@param old string[]
---@param items pairls.Pending[]
---@return string[] new
---@return pairls.Pair[]
local function apply(old, items)
  local new, result, done = {}, {}, 0
  for _, item in ipairs(vim.tbl_filter(has_lines, queue.without_rivals(items))) do
    local start, count = marks.old_rows(item.hunk)
    local added = format.lines(item.hunk.kind ~= "delete" and item.hunk.newText or "")
    count = item.hunk.kind == "edit" and count or #old
    vim.list_extend(new, old, done + 1, start)
    table.insert(result, {
      item = item,
      old = { start = start, count = count },
      new = { start = #new, count = #added },
    })
    vim.list_extend(new, added)
    done = math.max(done, start + count)
  end
  return vim.list_extend(new, old, done + 1), result
end

---@param diff pairls.Diff
---@return "old"|"new"
local function side_of(diff)
  return vim.api.nvim_get_current_buf() == diff.tab.buffers[1] and "old" or "new"
end

---@param diff pairls.Diff
---@param lines pairls.Lines?
---@return pairls.Pending[]
local function hunks_at(diff, lines)
  local side, ranges = side_of(diff), {}
  for _, pair in ipairs(diff.pairs) do
    local first = math.min(pair[side].start + 1, vim.fn.line("$"))
    local last = first + math.max(pair[side].count - 1, 0)
    if queue.is_open(pair.item) then
      table.insert(ranges, { item = pair.item, first = first, last = last })
    end
  end
  return vim.tbl_map(
    function(range)
      return range.item
    end,
    lines and surface.within(ranges, unpack(lines)) or surface.nearest(ranges, vim.fn.win_getid())
  )
end

---@param diff pairls.Diff
---@return pairls.Spot
local function spot_of(diff)
  local side, cursor = side_of(diff), vim.fn.line(".")
  local line = cursor
  for _, pair in ipairs(diff.pairs) do
    if pair[side].start + pair[side].count < cursor then
      line = line + pair.old.count - pair[side].count
    end
  end
  return { file = diff.items[1].file, line = line, item = hunks_at(diff, { cursor, cursor })[1] }
end

---@param diff pairls.Diff
---@param lines pairls.Lines?
---@return pairls.Place?
local function place_of(diff, lines)
  local range = lines and buffers.line_range(lines[1] - 1, lines[2])
  if side_of(diff) == "old" or not (lines and range) then
    return { uri = diff.items[1].hunk.uri, range = range }
  end
  local selected = hunks_at(diff, lines)
  local owner, shift = selected[1] or diff.items[1], 0
  -- The text that one conversation proposes has neither its conflicts nor another's hunks.
  local function is_foreign(item)
    return item.conversation ~= owner.conversation or item.hunk.conflict
  end
  if vim.iter(selected):any(is_foreign) then
    return notify.error(
      "Select the lines of one conversation's hunks, with no conflict among them."
    )
  end
  for _, pair in ipairs(diff.pairs) do
    if is_foreign(pair.item) and pair.new.start < lines[1] then
      shift = shift + pair.old.count - pair.new.count
    end
  end
  return proposed.place(owner, buffers.line_range(lines[1] - 1 + shift, lines[2] + shift))
end

---@param items pairls.Pending[]
---@return { old: string, new: string }
local function paths_of(items)
  local paths = { old = items[1].hunk.path, new = items[1].hunk.path }
  for _, item in ipairs(items) do
    paths.new = item.hunk.newPath or paths.new
  end
  return paths
end

---@param diff pairls.Diff
local function draw_bars(diff)
  local paths, is_here = paths_of(diff.items), vim.list_contains(diff.tab.buffers, vim.fn.bufnr())
  local item = is_here and hunks_at(diff)[1]
  local position = item and queue.position(item) .. (item.hunk.conflict and " conflict" or "")
  for index, side in ipairs(SIDES) do
    local window = vim.fn.win_findbuf(diff.tab.buffers[index])[1]
    local title = {
      { format.one_line(paths[side]), "PairlsTitle" },
      { side == "old" and " now" or " proposed", "PairlsDim" },
      { side == "old" and position and "  " .. position or "", "PairlsTitle" },
    }
    local room = window and vim.api.nvim_win_get_width(window) - format.width(title) - 2 or 0
    local keys
    for _, hints in ipairs(HINTS[side]) do
      keys = (not keys or format.width(keys) > room) and format.keys(unpack(hints)) or keys
    end
    if window then
      -- Where room is short, the start of the path gives way.
      vim.wo[window][0].winbar = (" %%<%s%%=%s "):format(format.bar(title), format.bar(keys))
    end
  end
end

---@param diff pairls.Diff
---@param key string
---@return boolean found
local function go_to(diff, key)
  for _, pair in ipairs(diff.pairs) do
    if pair.item.key == key then
      vim.fn.cursor(pair[side_of(diff)].start + 1, 1)
      vim.cmd("normal! zv")
      draw_bars(diff)
      return true
    end
  end
  return false
end

local function close()
  requests = requests + 1
  if shown then
    local tab = shown.tab
    shown = nil
    tabs.close(tab)
  end
end

---@param item pairls.Pending?
local function show(item)
  if item and shown and go_to(shown, item.key) then
    return
  elseif item and has_lines(item) and not (shown and shown.items[1].file == item.file) then
    return M.open(item.file, item)
  end
  close()
  surface.code.show(item)
end

---@param items pairls.Pending[]
---@param text string The file's, as it is.
---@return pairls.Diff
local function create(items, text)
  local own, paths = {}, paths_of(items)
  for index, side in ipairs(SIDES) do
    local buffer = buffers.scratch(format.lines(text))
    local label = side == "old" and "now" or "proposed"
    vim.api.nvim_buf_set_name(buffer, ("pairls://%d/%s (%s)"):format(buffer, paths[side], label))
    vim.bo[buffer].filetype = vim.filetype.match({ filename = paths[side], buf = buffer }) or ""
    own[index] = buffer
  end
  local diff = { tab = tabs.open(own), items = items, pairs = {} }
  for _, buffer in ipairs(own) do
    local window = vim.fn.bufwinid(buffer)
    vim.fn.win_execute(window, "diffthis")
    vim.wo[window][0].winhighlight, vim.wo[window][0].foldcolumn = COLOURS, "0"
    vim.wo[window][0].fillchars = "diff:╱,fold: "
    -- stylua: ignore start
    surface.register(buffer, {
      spot = function() return spot_of(diff) end,
      hunks = function(lines) return hunks_at(diff, lines) end,
      place = function(lines) return place_of(diff, lines) end,
      show = show,
    })
    tabs.bind(buffer, {
      q = { "Close the diff", close },
      a = { "Accept this file", function() review.decide("accept", diff.items) end },
      r = { "Reject this file", function() review.decide("reject", diff.items) end },
      da = { "Accept this hunk", "<Cmd>Pairls accept<CR>" },
      dr = { "Reject this hunk", "<Cmd>Pairls reject<CR>" },
      c = { "Refine this hunk", "<Cmd>Pairls refine<CR>" },
      ["]c"] = { "Next hunk", "<Cmd>Pairls next<CR>" },
      ["[c"] = { "Previous hunk", "<Cmd>Pairls prev<CR>" },
    })
    -- stylua: ignore end
    vim.api.nvim_create_autocmd("CursorMoved", {
      buffer = buffer,
      callback = function()
        draw_bars(diff)
      end,
    })
  end
  return diff
end

---@param diff pairls.Diff
---@param items pairls.Pending[]
---@param text string
local function fill(diff, items, text)
  local texts = { old = format.lines(text) }
  texts.new, diff.pairs = apply(texts.old, items)
  diff.items = items
  for index, side in ipairs(SIDES) do
    local buffer = diff.tab.buffers[index]
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    buffers.write(buffer, 0, -1, texts[side])
    for _, pair in ipairs(diff.pairs) do
      local start, hunk = pair[side].start, pair.item.hunk
      local tint = side == "new" and "PairlsNewText"
        or hunk.conflict and "PairlsConflict"
        or "PairlsOldText"
      if pair[side].count > 0 then
        words.tint(buffer, namespace, start, start + pair[side].count, tint)
      end
      for line, parts in pairs(words.of(hunk, side)) do
        words.mark(buffer, namespace, start + line - 1, parts)
      end
    end
  end
  vim.api.nvim_buf_call(diff.tab.buffers[2], vim.cmd.diffupdate)
  draw_bars(diff)
end

---@param file string? A file with no hunks stands for the first that has some.
---@param start pairls.Pending? The hunk to put the cursor on.
function M.open(file, start)
  local all = queue.items()
  local first = queue.in_file(file)[1] or vim.iter(all):find(has_lines) or all[1]
  if not first then
    return notify.show("No hunk is pending.")
  elseif not vim.iter(queue.in_file(first.file)):any(has_lines) then
    local change = format.hunk(first.hunk)
    return notify.show(("There are no lines to compare. %s: %s"):format(first.hunk.path, change))
  end
  requests = requests + 1
  local request, argument = requests, { conversation = first.conversation, uri = first.hunk.uri }
  client.execute("preview", argument, function(preview)
    local items = queue.in_file(first.file)
    if not preview or request ~= requests or #items == 0 then
      return
    end
    close()
    shown = create(items, preview.oldText)
    fill(shown, items, preview.oldText)
    if not (start and go_to(shown, start.key)) and shown.pairs[1] then
      go_to(shown, shown.pairs[1].item.key)
    end
  end)
end

---@param items pairls.Pending[]
---@return pairls.Hunk[]
local function hunks_of(items)
  return vim.tbl_map(function(item)
    return item.hunk
  end, items)
end

---Keeps an open diff in step with the hunks.
function M.refresh()
  local diff = shown
  if not diff then
    return
  elseif not tabs.is_whole(diff.tab) then
    shown = nil
    return
  end
  local file = diff.items[1].file
  local pending = vim.tbl_filter(function(item)
    return item.file == file
  end, marks.pending())
  -- While an accept is on its way, the text may have a hunk that is still listed.
  if
    not vim.iter(pending):all(queue.is_open)
    or vim.deep_equal(hunks_of(pending), hunks_of(diff.items))
  then
    return
  elseif #pending == 0 then
    -- The next file's diff may be on its way, so the requests stay.
    shown = nil
    return tabs.close(diff.tab)
  end
  client.execute(
    "preview",
    { conversation = pending[1].conversation, uri = pending[1].hunk.uri },
    function(preview)
      local items = queue.in_file(file)
      if
        preview
        and shown == diff
        and tabs.is_whole(diff.tab)
        and vim.deep_equal(hunks_of(items), hunks_of(pending))
      then
        local at = vim.list_contains(diff.tab.buffers, vim.fn.bufnr()) and spot_of(diff).item
        fill(diff, items, preview.oldText)
        if at then
          go_to(diff, at.key)
        end
      end
    end,
    true
  )
end

return M
