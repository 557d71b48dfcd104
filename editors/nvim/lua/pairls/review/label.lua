-- Marks the hunk in the code that a decision would be about, with its number and the user's keys.

local buffers = require("pairls.buffers")
local format = require("pairls.format")
local marks = require("pairls.marks")
local queue = require("pairls.review.queue")
local surface = require("pairls.review.surface")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.label")

---@type integer?
local labelled

---@return pairls.Chunk[][] hints The user's own mappings or else the command, at two lengths.
local function key_hints()
  local keys = {}
  for _, map in ipairs(vim.api.nvim_get_keymap("n")) do
    local action = not vim.startswith(map.lhs or "", "<Plug>") and (map.rhs or ""):lower() or ""
    local name = action:match("^<plug>%(pairls%-(%a+)%)$") or action:match("pairls (%a+)<cr>$")
    if name then
      keys[name] = vim.fn.keytrans(map.lhsraw or "")
    end
  end
  if not (keys.accept and keys.reject) then
    local accept = (keys.accept or ":Pairls") .. " accept"
    return { format.keys(accept, ":Pairls reject"), format.keys(accept) }
  end
  return {
    format.keys(keys.accept .. " accept", keys.reject .. " reject"),
    format.keys(keys.accept .. " ✓", keys.reject .. " ✗"),
  }
end

function M.draw()
  if labelled and vim.api.nvim_buf_is_valid(labelled) then
    vim.api.nvim_buf_clear_namespace(labelled, namespace, 0, -1)
  end
  labelled = nil
  local window = buffers.code_window()
  local buffer = window and vim.api.nvim_win_get_buf(window)
  local item = buffer and marks.has_any(buffer) and surface.code.hunks()[1]
  if not (window and buffer and item) then
    return
  end
  local row = math.min(item.first, vim.api.nvim_buf_line_count(buffer)) - 1
  local info = vim.fn.getwininfo(window)[1]
  local line = vim.api.nvim_buf_get_lines(buffer, row, row + 1, true)[1]
  local room = info.width - info.textoff - vim.fn.strdisplaywidth(line) - 3
  local label = { { queue.position(item) .. " ", "PairlsTitle" } }
  ---@param ... pairls.Chunk[] The first that fits is added.
  local function add(...)
    vim.list_extend(label, vim.iter({ ... }):find(function(chunks)
      return format.width(label) + format.width(chunks) <= room
    end) or {})
  end
  if item.hunk.generated then
    add({ { " whole file ", "PairlsWarning" } })
  elseif item.hunk.added + item.hunk.removed >= info.height then
    add(format.keys(":Pairls diff shows it all "), format.keys(":Pairls diff "))
  end
  add(unpack(key_hints()))
  labelled = buffer
  vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, {
    virt_text = vim.list_extend(label, { { " " } }),
    virt_text_pos = "eol_right_align",
    hl_mode = "combine",
  })
end

return M
