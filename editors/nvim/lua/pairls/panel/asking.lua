-- The open question, as rows of the tray. Its choices are in view however long it is.

local format = require("pairls.format")
local markdown = require("pairls.markdown")
local question = require("pairls.question")
local sheet = require("pairls.panel.sheet")

local M = {}

---Of a plan, which the conversation has too, only this much takes the conversation's room.
local PLAN_ROWS = 2

---@param text string
---@param is_prose boolean
---@param group string?
---@return pairls.Chunk[][]
local function rows_of(text, is_prose, group)
  local rows = is_prose and markdown.rows(text, group)
    or vim.tbl_map(function(line)
      return { { line, group } }
    end, format.lines(text))
  return vim.tbl_map(function(row)
    return vim.list_extend({ { "   " } }, row)
  end, rows)
end

---@param rows pairls.Chunk[][]
---@param width integer
---@param limit integer Counting stops past this.
---@return integer
local function height_of(rows, width, limit)
  local height = 0
  for _, row in ipairs(rows) do
    height = height + (height <= limit and sheet.height(row, width) or 0)
  end
  return height
end

---@param result pairls.Sheet
---@param asked pairls.Question
---@param width integer
---@param room integer The rows that it may take.
function M.add(result, asked, width, room)
  local function view()
    question.read(asked)
  end
  local is_prose = question.is_prose(asked)
  local body = rows_of(vim.trim(asked.title), is_prose, "PairlsWarning")
  local heading = table.remove(body, 1) or {}
  heading[1] = { " ? ", "PairlsWarning" }
  vim.list_extend(body, rows_of(asked.detail, is_prose))
  local choices = {}
  for index, answer in ipairs(question.answers(asked)) do
    local key = { index <= 9 and (" %d "):format(index) or " ↵ ", "PairlsKey" }
    choices[index] =
      vim.list_extend({ key }, is_prose and markdown.inline(answer.label) or { { answer.label } })
  end
  room = room - height_of(choices, width, room)

  ---@param rows pairls.Chunk[][]
  local function add_text(rows)
    for _, row in ipairs(rows) do
      room = room - (room >= 0 and sheet.height(row, width) or 0)
      result:add(row, { view = view }, room < 0 and sheet.DETAIL or nil)
    end
  end
  local function add_choices()
    for index, row in ipairs(choices) do
      result:add(row, {
        key = asked.id .. index,
        view = view,
        open = function()
          question.press(index)
        end,
      })
    end
  end

  -- A command is read before it is allowed, so the choices come last if they can.
  if sheet.height(heading, width) + height_of(body, width, room) <= room then
    add_text(vim.list_extend({ heading }, body))
    return add_choices()
  end
  local short = format.clip_chunks(heading, 2 * width - 12)
  if short ~= heading then
    table.insert(body, 1, vim.list_extend({ { "   " } }, heading, 2))
  end
  result:add(short, { view = view })
  add_choices()
  local notice = { { " ↓ " .. format.count(#body, "line"), "PairlsWarning" } }
  result:add(
    format.spread(notice, format.keys("v view all"), width - 1),
    { view = view, open = view }
  )
  room = asked.kind == "review" and PLAN_ROWS or room - sheet.height(short, width) - 1
  add_text(body)
end

return M
