-- The conversation's jobs, as rows of the tray.

local format = require("pairls.format")
local jobs = require("pairls.jobs")
local notify = require("pairls.notify")

local M = {}

---More would take the conversation's room for good.
local MAX_ENDED = 3

---@param job pairls.Job
---@return pairls.Chunk
local function icon(job)
  return job.running and { " ● ", "PairlsActive" }
    or job.exitCode == 0 and { " ✓ ", "PairlsOk" }
    or job.exitCode and { " ✗ ", "PairlsError" }
    or { " – ", "PairlsDim" }
end

---@param result pairls.Sheet
---@param item pairls.ListedJob
---@param width integer
local function add_job(result, item, width)
  local job, log = item.job, jobs.sending("jobLog", item)
  local urls = job.running and job.urls or {}
  ---@param part string
  ---@param open fun()
  ---@return pairls.Target
  local function target(part, open)
    local stop = job.running and jobs.sending("stopJob", item) or nil
    return { key = ("job %d %s"):format(job.id, part), open = open, view = log, remove = stop }
  end

  local state = jobs.state(job)
  local name = { icon(job), { format.clip(job.command, width - 5 - #state) } }
  result:add(
    format.spread(name, { { state, "PairlsDim" } }, width - 1),
    target("", urls[1] and jobs.sending("openJob", item) or log)
  )
  for _, url in ipairs(urls) do
    result:add(
      { { "   " }, { url, "PairlsActive" } },
      target(url, function()
        local _, reason = vim.ui.open(url)
        if reason then
          notify.error(("Could not open %s: %s"):format(url, reason))
        end
      end)
    )
  end
  local hidden = jobs.hidden(job)
  if hidden then
    result:add({ { "   ⚠ It cannot read " .. hidden, "PairlsWarning" } }, target("hidden", log))
    result:add(
      { { "   ↵ ", "PairlsKey" }, { "Restart it with " .. hidden } },
      target("grant", jobs.sending("grantJob", item))
    )
  end
end

---@param result pairls.Sheet
---@param snapshot pairls.Snapshot
---@param width integer
function M.add(result, snapshot, width)
  local items, ended = jobs.list({ snapshot }), 0
  local keys = items[1].job.running and format.keys("↵ open", "v log", "x stop")
    or format.keys("v log")
  local heading = { { " " .. format.count(#items, "job"), "PairlsTitle" } }
  result:add(format.spread(heading, keys, width - 1), { open = jobs.pick })
  for _, item in ipairs(items) do
    ended = ended + (item.job.running and 0 or 1)
    if ended <= MAX_ENDED then
      add_job(result, item, width)
    end
  end
  if ended > MAX_ENDED then
    local more = ("   %d more…"):format(ended - MAX_ENDED)
    result:add({ { more, "PairlsDim" } }, { open = jobs.pick })
  end
end

return M
