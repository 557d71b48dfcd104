-- A long text in a floating window, to read or to edit.

local buffers = require("pairls.buffers")
local format = require("pairls.format")

local M = {}

---@param buffer integer
---@param title string
---@param keys string
---@param filetype string
---@return fun() close
local function open(buffer, title, keys, filetype)
  local origin = vim.api.nvim_get_current_win()
  local width = math.max(math.min(vim.o.columns - 6, 100), 1)
  local height = math.max(math.min(vim.api.nvim_buf_line_count(buffer) + 8, vim.o.lines - 6), 1)
  vim.bo[buffer].bufhidden = "wipe"
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = "editor",
    row = math.floor((vim.o.lines - height) / 2) - 2,
    col = math.floor((vim.o.columns - width) / 2) - 1,
    width = width,
    height = height,
    style = "minimal",
    border = "rounded",
    title = (" %s "):format(format.clip(title, width - 4)),
    footer = { { (" %s "):format(keys), "PairlsDim" } },
    footer_pos = "right",
    -- Below messages, one of which may say why the text was refused.
    zindex = 45,
  })
  local options = vim.wo[window][0]
  options.wrap, options.linebreak, options.foldenable = true, true, false
  options.winhighlight = "NormalFloat:Normal,FloatBorder:PairlsDim"
  vim.bo[buffer].filetype = filetype

  local function close()
    if vim.api.nvim_get_current_buf() == buffer then
      vim.cmd.stopinsert()
      vim.fn.win_gotoid(origin)
    end
    if vim.api.nvim_buf_is_valid(buffer) then
      vim.api.nvim_buf_delete(buffer, { force = true })
    end
  end
  vim.keymap.set("n", "q", close, { buffer = buffer, nowait = true, desc = "Close" })
  return close
end

---@param title string
---@param text string
---@param filetype string
function M.read(title, text, filetype)
  vim.cmd.stopinsert()
  open(buffers.scratch(format.lines(text)), title, "q close", filetype)
  vim.wo[0][0].conceallevel, vim.wo[0][0].concealcursor = filetype == "markdown" and 2 or 0, "n"
end

---@param title string
---@param text string
---@param send fun(text: string, close: fun()) It stays open until told, so a refusal loses nothing.
function M.edit(title, text, send)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, ("pairls://%d/answer"):format(buffer))
  vim.bo[buffer].undolevels = -1
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, format.lines(text))
  vim.bo[buffer].undolevels = vim.go.undolevels
  vim.bo[buffer].buftype, vim.bo[buffer].modified = "acwrite", false
  local is_json = text:match("^%s*[{[]") and pcall(vim.json.decode, text)
  local close =
    open(buffer, title, "Enter or :w sends · q cancels", is_json and "json" or "markdown")

  local function submit()
    vim.bo[buffer].modified = false
    send(table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n"), close)
  end
  vim.keymap.set("n", "<CR>", submit, { buffer = buffer, desc = "Send" })
  vim.api.nvim_create_autocmd("BufWriteCmd", { buffer = buffer, callback = submit })
  if text == "" then
    vim.cmd.startinsert()
  end
end

return M
