-- The buttons above the prompt: the mode, the model, the file, an image, and Stop.

local buffers = require("pairls.buffers")
local drafts = require("pairls.drafts")
local format = require("pairls.format")
local images = require("pairls.images")
local request = require("pairls.request")
local store = require("pairls.store")

local M = {}

local MODE, MODEL, STOP, FILE, IMAGE = 1, 2, 3, 4, 5
local ACTIONS =
  { request.pick_mode, request.pick_model, request.stop, request.toggle_file, images.pick }

---@param button integer
---@param clicks integer
function M.click(button, clicks)
  -- The second click of a pair may land on a button that the first has brought.
  if clicks == 1 then
    vim.schedule(ACTIONS[button])
  end
end

---@param number integer
---@param chunks pairls.Chunk[]
---@return string
local function button(number, chunks)
  return ("%%%d@v:lua.require'pairls.panel.bar'.click@%s%%X"):format(number, format.bar(chunks))
end

---@param width integer
---@return pairls.Chunk[] chip What the next message is about.
local function file_chip(width)
  local draft = drafts.current()
  local place = draft.selection or buffers.place()
  if not place.uri then
    return {}
  elseif draft.without_file and not draft.selection then
    return { { " no file ", "PairlsTrack" } }
  end
  local range = place.range
  local lines = range and (":%d-%d"):format(range.start.line + 1, range["end"].line) or ""
  local name =
    format.clip(vim.fs.basename(vim.uri_to_fname(place.uri)), math.max(width - #lines, 9))
  return { { (" %s%s "):format(name, lines), range and "PairlsActive" or "PairlsDim" } }
end

---@param window integer
---@param snapshot pairls.Snapshot
function M.draw(window, snapshot)
  local width = vim.api.nvim_win_get_width(window)
  local mode = format.one_line(drafts.mode() .. " " .. drafts.current().options)
  local left = { { (" %s ▾"):format(mode), "PairlsMode" } }
  local model = format.one_line(drafts.model() or "default model")
  local room = width - format.width(left) - vim.api.nvim_strwidth(model) - 4
  local right, used
  if store.is_busy(snapshot) then
    local stop = { { " ■ Stop ", "PairlsError" }, { "^C ", "PairlsDim" } }
    right, used = button(STOP, stop), format.width(stop)
  else
    local chip = file_chip(room - 5)
    local attach = { { room - format.width(chip) >= 9 and " + image " or " + ", "PairlsKey" } }
    right, used =
      button(FILE, chip) .. button(IMAGE, attach), format.width(chip) + format.width(attach)
  end
  -- The provider gives way first.
  if used > room then
    model = format.clip(model:match("[^/]*$"), math.max(width - format.width(left) - used - 4, 6))
  end
  local text = ("%s%%<%s%%=%s"):format(
    button(MODE, left),
    button(MODEL, { { ("  %s ▾"):format(model), "PairlsDim" } }),
    right
  )
  if vim.wo[window].winbar ~= text then
    vim.wo[window][0].winbar = text
  end
end

return M
