-- The plugin's Lua API. See :help pairls

local client = require("pairls.client")
local config = require("pairls.config")
local renames = require("pairls.renames")
local store = require("pairls.store")
local view = require("pairls.view")

view.connect()
renames.watch()

local M = {}

---Sets options. The plugin works without this call.
---@param options pairls.Options?
function M.setup(options)
  local before = config.get()
  config.set(options)
  local after, running = config.get(), client.get()
  if not vim.deep_equal({ before.cmd, before.env }, { after.cmd, after.env }) then
    if client.was_wanted() then
      client.restart()
    end
  elseif running and not vim.deep_equal(before.settings, after.settings) then
    if running.initialized then
      local settings = next(after.settings or {}) and after.settings or vim.empty_dict()
      running:notify("workspace/didChangeConfiguration", { settings = { pairls = settings } })
      store.reload()
    else
      client.restart()
    end
  end
end

---Attaches a file's buffer, starting the server if need be. The plugin does this for every file.
M.attach = client.attach

---A few words for the status line, or "" when there is nothing to say.
M.statusline = view.statusline

return M
