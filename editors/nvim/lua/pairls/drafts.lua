-- Each conversation's next message: its text and images, and the mode and model that it goes to.

local store = require("pairls.store")

local M = {}

---The key of the conversation that is yet to begin.
local NEW = "new"

---@class pairls.Draft
---@field text string
---@field images pairls.Image[]
---@field mode? string Nil until the user or the conversation's last request has given one.
---@field options string The mode's, as they were typed.
---@field model? string Nil leaves the choice to the server's settings.
---@field selection? pairls.Place The lines that the panel was opened on.
---@field without_file? boolean Whether the message leaves out which file the user is in.

---By conversation.
---@type table<string, pairls.Draft>
M.all = {}

---@param fields table?
---@return pairls.Draft
function M.new(fields)
  return vim.tbl_extend("keep", fields or {}, { text = "", images = {}, options = "" })
end

---@param options table<string, any>
---@return string text As the user would type them.
local function options_text(options)
  local words = {}
  for name, value in vim.spairs(options) do
    local is_bare = type(value) == "string"
      and value:match("^%S+$")
      and not pcall(vim.json.decode, value)
    local text = is_bare and value or vim.json.encode(value):gsub(" ", "\\u0020")
    table.insert(words, name .. "=" .. text)
  end
  return table.concat(words, " ")
end

---@return pairls.Draft draft That of the panel's conversation.
function M.current()
  local key, last = store.shown() or NEW, store.current().lastRequest
  local draft = M.all[key] or M.new()
  M.all[key] = draft
  if last and not draft.mode then
    -- An edit is about one selection, and the next message would rewrite the whole file.
    local is_lasting = last.mode ~= "edit" and last.mode ~= ""
    draft.mode, draft.model = is_lasting and last.mode or "agent", draft.model or last.model
    draft.options = is_lasting and options_text(last.options) or ""
  end
  return draft
end

---@return string
function M.mode()
  return M.current().mode or "agent"
end

---@return string? model The one that the next message goes to, if that is known.
function M.model()
  local snapshot = store.current()
  return M.current().model or snapshot.models[1] or snapshot.model
end

---Gives a conversation that has just begun the choices that it began with.
---@param draft pairls.Draft
---@param conversation string
function M.pass_on(draft, conversation)
  if M.all[conversation] then
    return
  elseif draft == M.all[NEW] then
    M.all[conversation], M.all[NEW] = draft, nil
  else
    M.all[conversation] = M.new({ mode = draft.mode, options = draft.options, model = draft.model })
  end
  M.all[conversation].mode = draft.mode or "agent"
end

return M
