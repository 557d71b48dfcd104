-- The transcript. An event rewrites only the changed lines of its own entry, and only what is on
-- screen is highlighted, so the length of the conversation costs nothing.

local buffers = require("pairls.buffers")
local calls = require("pairls.panel.calls")
local entries = require("pairls.panel.entry")
local format = require("pairls.format")
local sheet = require("pairls.panel.sheet")
local store = require("pairls.store")
local welcome = require("pairls.panel.welcome")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.chat")

---@class pairls.Block An entry as drawn.
---@field row integer From 0.
---@field lines string[] With the blank line and the label above it. Some entries have none at all.
---@field label? string
---@field look pairls.Look
---@field latest? pairls.Entry The last entry up to this one that has a row.
---@field is_prose? boolean Whether it is a reply with some text.
---@field width integer What it was clipped to.
---@field is_open? boolean
---@field unfolded? boolean The user's choice.
---@field highlighted? boolean

---@class pairls.Drawn
---@field snapshot pairls.Snapshot
---@field buffer integer
---@field width integer
---@field blocks pairls.Block[]
---@field stale table<integer, true>
---@field ending? integer The entry that says why the conversation is at a halt.
---@field shape? integer[] Scrolling is needed only when this changes.

---@type pairls.Drawn?
local drawn

---@param snapshot pairls.Snapshot
---@param index integer
function M.invalidate(snapshot, index)
  if drawn and drawn.snapshot == snapshot then
    drawn.stale[index] = true
  end
end

---Names the step wherever it changes, as those of parallel steps interleave.
---@param entry pairls.Entry
---@param previous pairls.Entry?
---@param width integer
---@return string?
local function label_of(entry, previous, width)
  if entry.type == "user" or entry.ending or entry.step == (previous and previous.step) then
    return nil
  end
  return "◆ " .. format.path(entry.step or "main", width - 2)
end

---Whether it can be part of a row of reads and searches, or lie unseen among them.
---@param entry pairls.Entry?
---@return boolean
local function is_loose(entry)
  return entry ~= nil and (calls.is_looking(entry) or entries.is_silent(entry))
end

---@param transcript pairls.Entry[]
---@param first integer
---@return pairls.Entry[] group The reads and searches of one step that follow one another from there.
local function group_from(transcript, first)
  local group = {}
  for index = first, #transcript do
    local entry = transcript[index]
    if calls.is_looking(entry) and entry.step == transcript[first].step then
      table.insert(group, entry)
    elseif not entries.is_silent(entry) then
      break
    end
  end
  return group
end

---@param view pairls.Drawn
---@param index integer
---@return pairls.Block
local function lay_out(view, index)
  local transcript, above = view.snapshot.transcript, view.blocks[index - 1]
  local entry, previous = transcript[index], above and above.latest
  ---@type pairls.Block
  local block = {
    row = above and above.row + #above.lines or 0,
    lines = {},
    look = { lines = {} },
    latest = previous,
    width = view.width,
    unfolded = vim.tbl_get(view.blocks, index, "unfolded"),
  }
  local is_looking = calls.is_looking(entry)
  local joins = is_looking
    and previous
    and calls.is_looking(previous)
    and previous.step == entry.step
  if joins or entries.is_silent(entry) then
    return block
  end
  local is_thinking = entry.type == "reasoning"
    and index == #transcript
    and store.is_busy(view.snapshot)
  block.latest, block.is_prose = entry, entry.type == "text"
  block.is_open = vim.F.if_nil(block.unfolded, is_thinking)
  block.look = entries.look(entry, {
    width = view.width,
    is_open = block.is_open,
    is_standing = index == view.ending,
    group = is_looking and group_from(transcript, index) or nil,
  })
  block.label = label_of(entry, previous, view.width)
  if previous and (block.label or not (entries.folds(entry) and entries.folds(previous))) then
    table.insert(block.lines, "")
  end
  block.lines[#block.lines + 1] = block.label
  vim.list_extend(block.lines, block.look.lines)
  return block
end

---Lays out some entries, which may be new, and writes the lines that have changed.
---@param view pairls.Drawn
---@param first integer
---@param last integer
local function redraw(view, first, last)
  local old, new = {}, {}
  for index = first, last do
    vim.list_extend(old, (view.blocks[index] or {}).lines or {})
    view.blocks[index] = lay_out(view, index)
    vim.list_extend(new, view.blocks[index].lines)
  end
  local row, same = view.blocks[first].row, 0
  while old[same + 1] and old[same + 1] == new[same + 1] do
    same = same + 1
  end
  local final = view.blocks[#view.blocks]
  -- An empty buffer has one line all the same.
  local was_empty = row == 0
    and #old == 0
    and (last == #view.blocks or final.row + #final.lines == 0)
  if #old > 0 then
    vim.api.nvim_buf_clear_namespace(view.buffer, namespace, row, row + #old)
  end
  if same < math.max(#old, #new) then
    buffers.write(
      view.buffer,
      row + same,
      was_empty and -1 or row + #old,
      vim.list_slice(new, same + 1)
    )
  end
  for later = last + 1, #new ~= #old and #view.blocks or 0 do
    view.blocks[later].row = view.blocks[later].row + #new - #old
  end
end

---Redraws an entry with those whose look depends on it.
---@param view pairls.Drawn
---@param index integer
---@return integer last
local function redraw_around(view, index)
  local transcript, first, last = view.snapshot.transcript, index, index
  local entry, block = transcript[index], view.blocks[index]
  if not (block and block.is_prose and entry.type == "text" and not entries.is_silent(entry)) then
    while is_loose(transcript[first - 1]) do
      first = first - 1
    end
    repeat
      last = last + 1
    until not is_loose(transcript[last])
  end
  last = block and math.min(last, #view.blocks) or #transcript
  redraw(view, first, last)
  return last
end

---@param view pairls.Drawn
---@param row integer From 0.
---@return integer index
local function index_at(view, row)
  local low, high = 1, #view.blocks
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if view.blocks[middle].row <= row then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

---@param window integer
function M.highlight(window)
  if not drawn or #drawn.blocks == 0 then
    return
  end
  -- Concealing makes room for more lines, so this goes a screen past either edge.
  local top, height = vim.fn.line("w0", window), vim.api.nvim_win_get_height(window)
  for index = index_at(drawn, top - height), index_at(drawn, top + 2 * height) do
    if drawn.blocks[index].width ~= drawn.width and not drawn.stale[index] then
      redraw(drawn, index, index)
    end
    local block = drawn.blocks[index]
    local first, is_due = block.row + #block.lines - #block.look.lines, not block.highlighted
    block.highlighted = true
    if is_due and block.label then
      sheet.highlight(drawn.buffer, namespace, first - 1, { { block.label, "PairlsStep" } })
    end
    if is_due and #block.look.lines > 0 then
      entries.highlight(drawn.buffer, namespace, first, block.look)
    end
  end
end

---@param window integer
---@return integer[]
local function shape_of(window)
  local info = vim.fn.getwininfo(window)[1]
  return { window, info.width, info.height, vim.b[info.bufnr].changedtick }
end

---Whether the user is at the end, rather than reading further up.
---@param window integer
---@return boolean
function M.is_following(window)
  local is_current = window == vim.api.nvim_get_current_win()
  local last = vim.fn.line("$", window)
  if is_current then
    return vim.fn.line(".") == last and vim.fn.mode() == "n"
  end
  return vim.fn.line(".", window) == last or vim.fn.line("w$", window) == last
end

---@param window integer
---@param snapshot pairls.Snapshot
---@return boolean is_fresh Whether it is another conversation than before.
function M.draw(window, snapshot)
  local buffer = vim.api.nvim_win_get_buf(window)
  local width = vim.api.nvim_win_get_width(window) - 2
  if #snapshot.transcript == 0 then
    drawn = nil
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    sheet.draw(window, welcome.sheet())
    return false
  end
  local is_fresh = not drawn or drawn.snapshot ~= snapshot or drawn.buffer ~= buffer
  if not drawn or is_fresh then
    drawn = { snapshot = snapshot, buffer = buffer, width = width, blocks = {}, stale = {} }
    sheet.forget(buffer)
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    buffers.write(buffer, 0, -1, {})
  end
  local stale, count, _, ending = drawn.stale, #drawn.blocks, store.ending(snapshot)
  if ending ~= drawn.ending then
    stale[ending or 0], stale[drawn.ending or 0] = true, true
  end
  -- Reasoning folds once something follows it, or the run ends.
  if count > 0 and drawn.blocks[count].is_open and drawn.blocks[count].unfolded == nil then
    stale[count] = stale[count]
      or count < #snapshot.transcript
      or not store.is_busy(snapshot)
      or nil
  end
  drawn.width, drawn.ending, drawn.stale = width, ending, {}
  local done = 0
  for index in vim.spairs(stale) do
    if done < index and index <= count then
      done = redraw_around(drawn, index)
    end
  end
  if count < #snapshot.transcript then
    redraw_around(drawn, count + 1)
  end
  return is_fresh
end

---Comes after the window has its height.
---@param window integer
---@param follow boolean
function M.scroll(window, follow)
  if not drawn then
    return
  end
  local shape = shape_of(window)
  if follow and not vim.deep_equal(shape, drawn.shape) then
    vim.api.nvim_win_call(window, function()
      vim.fn.cursor(vim.fn.line("$"), vim.v.maxcol)
      vim.cmd("keepjumps normal! zb")
    end)
  end
  drawn.shape = shape
  M.highlight(window)
end

---@return integer? index In the transcript.
function M.index_at_cursor()
  return drawn and index_at(drawn, vim.fn.line(".") - 1)
end

---@return pairls.Look? look That of the entry under the cursor.
---@return integer line The cursor's in it, from 1.
function M.look_at_cursor()
  local block = drawn and drawn.blocks[M.index_at_cursor()]
  if not block then
    return nil, 0
  end
  return block.look, vim.fn.line(".") - block.row - #block.lines + #block.look.lines
end

---@return string[]? lines Those of the last reply.
function M.last_reply()
  local block = drawn
    and vim.iter(drawn.blocks):rfind(function(each)
      return each.is_prose and #each.look.lines > 0 and not each.look.sheet
    end)
  return block and block.look.lines
end

---Folds or unfolds the entry under the cursor.
function M.toggle()
  local index = M.index_at_cursor()
  local block = drawn and drawn.blocks[index]
  if drawn and index and block and entries.folds(drawn.snapshot.transcript[index]) then
    block.unfolded = not block.is_open
    redraw(drawn, index, index)
    vim.fn.cursor(block.row + #block.lines - #block.look.lines + 1, 1)
    drawn.shape = shape_of(vim.api.nvim_get_current_win())
    M.highlight(vim.api.nvim_get_current_win())
    store.on_change({})
  end
end

return M
