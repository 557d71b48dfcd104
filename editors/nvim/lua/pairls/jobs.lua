-- Commands in the background: starting them, and reaching their pages and logs.

local choose = require("pairls.choose")
local client = require("pairls.client")
local drafts = require("pairls.drafts")
local format = require("pairls.format")
local notify = require("pairls.notify")
local store = require("pairls.store")

local M = {}

---@class pairls.ListedJob
---@field conversation string
---@field job pairls.Job

---@param snapshots pairls.Snapshot[]
---@return pairls.ListedJob[] jobs Those that run, then those that have ended, the latest first.
function M.list(snapshots)
  local running, ended = {}, {}
  for _, snapshot in ipairs(snapshots) do
    for job in vim.iter(snapshot.jobs):rev() do
      local item = { conversation = snapshot.conversation, job = job }
      table.insert(job.running and running or ended, item)
    end
  end
  return vim.list_extend(running, ended)
end

---@param job pairls.Job
---@return string
function M.state(job)
  return job.running and "running" or job.exitCode and "exit " .. job.exitCode or "stopped"
end

---@param job pairls.Job
---@return string? names The files that it could be restarted with.
function M.hidden(job)
  return job.running and #job.hidden > 0 and format.one_line(table.concat(job.hidden, ", ")) or nil
end

---@param command "openJob"|"jobLog"|"stopJob"|"grantJob"
---@param item pairls.ListedJob
---@return fun()
function M.sending(command, item)
  return function()
    client.execute(command, { conversation = item.conversation, id = item.job.id })
  end
end

---@param command string
---@param started fun()
function M.start(command, started)
  local argument = { conversation = store.current().conversation, command = command }
  local draft = drafts.current()
  client.execute("startJob", argument, function(result)
    if result then
      store.fetch(result.conversation)
      drafts.pass_on(draft, result.conversation)
      store.show(result.conversation)
      started()
    end
  end)
end

---@param item pairls.ListedJob
---@return string
local function describe(item)
  local job = item.job
  local tail = (" (%s)"):format(job.running and job.urls[1] or M.state(job))
  return format.clip(job.command, math.max(math.min(vim.o.columns - #tail - 8, 60), 12)) .. tail
end

---@param item pairls.ListedJob?
local function offer(item)
  if not item then
    return
  end
  local job, actions = item.job, {}
  if job.running and job.urls[1] then
    table.insert(actions, { "Open", M.sending("openJob", item) })
  end
  table.insert(actions, { "Log", M.sending("jobLog", item) })
  if job.running then
    table.insert(actions, { "Stop", M.sending("stopJob", item) })
  end
  local hidden = M.hidden(job)
  if hidden then
    local label = ("Restart it with %s, which it cannot read"):format(hidden)
    table.insert(actions, { label, M.sending("grantJob", item) })
  end
  choose.action(format.clip(job.command, 60), "job.action", actions)
end

---Of every conversation, as a job goes on when the panel turns to another.
function M.pick()
  local items = M.list(store.all())
  if #items == 0 then
    return notify.show("There are no jobs.")
  end
  vim.ui.select(items, { prompt = "Jobs", kind = "pairls.job", format_item = describe }, offer)
end

return M
