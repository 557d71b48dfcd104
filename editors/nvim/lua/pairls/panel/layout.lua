-- Shares out the panel's height. The conversation keeps most of it, and the other parts leave out
-- their least important rows. The part that the cursor is in has all of its rows.

local sheet = require("pairls.panel.sheet")
local windows = require("pairls.panel.windows")

local M = {}

local FOCUSED_SHARE = 0.45
---Among rows of one rank, those of an earlier part come first.
local PARTS = { "tray", "plan", "steps" }

---@param window integer
---@param most integer
---@return integer height What its text takes, up to `most`.
local function text_height(window, most)
  local lines = math.min(vim.fn.line("$", window), most)
  return math.min(vim.api.nvim_win_text_height(window, { end_row = lines - 1 }).all, most)
end

---@param content pairls.Sheet
---@param width integer
---@param most integer? Counts every row, up to this height. By default only those that must be seen.
---@return integer
local function height_of(content, width, most)
  local height = 0
  for index, row in ipairs(content.rows) do
    if most and height < most or not most and not content.ranks[index] then
      height = height + sheet.height(row, width)
    end
  end
  return math.min(height, most or height)
end

---@param sheets table<pairls.Part, pairls.Sheet>
---@param focused pairls.Part?
---@param width integer
---@param spare integer
---@return table<pairls.Part, table<integer, true>> kept The rows with a rank that there is room for.
---@return boolean is_all Whether all of the tray's are among them.
local function keep(sheets, focused, width, spare)
  local rows, kept, is_all = {}, {}, true
  for order, part in ipairs(PARTS) do
    kept[part] = {}
    for index, rank in pairs(part ~= focused and sheets[part].ranks or {}) do
      table.insert(rows, { part = part, index = index, order = (rank * 10 + order) * 1e6 + index })
    end
  end
  table.sort(rows, function(a, b)
    return a.order < b.order
  end)
  for _, row in ipairs(rows) do
    spare = spare - (spare > 0 and sheet.height(sheets[row.part].rows[row.index], width) or 1)
    kept[row.part][row.index] = spare >= 0 or nil
    is_all = is_all and (spare >= 0 or row.part ~= "tray")
  end
  return kept, is_all
end

---@param sheets table<pairls.Part, pairls.Sheet> The parts beside the conversation and the prompt.
---@param focused pairls.Part?
---@param is_running boolean
---@return table<pairls.Part, pairls.Sheet> sheets With the rows that fit.
---@return table<pairls.Part, integer> limits The most that each part's window may take.
function M.share(sheets, focused, is_running)
  local chat, prompt = assert(windows.get("chat")), assert(windows.get("prompt"))
  local total, width = windows.height(), vim.api.nvim_win_get_width(chat)
  local typed = text_height(prompt, math.max(math.floor(total / 4), 1))
  local limits = { prompt = math.max(typed, total >= 30 and 2 or 1) + 1 }
  -- Each window but the last has a rule below it. The conversation gets over half of what is left.
  local spare = total
    - limits.prompt
    - 1
    - text_height(chat, math.max(math.floor((total - 3) / 2) + 1, 1))
  local needs = {}
  for _, part in ipairs(PARTS) do
    needs[part], limits[part] = height_of(sheets[part], width), total
    if part == focused then
      limits[part] = math.max(needs[part], math.floor(total * FOCUSED_SHARE))
      needs[part] = height_of(sheets[part], width, limits[part])
    end
    spare = spare - needs[part] - (#sheets[part].rows > 0 and 1 or 0)
  end
  local kept, is_all = keep(sheets, focused, width, spare)
  -- The steps give way to a question, and to what a run has left for the user.
  if (spare < 0 or not is_all) and not is_running and focused ~= "steps" and needs.steps > 0 then
    sheets = vim.tbl_extend("force", sheets, { steps = sheet.new() })
    spare = spare + needs.steps + 1
    kept, is_all = keep(sheets, focused, width, spare)
  end
  if not is_all then
    kept = keep(sheets, focused, width, spare - 1)
  end
  local result = {}
  for _, part in ipairs(PARTS) do
    result[part] = part == focused and sheets[part] or sheets[part]:only(kept[part])
  end
  local hidden = #sheets.tray.rows - #result.tray.rows
  if hidden > 0 and (spare > 0 or #result.tray.rows == 0) then
    result.tray:add({ { ("   … %d more"):format(hidden), "PairlsDim" } })
  end
  return result, limits
end

return M
