-- How one entry of the transcript looks.

local calls = require("pairls.panel.calls")
local format = require("pairls.format")
local images = require("pairls.images")
local links = require("pairls.links")
local markdown = require("pairls.markdown")
local sheet = require("pairls.panel.sheet")

local M = {}

local ENDINGS = {
  failed = { "✗ ", "PairlsError" },
  stopped = { "■ ", "PairlsWarning" },
  cancelled = { "■ ", "PairlsDim" },
}

---@class pairls.Look
---@field lines string[]
---@field sheet? pairls.Sheet Its rows. A reply has none, as it is parsed only when it is in view.

---@class pairls.Setting What an entry's look depends on.
---@field width integer
---@field is_open boolean
---@field is_standing boolean Whether it is the ending that the conversation is still in.
---@field group? pairls.Entry[] The calls that share its row.

---@param entry pairls.Entry
---@return boolean
function M.folds(entry)
  return entry.type == "tool" or entry.type == "reasoning"
end

---Whether it has no row. The todos show what a `plan` call has done.
---@param entry pairls.Entry
---@return boolean
function M.is_silent(entry)
  if entry.type == "tool" then
    return entry.kind == "plan" and entry.ok ~= false
  end
  return not (entry.ending or entry.images or (entry.text or ""):find("%S"))
end

---@param entry pairls.Entry
---@param width integer
---@return pairls.Sheet
local function of_user(entry, width)
  local result = sheet.new()
  if entry.about then
    -- Two lines tell which question it was.
    result:add({ { "↳ " .. format.clip(entry.about, 2 * width - 12), "PairlsDim" } })
  end
  for _, line in ipairs(format.lines(vim.trim(entry.text or ""))) do
    result:add({ { line } })
  end
  for _, picture in ipairs(entry.images or {}) do
    local kind, size = picture.mediaType:match("%w+$"):upper(), math.ceil(picture.bytes / 1024)
    result:add({
      { "▣ ", "PairlsActive" },
      { kind .. " image", "PairlsLink" },
      { (" %d KiB"):format(size), "PairlsDim" },
    }, {
      follow = function()
        images.open(picture)
      end,
    })
  end
  for _, row in ipairs(result.rows) do
    row.tint = "PairlsUserText"
  end
  return result
end

---@param ending pairls.Ending
---@param is_standing boolean
---@return pairls.Sheet
local function of_ending(ending, is_standing)
  local result, look = sheet.new(), ENDINGS[ending.state] or ENDINGS.stopped
  local reason = ending.state == "cancelled" and "You stopped the run."
    or vim.trim(ending.reason or ending.state)
  for index, line in ipairs(format.lines(reason)) do
    result:add({
      { (index == 1 and look[1] or "  ") .. line, is_standing and look[2] or "PairlsDim" },
    })
  end
  return result
end

---@param text string
---@param setting pairls.Setting
---@return pairls.Sheet
local function of_reasoning(text, setting)
  local result, is_open = sheet.new(), setting.is_open
  local title = is_open and "Thinking"
    or format.clip("Thinking: " .. text:gsub("%*%*", ""), setting.width - 2)
  result:add({ { is_open and "▾ " or "▸ ", "PairlsDim" }, { title, "PairlsReasoning" } })
  for _, line in ipairs(is_open and format.lines(text) or {}) do
    result:add({ { "  " .. line, "PairlsReasoning" } })
  end
  return result
end

---@param entry pairls.Entry
---@param setting pairls.Setting
---@return pairls.Look
function M.look(entry, setting)
  local group, width = setting.group or {}, setting.width
  local rows = #group > 1 and calls.several(group, setting.is_open, width)
    or entry.type == "tool" and calls.one(entry, setting.is_open, width)
    or entry.type == "user" and of_user(entry, width)
    or entry.type == "reasoning" and of_reasoning(entry.text, setting)
    or entry.ending and of_ending(entry.ending, setting.is_standing)
  if not rows then
    return { lines = format.lines(vim.trim(entry.text or "")) }
  end
  return { lines = vim.tbl_map(format.text, rows.rows), sheet = rows }
end

---@param buffer integer
---@param namespace integer
---@param top integer The row of the entry's first line.
---@param look pairls.Look
function M.highlight(buffer, namespace, top, look)
  local last = #look.lines - 1
  for index, line in ipairs(look.lines) do
    if look.sheet then
      sheet.highlight(buffer, namespace, top + index - 1, look.sheet.rows[index])
    end
    -- Each link costs a look at the disk, and a command's output can be very long.
    if index <= 200 or index > last - 200 then
      links.underline(buffer, namespace, top + index - 1, line)
    end
  end
  if look.sheet then
    return
  end
  markdown.highlight(look.lines, function(row, col, end_row, end_col, options)
    -- A mark must end inside its entry, or redrawing the next one would clear it.
    if end_row > last or (end_col == 0 and end_row > row) then
      end_row = math.min(end_row - 1, last)
      end_col = #look.lines[end_row + 1]
    end
    options.end_row, options.end_col, options.strict = top + end_row, end_col, false
    vim.api.nvim_buf_set_extmark(buffer, namespace, top + row, col, options)
  end)
end

return M
