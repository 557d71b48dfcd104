-- The errors that the proposal adds, as rows of the tray.

local buffers = require("pairls.buffers")
local format = require("pairls.format")
local navigate = require("pairls.navigate")
local page = require("pairls.page")
local sheet = require("pairls.panel.sheet")

local M = {}

---More would push what is below them out of sight.
local MAX_LISTED = 3

---@param problems pairls.Problem[]
local function quickfix(problems)
  local items = vim.tbl_map(function(problem)
    return {
      filename = vim.uri_to_fname(problem.usersUri),
      lnum = problem.usersLine + 1,
      text = format.problem(problem),
      type = "E",
    }
  end, problems)
  vim.fn.setqflist({}, " ", { title = "pairls: errors", items = items })
  buffers.enter_code_window()
  vim.cmd("belowright copen " .. math.min(#items, 10))
end

---@param result pairls.Sheet
---@param snapshot pairls.Snapshot
---@param width integer
function M.add(result, snapshot, width)
  local problems = snapshot.problems
  local reasons = format.one_line(table.concat(snapshot.problemsUnknown, "; "))
  if #problems > 0 then
    local text = " ✗ The proposal adds " .. format.count(#problems, "error")
    result:add({ { text, "PairlsError" } }, nil, sheet.CURRENT)
  else
    result:add({ { " ⚠ Whether the proposal adds errors is not known", "PairlsWarning" } })
  end
  if reasons ~= "" then
    result:add({ { (#problems > 0 and "   And perhaps more: " or "   ") .. reasons, "PairlsDim" } })
  end
  for _, problem in ipairs(vim.list_slice(problems, 1, MAX_LISTED)) do
    local path = format.path(problem.path, math.floor(width / 2))
    local place = ("%s:%d"):format(path, problem.line + 1)
    local row = { { "   " .. place .. " " } }
    table.insert(row, { format.clip(problem.message, width - 1 - format.width(row)), "PairlsDim" })
    result:add(row, {
      open = function()
        navigate.go_to(problem.usersUri, problem.usersLine + 1)
      end,
      view = function()
        page.read(place, format.problem(problem), "text")
      end,
    })
  end
  if #problems > MAX_LISTED then
    local rest = { { ("   … and %d more"):format(#problems - MAX_LISTED), "PairlsDim" } }
    result:add(format.spread(rest, format.keys("↵ list all"), width - 1), {
      open = function()
        quickfix(problems)
      end,
    })
  end
end

return M
