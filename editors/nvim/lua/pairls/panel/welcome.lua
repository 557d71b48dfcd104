-- What the panel shows before a conversation's first message.

local drafts = require("pairls.drafts")
local sheet = require("pairls.panel.sheet")
local store = require("pairls.store")

local M = {}

local KEYS = {
  { "@", "Mention a file or symbol" },
  { "/", "Use a command" },
  { "gm", "Pick the mode" },
  { "gM", "Pick the model" },
  { "gp", "Attach an image" },
  { "gh", "Open the history" },
  { "g?", "See all keys" },
}

---@return pairls.Sheet
function M.sheet()
  local result = sheet.new()
  if not drafts.current().model and store.lacks_model() then
    local login = sheet.command("login")
    result:add({ { "No model is set up yet.", "PairlsWarning" } }, login)
    result:add({})
    result:add({ { ":Pairls login", "PairlsKey" }, { " stores an API key" } }, login)
    result:add(
      { { ":Pairls login chatgpt", "PairlsKey" }, { " uses a plan" } },
      sheet.command("login chatgpt")
    )
    result:add({})
    result:add({ { "A local server, such as Ollama, is found by itself.", "PairlsDim" } })
    return result
  end
  result:add({ { "Ask, or describe a change." } })
  result:add({ { "Nothing changes until you accept.", "PairlsDim" } })
  result:add({})
  for _, key in ipairs(KEYS) do
    result:add({ { ("%-4s"):format(key[1]), "PairlsKey" }, { key[2], "PairlsDim" } })
  end
  return result
end

return M
