-- Numbers the decisions of a review. Those that are made keep their places, so the total holds.

local M = {}

---The keys of pending and decided ones.
---@type string[]
local order = {}
---For each key in that order, whether it was pending.
---@type table<string, boolean>
local was_pending = {}
---@type table<string, true>
local chosen = {}

---The user is deciding it. One that leaves without this was taken back, and no longer counts.
---@param key string
function M.choose(key)
  chosen[key] = true
end

---@param keys string[] All that are pending, in order.
---@return table<string, string> labels By key, such as "3 of 15".
function M.update(keys)
  if #keys == 0 then
    chosen = {}
  end
  -- A hunk that the agent rewrites comes back under a new key.
  local is_rewrite, decided_after = false, {}
  for _, key in ipairs(keys) do
    is_rewrite, decided_after[key] = is_rewrite or was_pending[key] == nil, {}
  end
  local merged = {}
  local run = merged
  for _, key in ipairs(order) do
    if decided_after[key] then
      run = decided_after[key]
    elseif chosen[key] and not (is_rewrite and was_pending[key]) then
      table.insert(run, key)
    end
  end
  for _, key in ipairs(keys) do
    table.insert(merged, key)
    vim.list_extend(merged, decided_after[key])
  end
  local labels = {}
  order, was_pending = merged, {}
  for index, key in ipairs(order) do
    labels[key], was_pending[key] = ("%d of %d"):format(index, #order), decided_after[key] ~= nil
  end
  return labels
end

return M
