-- Finding the user's files and windows, and making the plugin's own buffers.

local M = {}

---Window options that keep the user's columns and marks for code out of the plugin's own text.
M.PLAIN_WINDOW = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "0",
  statuscolumn = "",
  colorcolumn = "",
  foldenable = false,
  list = false,
  spell = false,
  wrap = true,
  breakindent = true,
}

---@param buffer integer
---@return boolean
function M.is_file(buffer)
  if not vim.api.nvim_buf_is_loaded(buffer) or vim.bo[buffer].buftype ~= "" then
    return false
  end
  local name = vim.api.nvim_buf_get_name(buffer)
  return name ~= "" and not name:match("^%a[%w+.-]*://") and vim.fn.isdirectory(name) == 0
end

---Unlike `vim.uri_to_bufnr`, this makes no buffer.
---@param uri string
---@return integer?
function M.loaded(uri)
  local path = vim.uri_to_fname(uri)
  if vim.fn.bufloaded(path) == 1 then
    return vim.fn.bufadd(path)
  end
end

---The window that the user edits in: this one, else the previous, else any in this tab page.
---@return integer?
function M.code_window()
  local windows = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  if vim.t.pairls_code_window then
    table.insert(windows, 2, vim.t.pairls_code_window)
  end
  for _, window in ipairs(vim.list_extend(windows, vim.api.nvim_tabpage_list_wins(0))) do
    if window ~= 0 and vim.api.nvim_win_is_valid(window) then
      local is_code = vim.bo[vim.api.nvim_win_get_buf(window)].buftype == ""
      local is_here = vim.api.nvim_win_get_tabpage(window) == vim.api.nvim_get_current_tabpage()
      if is_code and is_here and vim.fn.win_gettype(window) == "" then
        return window
      end
    end
  end
end

function M.enter_code_window()
  local window = M.code_window()
  if window then
    vim.api.nvim_set_current_win(window)
  else
    vim.cmd("topleft vnew")
  end
end

---@param first integer From 0.
---@param after integer
---@return lsp.Range
function M.line_range(first, after)
  return { start = { line = first, character = 0 }, ["end"] = { line = after, character = 0 } }
end

---@param lines pairls.Lines?
---@return pairls.Place
function M.place(lines)
  local window = M.code_window()
  local buffer = window and vim.api.nvim_win_get_buf(window)
  if not buffer or not M.is_file(buffer) then
    return {}
  end
  local is_selection = lines and buffer == vim.api.nvim_get_current_buf()
  return {
    uri = vim.uri_from_bufnr(buffer),
    range = lines and is_selection and M.line_range(lines[1] - 1, lines[2]) or nil,
  }
end

---@param lines string[]?
---@return integer buffer Read-only, with no file and no undo history.
function M.scratch(lines)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].undolevels = -1
  vim.bo[buffer].modeline = false
  M.write(buffer, 0, -1, lines or {})
  return buffer
end

---@param buffer integer
---@param name string It may be held by an unloaded buffer, or by one that :mksession brought back.
function M.name(buffer, name)
  if vim.fn.bufexists(name) == 1 then
    vim.api.nvim_buf_delete(vim.fn.bufadd(name), { force = true })
  end
  vim.api.nvim_buf_set_name(buffer, name)
end

---@param buffer integer
---@param first integer
---@param after integer
---@param lines string[]
function M.write(buffer, first, after, lines)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, first, after, false, lines)
  vim.bo[buffer].modifiable = false
end

return M
