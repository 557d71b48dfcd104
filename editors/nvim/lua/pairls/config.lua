-- The options: the defaults, then `vim.g.pairls`, then what setup() was given.

---@class pairls.Options
---@field cmd? string[] The command that starts the server.
---@field env? table<string, string> Added to its environment.
---@field settings? table The server's settings. They override its config.toml.
---@field width? number The panel's columns, or below 1 its share of the screen.
---@field side? "left"|"right"
---@field open_on_run? boolean Whether a run opens the panel.

---@class pairls.Config: pairls.Options
---@field cmd string[]
---@field width number
---@field side "left"|"right"

local M = {}

local DEFAULTS = { cmd = { "pairls" }, width = 0.38, side = "right", open_on_run = true }
local TYPES = {
  cmd = "table",
  env = "table",
  settings = "table",
  width = "number",
  side = "string",
  open_on_run = "boolean",
}

---@type pairls.Options
local given = {}

---@param options pairls.Options?
function M.set(options)
  vim.validate("options", options, "table", true)
  given = options or {}
end

---@param key string
---@param value any
---@return string?
local function fault(key, value)
  if not TYPES[key] then
    return ("There is no option `%s`."):format(key)
  elseif type(value) ~= TYPES[key] then
    return ("The option `%s` must be a %s."):format(key, TYPES[key])
  elseif key == "cmd" and type(value[1]) ~= "string" then
    return 'The option `cmd` must be a list, such as { "pairls" }.'
  elseif key == "side" and value ~= "left" and value ~= "right" then
    return 'The option `side` must be "left" or "right".'
  end
end

---@return pairls.Config config A faulty option keeps its default.
---@return string[] faults
function M.get()
  local config, faults = vim.deepcopy(DEFAULTS), {}
  for _, layer in ipairs({ type(vim.g.pairls) == "table" and vim.g.pairls or {}, given }) do
    for key, value in pairs(layer) do
      local problem = fault(key, value)
      if problem then
        table.insert(faults, problem)
      else
        config[key] = value
      end
    end
  end
  return config, faults
end

return M
