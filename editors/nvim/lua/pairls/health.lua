-- :checkhealth pairls

local client = require("pairls.client")
local config = require("pairls.config")

local M = {}

local NO_MODEL = 5

---@param options pairls.Config
---@param ... string
---@return integer code
---@return string output
local function pairls(options, ...)
  local running = client.get()
  local command = vim.list_extend({ options.cmd[1] }, { ... })
  local ok, process = pcall(
    vim.system,
    command,
    { text = true, env = options.env, cwd = running and running.root_dir }
  )
  if not ok then
    return 1, tostring(process)
  end
  local result = process:wait(30000)
  return result.code, vim.trim((result.stdout or "") .. (result.stderr or ""))
end

---@param options pairls.Config
local function check_model(options)
  vim.health.start("Model")
  local model = vim.tbl_get(options, "settings", "model")
  local code, report = pairls(options, "doctor", unpack(model and { "--model", model } or {}))
  if code == 0 then
    vim.health.ok(report)
  elseif next(options.settings or {}) then
    vim.health.warn(
      report,
      "`pairls doctor` reads config.toml, and of the option `settings` only `model`."
    )
  else
    vim.health.error(report, code == NO_MODEL and { "See :help pairls-model" } or {})
  end
end

function M.check()
  local options, faults = config.get()
  vim.health.start("Plugin")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("pairls needs Neovim 0.11 or later.")
  end
  for _, fault in ipairs(faults) do
    vim.health.error(fault, "See :help pairls-options")
  end
  if #faults == 0 then
    vim.health.ok("The options are valid.")
  end

  vim.health.start("Server")
  if vim.fn.executable(options.cmd[1]) == 0 then
    return vim.health.error(client.missing(options.cmd[1]))
  end
  local code, version = pairls(options, "--version")
  vim.health[code == 0 and "ok" or "error"](
    ("%s: %s"):format(vim.fn.exepath(options.cmd[1]), version)
  )
  local running = client.get()
  if running then
    vim.health.ok("It is running in " .. running.root_dir)
  else
    vim.health.info("It is not running. It starts with the first file, or with :Pairls restart")
  end
  vim.health.info("Its log: " .. vim.lsp.log.get_filename())
  check_model(options)
end

return M
