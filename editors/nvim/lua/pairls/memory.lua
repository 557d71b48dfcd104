-- What a workspace's panel keeps for the next Neovim: which conversation it showed, and the drafts.

local drafts = require("pairls.drafts")
local store = require("pairls.store")

local M = {}

local SAVE_MS = 500
local KEPT = {
  text = "string",
  mode = "string",
  options = "string",
  model = "string",
  without_file = "boolean",
}

local timer = assert(vim.uv.new_timer())
---@type string?
local path
---What was last read or written. A Neovim that changes nothing must not write over another's.
---@type table?
local saved

---@param draft table
---@return table
local function kept_of(draft)
  local kept = {}
  for name, kind in pairs(KEPT) do
    kept[name] = type(draft[name]) == kind and draft[name] or nil
  end
  return kept
end

---@return table
local function state()
  local shown, is_chosen = store.shown()
  local result = { shown = shown or is_chosen and "" or nil, drafts = {} }
  for key, draft in pairs(drafts.all) do
    -- The server has the mode and model of a conversation's last request.
    if draft.text ~= "" or store.get(key) or key == shown then
      result.drafts[key] = kept_of(draft)
    end
  end
  return result
end

function M.save()
  local now = state()
  if not path or vim.deep_equal(now, saved) then
    return
  end
  saved = now
  -- If the folder cannot be written, the panel only starts afresh next time.
  pcall(function()
    vim.fn.mkdir(vim.fs.dirname(path), "p")
    vim.fn.setfperm(vim.fs.dirname(path), "rwx------")
    vim.fn.writefile({ vim.json.encode(now) }, path, "S")
  end)
end

function M.save_soon()
  if not timer:is_active() then
    timer:start(SAVE_MS, 0, vim.schedule_wrap(M.save))
  end
end

---@param root string The workspace of the server that is starting.
function M.restore(root)
  local own = ("%s/pairls/%s.json"):format(vim.fn.stdpath("state"), vim.fn.sha256(root):sub(1, 16))
  if own == path then
    return
  elseif path then
    M.save()
    drafts.all = {}
    store.clear(true)
  end
  path = own
  -- A mode or an image that was picked before the server started is for a new conversation.
  local _, is_chosen = store.shown()
  is_chosen = is_chosen or not vim.deep_equal(drafts.current(), drafts.new())
  -- The file may be missing or damaged.
  pcall(function()
    local read = vim.json.decode(vim.fn.readfile(own)[1])
    for key, draft in pairs(read.drafts) do
      local present = drafts.all[key]
      if not present or vim.deep_equal(present, drafts.new()) then
        drafts.all[key] = drafts.new(kept_of(draft))
      end
    end
    if type(read.shown) == "string" and not is_chosen then
      store.show(read.shown ~= "" and read.shown or nil)
    end
  end)
  saved = state()
end

return M
