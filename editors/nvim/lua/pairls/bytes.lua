-- Writing a buffer so that nothing changes but its text.

local M = {}

---An `.editorconfig` sets these to what a file should have, and a write then converts the file.
local FORMAT = { "fileformat", "fileencoding", "bomb" }

---@alias pairls.WriteOptions table<string, string|boolean>

---@param buffer integer
---@return pairls.WriteOptions
local function format_of(buffer)
  local format = {}
  for _, name in ipairs(FORMAT) do
    format[name] = vim.bo[buffer][name]
  end
  return format
end

---@param buffer integer
---@return pairls.WriteOptions? format None for a file that is empty or missing.
local function format_on_disk(buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  if vim.fn.getfsize(path) <= 0 then
    return nil
  end
  local scratch = vim.api.nvim_create_buf(false, true)
  local was_read = pcall(vim.api.nvim_buf_call, scratch, function()
    vim.cmd("silent noautocmd keepalt read ++edit " .. vim.fn.fnameescape(path))
  end)
  local format = was_read and format_of(scratch) or nil
  vim.api.nvim_buf_delete(scratch, { force = true })
  return format
end

---Sets options without making the buffer look changed.
---@param buffer integer
---@param options pairls.WriteOptions
local function set(buffer, options)
  local is_modified = vim.bo[buffer].modified
  for name, value in pairs(options) do
    if vim.bo[buffer][name] ~= value then
      vim.bo[buffer][name] = value
    end
  end
  vim.bo[buffer].modified = is_modified
end

---Runs `action`, which writes `buffers`, with their files' own formats and with no formatter.
---@param buffers integer[]
---@param action fun()
---@return boolean ok
---@return any reason
function M.keeping(buffers, action)
  local ignored = vim.o.eventignore
  vim.opt.eventignore:append("BufWritePre")
  ---@type table<integer, { options: pairls.WriteOptions, editorconfig: any }>
  local before = {}
  for _, buffer in ipairs(buffers) do
    local options = format_of(buffer)
    options.fixendofline = vim.bo[buffer].fixendofline
    before[buffer] = { options = options, editorconfig = vim.b[buffer].editorconfig }
    -- A new name would have the `.editorconfig` read again.
    vim.b[buffer].editorconfig = false
    set(buffer, vim.tbl_extend("force", format_on_disk(buffer) or {}, { fixendofline = false }))
  end
  local ok, reason = pcall(action)
  for buffer, own in pairs(before) do
    if vim.api.nvim_buf_is_loaded(buffer) then
      set(buffer, own.options)
      vim.b[buffer].editorconfig = own.editorconfig
    end
  end
  vim.o.eventignore = ignored
  return ok, reason
end

return M
