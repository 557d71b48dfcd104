-- The transcript. An event rewrites only the changed lines of its own entry, and only what is on
-- screen is highlighted, so the length of the conversation costs nothing.

local buffers = require("pairls.buffers")
local entries = require("pairls.panel.entry")
local format = require("pairls.format")
local sheet = require("pairls.panel.sheet")
local store = require("pairls.store")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.chat")

---@class pairls.Block An entry as drawn.
---@field row integer From 0.
---@field lines string[] With the blank line and the label above it, if it has them.
---@field label? string
---@field look pairls.Look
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
---@field shape? integer[] Scrolling is needed only when this changes.

---@type pairls.Drawn?
local drawn

local WELCOME = {
  {},
  { { "Ask about your code, or describe a change." } },
  { { "Your files stay as they are until you accept.", "PairlsDim" } },
  {},
  {
    { "gm ", "PairlsKey" },
    { "mode   ", "PairlsDim" },
    { "gM ", "PairlsKey" },
    { "model   ", "PairlsDim" },
    { "g? ", "PairlsKey" },
    { "all keys", "PairlsDim" },
  },
  {
    { "gh ", "PairlsKey" },
    { "history   ", "PairlsDim" },
    { "@ ", "PairlsKey" },
    { "mention", "PairlsDim" },
  },
}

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
  if entry.type == "user" or entry.step == (previous and previous.step) then
    return nil
  end
  return "◆ " .. format.path(entry.step or "main", width - 2)
end

---@param view pairls.Drawn
---@param index integer
---@return pairls.Block
local function lay_out(view, index)
  local transcript, above = view.snapshot.transcript, view.blocks[index - 1]
  local entry, unfolded = transcript[index], vim.tbl_get(view.blocks, index, "unfolded")
  local is_open = unfolded
  if is_open == nil then
    is_open = entry.type == "reasoning" and index == #transcript and store.is_busy(view.snapshot)
  end
  local look = entries.look(entry, is_open, view.width)
  local label = label_of(entry, transcript[index - 1], view.width)
  local is_apart = above
    and #look.lines > 0
    and not (entries.folds(entry) and entries.folds(transcript[index - 1]))
  local lines = (is_apart or (above and label)) and { "" } or {}
  lines[#lines + 1] = label
  return {
    row = above and above.row + #above.lines or 0,
    lines = vim.list_extend(lines, look.lines),
    label = label,
    look = look,
    width = view.width,
    is_open = is_open,
    unfolded = unfolded,
  }
end

---@param view pairls.Drawn
---@param index integer
local function redraw(view, index)
  local old, new = view.blocks[index], lay_out(view, index)
  if vim.deep_equal(old.lines, new.lines) then
    old.width = new.width
    return
  end
  local same = 0
  while old.lines[same + 1] and old.lines[same + 1] == new.lines[same + 1] do
    same = same + 1
  end
  vim.api.nvim_buf_clear_namespace(view.buffer, namespace, old.row, old.row + #old.lines)
  buffers.write(
    view.buffer,
    old.row + same,
    old.row + #old.lines,
    vim.list_slice(new.lines, same + 1)
  )
  view.blocks[index] = new
  for later = index + 1, #view.blocks do
    view.blocks[later].row = view.blocks[later].row + #new.lines - #old.lines
  end
end

---@param view pairls.Drawn
local function append(view)
  local first, lines = #view.blocks + 1, {}
  for index = first, #view.snapshot.transcript do
    view.blocks[index] = lay_out(view, index)
    vim.list_extend(lines, view.blocks[index].lines)
  end
  if #lines > 0 then
    buffers.write(view.buffer, view.blocks[first].row, -1, lines)
  end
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
    if drawn.blocks[index].width ~= drawn.width then
      redraw(drawn, index)
    end
    local block = drawn.blocks[index]
    local first, is_due = block.row + #block.lines - #block.look.lines, not block.highlighted
    block.highlighted = true
    if is_due and block.label then
      sheet.highlight(drawn.buffer, namespace, first - 1, { { block.label, "PairlsStep" } })
    end
    if is_due and #block.look.lines > 0 then
      entries.highlight(
        drawn.buffer,
        namespace,
        first,
        drawn.snapshot.transcript[index],
        block.look
      )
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
---@param follow boolean
function M.draw(window, snapshot, follow)
  local buffer = vim.api.nvim_win_get_buf(window)
  local width = vim.api.nvim_win_get_width(window) - 2
  if not drawn or drawn.snapshot ~= snapshot or drawn.buffer ~= buffer then
    drawn, follow =
      { snapshot = snapshot, buffer = buffer, width = width, blocks = {}, stale = {} }, true
    local rows = #snapshot.transcript == 0 and WELCOME or {}
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    buffers.write(buffer, 0, -1, vim.tbl_map(sheet.text, rows))
    for line, row in ipairs(rows) do
      sheet.highlight(buffer, namespace, line - 1, row)
    end
  end
  drawn.width = width
  -- Reasoning folds once something follows it.
  drawn.stale[#drawn.blocks] = true
  for index in pairs(drawn.stale) do
    if drawn.blocks[index] then
      redraw(drawn, index)
    end
  end
  drawn.stale = {}
  append(drawn)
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

---Folds or unfolds the entry under the cursor.
function M.toggle()
  local index = M.index_at_cursor()
  local block = drawn and drawn.blocks[index]
  if drawn and index and block and block.look.head then
    block.unfolded = not block.is_open
    redraw(drawn, index)
    vim.fn.cursor(block.row + #block.lines - #block.look.lines + 1, 1)
    drawn.shape = shape_of(vim.api.nvim_get_current_win())
    M.highlight(vim.api.nvim_get_current_win())
  end
end

return M
