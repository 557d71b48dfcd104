-- Floating windows for menus and messages. Neovim's own end in "Press ENTER" prompts.

local M = {}

---@param lines string[]
---@param enter boolean
---@param config vim.api.keyset.win_config
---@return integer window
---@return integer buffer
local function open(lines, enter, config)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].bufhidden = "wipe"
  local width = math.max(unpack(vim.tbl_map(vim.fn.strdisplaywidth, lines)))
  config.width = math.max(math.min(math.max(width, 40), vim.o.columns - 4), 1)
  config.height, config.style, config.border = 1, "minimal", "rounded"
  -- At the top right, below the hint and clear of the task at the end of the file.
  config.relative, config.anchor, config.row, config.col = "editor", "NE", 1, vim.o.columns
  local window = vim.api.nvim_open_win(buffer, enter, config)
  vim.wo[window].linebreak = true
  vim.api.nvim_win_set_height(window, vim.api.nvim_win_text_height(window, {}).all)
  return window, buffer
end

---@param window integer?
local function close(window)
  if window and vim.api.nvim_win_is_valid(window) then
    vim.api.nvim_win_close(window, true)
  end
end

---@type integer?
local message_window

---Shows a message in the corner. An error stays until the next message or menu.
---@param text string
---@param is_error boolean
function M.message(text, is_error)
  close(message_window)
  local window = open(vim.split(vim.trim(text), "\n"), false, {
    title = is_error and { { " Error ", "ErrorMsg" } } or " pairls ",
    focusable = false,
  })
  message_window = window
  if not is_error then
    vim.defer_fn(function()
      close(window)
    end, math.max(6000, 60 * #text))
  end
end

---A `vim.ui.select`.
---@param items any[]
---@param options { format_item?: fun(item: any): string }
---@param on_choice fun(item: any, index: integer?)
function M.select(items, options, on_choice)
  close(message_window)
  vim.cmd("normal! \27")
  local lines = {}
  for index, item in ipairs(items) do
    lines[index] = (" %d  %s"):format(index, (options.format_item or tostring)(item))
  end
  local window, buffer = open(lines, true, {
    title = " Type a number, or Esc to close ",
  })
  vim.wo[window].cursorline = true
  vim.api.nvim_create_autocmd("WinLeave", {
    buffer = buffer,
    callback = vim.schedule_wrap(function()
      close(window)
    end),
  })

  ---@param key string
  ---@param get_index fun(): integer?
  local function map(key, get_index)
    vim.keymap.set("n", key, function()
      local index = get_index()
      close(window)
      on_choice(items[index], index)
    end, { buffer = buffer, nowait = true })
  end
  for index = 1, math.min(#items, 9) do
    map(tostring(index), function()
      return index
    end)
  end
  map("<CR>", function()
    return vim.fn.line(".")
  end)
  map("<Esc>", function()
    return nil
  end)
end

return M
