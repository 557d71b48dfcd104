-- The top of the panel: the title, the run's state, what is used up, and the todos.

local chatgpt = require("pairls.panel.chatgpt")
local format = require("pairls.format")
local sheet = require("pairls.panel.sheet")
local store = require("pairls.store")
local todo = require("pairls.panel.todo")

local M = {}

local LOGINS = {
  ["no-model"] = " sets up a model",
  ["no-key"] = " stores a key",
  ["bad-key"] = " replaces the key",
}
local SPINNER = { "◐", "◓", "◑", "◒" }
local STATES = {
  waiting = { "? Waiting for you", "PairlsWarning" },
  done = { "✓ Done", "PairlsOk" },
  stopped = { "■ Stopped", "PairlsWarning" },
  cancelled = { "■ Cancelled", "PairlsDim" },
  failed = { "✗ Failed", "PairlsError" },
}

---@param context { used: integer, window: integer }?
---@return pairls.Chunk[]
local function context_meter(context)
  if not context or context.window <= 0 then
    return {}
  end
  local percent = math.min(math.ceil(100 * context.used / context.window), 100)
  return { { ("%d%% context"):format(percent), percent >= 80 and "PairlsWarning" or "PairlsDim" } }
end

---@param result pairls.Sheet
---@param snapshot pairls.Snapshot
---@param width integer
local function add_heading(result, snapshot, width)
  local meter = context_meter(snapshot.context)
  local title = snapshot.title ~= "" and snapshot.title or "New conversation"
  title = format.clip(title, width - format.width(meter) - 4)
  result:add(format.spread({ { " " .. title, "PairlsTitle" } }, meter, width - 1))
  if snapshot.state == "idle" then
    return
  end

  local spinner = SPINNER[math.floor(vim.uv.now() / 250) % #SPINNER + 1]
  local activity = format.one_line(store.silence(snapshot) or "Working")
  local state = STATES[snapshot.state] or { spinner .. " " .. activity, "PairlsActive" }
  local is_timed = snapshot.state == "done" or activity == "Working" and snapshot.state == "running"
  local row =
    { { " " }, state, { is_timed and " " .. format.elapsed(snapshot) or "", "PairlsDim" } }
  local usage = snapshot.totalUsage
  local spent = usage.inputTokens + usage.outputTokens > 0 and format.spent(usage, " tokens") or ""
  if usage.onChatgptPlan then
    result:add(row)
    result:add({ { (" %s · Using ChatGPT plan"):format(spent), "PairlsDim" } })
    return chatgpt.add_for_usage(result, usage)
  elseif format.width(row) + vim.api.nvim_strwidth(spent) + 2 > width then
    spent = format.cost(usage) or spent
  end
  result:add(format.spread(row, { { spent, "PairlsDim" } }, width - 1))
end

---What would get the run going again. The conversation has the reason why it is not.
---@param result pairls.Sheet
---@param snapshot pairls.Snapshot
local function add_trouble(result, snapshot)
  local state, retry = snapshot.state, snapshot.retry
  if state == "running" and retry and retry.at > format.now() then
    local seconds = math.ceil((retry.at - format.now()) / 1000)
    local text = (" ↻ Retrying %s in %ds"):format(format.one_line(retry.model), seconds)
    result:add({ { text, "PairlsWarning" } })
    result:add({ { "   " .. format.clip(retry.reason, 200), "PairlsDim" } }, nil, sheet.CURRENT)
  elseif state == "failed" or state == "stopped" or state == "cancelled" then
    local ending = store.ending(snapshot)
    local login = ending and LOGINS[ending.failure]
    if login then
      result:add(
        { { " :Pairls login", "PairlsKey" }, { login, "PairlsDim" } },
        sheet.command("login")
      )
    end
    local keys = state == "failed" and { "gc Continue", "gM another model" } or { "gc Continue" }
    result:add(format.keys(unpack(keys)), sheet.command("continue"))
    -- A run that a crash cut short has no ending in the conversation.
    for _, line in ipairs(not ending and format.lines(snapshot.reason) or {}) do
      result:add({ { " " .. line, STATES[state][2] } }, nil, sheet.CURRENT)
    end
  end
end

---@param result pairls.Sheet
---@param snapshot pairls.Snapshot
---@param width integer
---@param is_current boolean
local function add_todos(result, snapshot, width, is_current)
  local finished = format.finished(snapshot.todos)
  local count = (" %d/%d"):format(finished, #snapshot.todos)
  local cells = math.max(width - #count - 2, 1)
  local filled = math.floor(cells * finished / #snapshot.todos)
  result:add({
    { " " .. ("━"):rep(filled), "PairlsOk" },
    { ("━"):rep(cells - filled), "PairlsTrack" },
    { count, "PairlsDim" },
  }, nil, sheet.SUMMARY)
  local ranks = { in_progress = sheet.CURRENT, pending = sheet.ITEM, failed = sheet.ITEM }
  for _, item in ipairs(snapshot.todos) do
    for index, row in ipairs(todo.rows(item, " ", width, is_current)) do
      local rank = index == 1 and ranks[item.status] or sheet.DETAIL
      result:add(row, { todo = item, key = item.content }, rank)
    end
  end
  if snapshot.revision then
    local row = { { " Revised: " .. format.one_line(snapshot.revision), "PairlsDim" } }
    result:add(is_current and row or format.clip_chunks(row, width - 1), nil, sheet.DETAIL)
  end
end

---@param snapshot pairls.Snapshot
---@param width integer
---@param is_current boolean Whether the cursor is there.
---@return pairls.Sheet
function M.sheet(snapshot, width, is_current)
  local result = sheet.new()
  result.has_links = true
  add_heading(result, snapshot, width)
  add_trouble(result, snapshot)
  if #snapshot.todos > 0 then
    add_todos(result, snapshot, width, is_current)
  end
  if is_current and snapshot.conversation then
    result:add(format.keys("o add", "cc reword", "dd remove"), nil, sheet.DETAIL)
    result:add(format.keys("x tick", "s status", "J/K move"), nil, sheet.DETAIL)
  end
  return result
end

return M
