-- `pairls login` in a terminal buffer, so that the key never passes through the plugin.

local buffers = require("pairls.buffers")
local client = require("pairls.client")
local config = require("pairls.config")
local notify = require("pairls.notify")
local store = require("pairls.store")

local M = {}

---@param provider string?
function M.open(provider)
  local options, running = config.get(), client.get()
  if vim.fn.executable(options.cmd[1]) == 0 then
    return notify.error(client.missing(options.cmd[1]))
  end
  buffers.enter_code_window()
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_open_win(buffer, true, { split = "below", win = -1, height = 10 })
  vim.fn.jobstart({ vim.fn.exepath(options.cmd[1]), "login", provider }, {
    term = true,
    env = next(options.env or {}) and options.env or nil,
    cwd = running and running.root_dir,
    on_exit = function(_, code)
      -- The key may have brought new models.
      if code == 0 and client.get() then
        store.reload()
      end
    end,
  })
  vim.bo[buffer].bufhidden = "wipe"
  vim.cmd.startinsert()
end

return M
