-- The words and the link that OpenAI asks for wherever a ChatGPT plan pays.

local drafts = require("pairls.drafts")
local notify = require("pairls.notify")
local store = require("pairls.store")

local M = {}

local USAGE_PAGE = "https://chatgpt.com/settings/usage"

---@type pairls.Target
local MANAGE = {
  open = function()
    if not vim.ui.open(USAGE_PAGE) then
      notify.show("Manage usage at " .. USAGE_PAGE)
    end
  end,
}

---For the row above the prompt's bar, which has the model.
---@param result pairls.Sheet
---@param snapshot pairls.Snapshot
function M.add_for_model(result, snapshot)
  local chosen = drafts.model() or ""
  local current = store.is_busy(snapshot) and snapshot.model or ""
  if vim.startswith(chosen, "chatgpt/") or vim.startswith(current, "chatgpt/") then
    local row = { { " Using ChatGPT plan ", "PairlsDim" }, { "Manage usage", "Underlined" } }
    result:add(row, MANAGE)
  end
end

---@param result pairls.Sheet
---@param usage pairls.Usage
function M.add_for_usage(result, usage)
  if usage.onChatgptPlan then
    result:add({ { " Manage usage: ", "PairlsDim" }, { USAGE_PAGE, "Underlined" } }, MANAGE)
  end
end

return M
