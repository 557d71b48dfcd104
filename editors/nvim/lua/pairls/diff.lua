-- A file as it is and as proposed, side by side in a tab page.

local buffers = require("pairls.buffers")
local client = require("pairls.client")
local format = require("pairls.format")
local marks = require("pairls.marks")
local notify = require("pairls.notify")
local review = require("pairls.review")

local M = {}

---@param text string
---@param path string
---@param label string
---@return integer buffer
local function side(text, path, label)
  local buffer = buffers.scratch(format.lines(text))
  vim.api.nvim_buf_set_name(buffer, ("pairls://%d/%s (%s)"):format(buffer, path, label))
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].filetype = vim.filetype.match({ filename = path, buf = buffer }) or ""
  return buffer
end

---@param path string
---@param label string
---@return string winbar Where room is short, the start of the path gives way.
local function title_of(path, label)
  return (" %%<%s %%#PairlsDim#%s"):format(format.one_line(path):gsub("%%", "%%%%"), label)
end

---Whether a diff would show it, unlike a rename, a mode bit or binary content.
---@param item pairls.Pending
---@return boolean
local function has_lines(item)
  return not format.is_described(item.hunk) and item.hunk.added + item.hunk.removed > 0
end

---@param items pairls.Pending[] The hunks that the preview has.
---@param preview { oldText: string, newText: string }
local function show(items, preview)
  local hunk, origin = items[1].hunk, vim.api.nvim_get_current_win()
  local new_path = hunk.path
  for _, item in ipairs(items) do
    new_path = item.hunk.newPath or new_path
  end
  local old, new =
    side(preview.oldText, hunk.path, "now"), side(preview.newText, new_path, "proposed")

  local function close()
    for _, buffer in ipairs({ old, new }) do
      if vim.api.nvim_buf_is_valid(buffer) then
        vim.api.nvim_buf_delete(buffer, { force = true })
      end
    end
    vim.fn.win_gotoid(origin)
  end

  ---@param buffer integer
  ---@param title string
  local function prepare(buffer, title)
    vim.wo[0][0].winbar = title
    vim.cmd.diffthis()
    vim.keymap.set("n", "q", close, { buffer = buffer, nowait = true, desc = "Close the diff" })
    for key, command in pairs({ a = "accept", r = "reject" }) do
      vim.keymap.set("n", key, function()
        close()
        review.decide(command, items)
      end, { buffer = buffer, nowait = true, desc = command .. " this file" })
    end
  end

  vim.fn.win_gotoid(buffers.code_window() or origin)
  vim.cmd("tab sbuffer " .. old)
  prepare(old, title_of(hunk.path, "now"))
  vim.cmd("vertical rightbelow sbuffer " .. new)
  local keys = ("a accept  r reject  q close"):gsub("%f[%w](%w) ", "%%#PairlsKey#%1 %%#PairlsDim#")
  prepare(new, ("%s %%=%s "):format(title_of(new_path, "proposed"), keys))
  vim.fn.cursor(items[1].first, 1)
end

---@param uri string? A file with no hunks stands for the first that has some.
function M.open(uri)
  local first = review.in_file(uri)[1]
    or vim.iter(marks.pending()):find(has_lines)
    or marks.pending()[1]
  if not first then
    return notify.show("No hunk is pending.")
  end
  local items = vim.tbl_filter(function(item)
    return item.conversation == first.conversation
  end, review.in_file(first.hunk.uri))
  if not vim.iter(items):any(has_lines) then
    local change = format.hunk(first.hunk)
    return notify.show(("There are no lines to compare. %s: %s"):format(first.hunk.path, change))
  end
  client.execute(
    "preview",
    { conversation = first.conversation, uri = first.hunk.uri },
    function(preview)
      if preview then
        show(items, preview)
      end
    end
  )
end

return M
