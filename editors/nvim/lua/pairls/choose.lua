-- Short menus, through vim.ui.select.

local M = {}

---@param prompt string
---@param kind string
---@param actions { [1]: string, [2]: fun() }[] Each one's label, and what it does.
function M.action(prompt, kind, actions)
  -- Neovim's own menu would be drawn below the one that led here.
  vim.cmd.redraw()
  vim.ui.select(actions, {
    prompt = prompt,
    kind = "pairls." .. kind,
    format_item = function(action)
      return action[1]
    end,
  }, function(action)
    if action then
      action[2]()
    end
  end)
end

---@param question string
---@param label string
---@param act fun()
function M.confirm(question, label, act)
  M.action(question, "confirm", { { label, act }, { "Cancel", function() end } })
end

return M
