-- The workspace's stored conversations: resuming, exporting and deleting them.

local choose = require("pairls.choose")
local client = require("pairls.client")
local drafts = require("pairls.drafts")
local format = require("pairls.format")
local notify = require("pairls.notify")
local panel = require("pairls.panel")
local store = require("pairls.store")

local M = {}

---@param summary pairls.Summary
local function resume(summary)
  local function send()
    local argument = { conversation = summary.conversation, takeOver = summary.elsewhere }
    client.execute("resume", argument, function(_, ok)
      if ok then
        store.fetch(summary.conversation)
        store.show(summary.conversation)
        panel.show()
      end
    end)
  end
  if summary.elsewhere then
    choose.confirm("It is open in another window, and would be closed there.", "Take over", send)
  else
    send()
  end
end

---@param conversation string?
---@param kind string?
function M.export(conversation, kind)
  if not conversation then
    return notify.show("There is no conversation yet.")
  end
  client.execute("export", { conversation = conversation, format = kind })
end

---@param about pairls.Summary|pairls.Snapshot
function M.delete(about)
  if not about.conversation then
    return notify.show("There is no conversation yet.")
  end
  local question = ("Delete “%s” and its pending hunks?"):format(format.clip(about.title, 40))
  choose.confirm(question, "Delete for good", function()
    client.execute("delete", { conversation = about.conversation }, function(_, ok)
      if ok then
        drafts.all[about.conversation] = nil
      end
    end)
  end)
end

---@param summary pairls.Summary
---@return string
local function describe(summary)
  local notes = { summary.state }
  if summary.hunks > 0 then
    table.insert(notes, format.count(summary.hunks, "hunk"))
  end
  if summary.elsewhere then
    table.insert(notes, "open elsewhere")
  end
  local tail = (" (%s)"):format(table.concat(notes, ", "))
  local room = math.max(math.min(vim.o.columns - #summary.date - #tail - 8, 60), 12)
  return ("%s  %s%s"):format(summary.date, format.clip(summary.title, room), tail)
end

---@param summary pairls.Summary?
local function offer(summary)
  if not summary then
    return
  end
  -- stylua: ignore
  choose.action(format.clip(summary.title, 60), "history.action", {
    { "Resume", function() resume(summary) end },
    { "Export as Markdown", function() M.export(summary.conversation, "markdown") end },
    { "Export as JSON", function() M.export(summary.conversation, "json") end },
    { "Delete", function() M.delete(summary) end },
  })
end

function M.pick()
  client.execute("history", {}, function(summaries)
    if summaries and #summaries == 0 then
      notify.show("This workspace has no conversation yet.")
    elseif summaries then
      local options = { prompt = "History", kind = "pairls.history", format_item = describe }
      vim.ui.select(summaries, options, offer)
    end
  end)
end

return M
