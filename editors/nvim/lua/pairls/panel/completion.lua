-- Completes @mentions and a leading /command in the prompt, as they are typed.

local client = require("pairls.client")
local format = require("pairls.format")

local M = {}

---@alias pairls.Word { row: integer, column: integer, text: string }

---The word last asked about. Closing the menu must not open it again.
---@type pairls.Word?
local asked

---@return pairls.Word?
local function word_at_cursor()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local before = " " .. vim.api.nvim_get_current_line():sub(1, column)
  local text = before:match('%s(@"[^"]*)$')
    or before:match("%s(@%S*)$")
    or (row == 1 and before:match("^%s+(/%S*)$"))
  return text and { row = row, column = column - #text + 1, text = text } or nil
end

---Whether the user has moved onto an item of the menu.
---@return boolean
function M.is_choosing()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected >= 0
end

local function suggest()
  local word, buffer = word_at_cursor(), vim.api.nvim_get_current_buf()
  if M.is_choosing() or vim.deep_equal(word, asked) then
    return
  end
  local previous = asked
  asked = word
  if not word then
    -- The items are not filtered by what is typed, so the menu would outlast its word.
    if previous and vim.fn.pumvisible() == 1 then
      vim.fn.complete(vim.fn.col("."), {})
    end
    return
  end
  client.execute("complete", { text = word.text, builtin = true }, function(found)
    local is_typing = vim.api.nvim_get_current_buf() == buffer and vim.fn.mode() == "i"
    if not (found and is_typing and vim.deep_equal(word, word_at_cursor())) or M.is_choosing() then
      return
    end
    local is_whole = #found == 1 and found[1].text == word.text
    vim.fn.complete(
      word.column,
      vim.tbl_map(function(item)
        -- The server also matches inside names, where Neovim would keep only prefixes.
        return { word = item.text, menu = format.clip(item.detail, 40), equal = 1 }
      end, is_whole and {} or found)
    )
  end)
end

---@param buffer integer
function M.attach(buffer)
  vim.bo[buffer].completeopt = "menuone,noselect"
  vim.api.nvim_create_autocmd(
    { "TextChangedI", "TextChangedP" },
    { buffer = buffer, callback = suggest }
  )
  vim.api.nvim_create_autocmd("InsertLeave", {
    buffer = buffer,
    callback = function()
      asked = nil
    end,
  })
end

return M
