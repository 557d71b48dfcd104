-- A workflow's steps as a tree. Unless the user says otherwise only running steps are unfolded, so
-- the tree stays short however many have finished.

local format = require("pairls.format")
local markdown = require("pairls.markdown")
local sheet = require("pairls.panel.sheet")
local todo = require("pairls.panel.todo")

local M = {}

---Of a longer list of steps, the earlier ones share a row.
local MAX_SIBLINGS = 20
local ICONS = {
  running = { "● ", "PairlsActive" },
  done = { "✓ ", "PairlsOk" },
  failed = { "✗ ", "PairlsError" },
  cancelled = { "– ", "PairlsDim" },
}

---The user's folds in one run, by the step's index, or by a name for the other rows.
---@type table<integer|string, boolean>
local unfolded = {}
---@type string?
local run

---@param steps pairls.Step[]
---@return table<integer, integer[]> children By index, with the top level at 0.
local function children_of(steps)
  local children, latest = { [0] = {} }, {}
  for index, step in ipairs(steps) do
    -- A path comes again when a workflow jumps back.
    local parent = latest[step.step:sub(1, -#step.name - 2)] or 0
    table.insert(children[parent], index)
    children[index], latest[step.step] = {}, index
  end
  return children
end

---@param is_open boolean?
---@return string
local function arrow(is_open)
  return is_open == nil and "  " or is_open and "▾ " or "▸ "
end

---@param snapshot pairls.Snapshot
---@param width integer
---@return pairls.Sheet
function M.sheet(snapshot, width)
  local steps, result = snapshot.steps, sheet.new()
  if #steps == 0 then
    return result
  elseif run ~= snapshot.run then
    run, unfolded = snapshot.run, {}
  end
  local children = children_of(steps)
  result.has_links = true

  ---@param index integer|string
  ---@param by_default boolean
  ---@return boolean is_open
  ---@return pairls.Target
  local function fold(index, by_default)
    local is_open = vim.F.if_nil(unfolded[index], by_default)
    return is_open,
      {
        key = index,
        open = function()
          unfolded[index] = not is_open
        end,
      }
  end

  ---@type fun(parent: integer, margin: string)
  local add_children

  ---@param index integer
  ---@param margin string
  local function add(index, margin)
    local step = steps[index]
    local is_root = #children[0] == 1 and index == 1 and #children[index] > 0
    local is_open, target = fold(index, step.state == "running" or is_root)
    local has_more = #children[index] > 0 or #step.todos > 0 or step.summary ~= "" or step.title
    local cost = step.usage.inputTokens > 0 and format.spent(step.usage, "") or ""
    local left = {
      { margin .. (has_more and arrow(is_open) or arrow()), "PairlsDim" },
      ICONS[step.state] or ICONS.cancelled,
    }
    local room = width - format.width(left) - vim.api.nvim_strwidth(cost) - 2
    table.insert(left, { format.clip(step.name, math.max(room, 8)) })
    if not is_open and #step.todos > 0 then
      table.insert(
        left,
        { (" %d/%d"):format(format.finished(step.todos), #step.todos), "PairlsDim" }
      )
    end
    if not is_open and step.title then
      local title = vim.list_extend({ { " " } }, markdown.inline(step.title, "PairlsDim"))
      local rest = width - format.width(left) - vim.api.nvim_strwidth(cost) - 2
      vim.list_extend(left, rest > 8 and format.clip_chunks(title, rest) or {})
    end
    local is_working = step.state == "running" and #children[index] == 0
    local rank = is_working and sheet.CURRENT or step.state == "done" and sheet.DETAIL or sheet.ITEM
    result:add(format.spread(left, { { cost, "PairlsDim" } }, width - 1), target, rank)
    if not is_open then
      return
    end
    -- What a running step is doing outranks the rows of finished steps.
    local work_rank = step.state == "running" and sheet.ITEM or sheet.DETAIL
    if step.title then
      local row = vim.list_extend({ { margin .. "    " } }, markdown.inline(step.title))
      result:add(row, target, work_rank)
    end
    -- A parent's summary repeats its last child's.
    if step.summary ~= "" and (#children[index] == 0 or step.state == "failed") then
      local group = step.state == "failed" and "PairlsError" or "PairlsDim"
      local row =
        vim.list_extend({ { margin .. "    ↳ ", group } }, markdown.inline(step.summary, group))
      result:add(row, target, sheet.DETAIL)
    end
    for _, item in ipairs(step.todos) do
      for _, row in ipairs(todo.rows(item, margin .. "    ", width, false)) do
        result:add(row, target, work_rank)
      end
    end
    add_children(index, margin .. "  ")
  end

  function add_children(parent, margin)
    local siblings, earlier = children[parent], {}
    for position = 1, #siblings - MAX_SIBLINGS do
      earlier[siblings[position]] = steps[siblings[position]].state == "done" or nil
    end
    if next(earlier) then
      local is_open, target = fold("earlier in " .. parent, false)
      local label = format.count(vim.tbl_count(earlier), "earlier step")
      result:add({ { margin .. arrow(is_open) .. label, "PairlsDim" } }, target, sheet.DETAIL)
      earlier = is_open and {} or earlier
    end
    for _, index in ipairs(siblings) do
      if not earlier[index] then
        add(index, margin)
      end
    end
  end

  local running = #vim.tbl_filter(function(step)
    return step.state == "running"
  end, steps)
  local is_open, target = fold("heading", true)
  local count = ("  %d/%d"):format(#steps - running, #steps)
  result:add(
    { { " " .. arrow(is_open), "PairlsDim" }, { "Steps", "PairlsTitle" }, { count, "PairlsDim" } },
    target
  )
  if is_open then
    add_children(0, " ")
  end
  return result
end

return M
