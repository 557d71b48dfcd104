-- Tells the server of renamed files, so that their hunks follow. Neovim itself never does.

local client = require("pairls.client")

local M = {}

---@return vim.lsp.Client?
local function running()
  local server = client.get()
  return server and server.initialized and server or nil
end

---@param path string
---@return boolean
local function exists(path)
  return vim.uv.fs_lstat(path) ~= nil
end

---Says nothing of a copy, whose original keeps its hunks.
---@param old string
---@param new string
local function report(old, new)
  local server = running()
  if not server or exists(old) or not exists(new) then
    return
  end
  -- If the folder went too, then it was renamed, with files that have no buffer to tell of it.
  while vim.fs.basename(old) == vim.fs.basename(new) and not exists(vim.fs.dirname(old)) do
    old, new = vim.fs.dirname(old), vim.fs.dirname(new)
  end
  local file = { oldUri = vim.uri_from_fname(old), newUri = vim.uri_from_fname(new) }
  server:notify("workspace/didRenameFiles", { files = { file } })
end

---@param buffer integer
---@param old string
local function follow(buffer, old)
  local server, new = running(), vim.api.nvim_buf_get_name(buffer)
  if not server or new == old then
    return
  end
  -- Until the next write, Neovim would send changes under a name that it has not opened.
  vim.lsp.buf_detach_client(buffer, server.id)
  client.attach(buffer)
  report(old, new)
  -- This comes last, or the server would take unsaved text to have been thrown away.
  server:notify("textDocument/didClose", { textDocument = { uri = vim.uri_from_fname(old) } })
end

---netrw has no event for its `R`, and renames no buffer, but its prompt holds both names.
local function follow_netrw()
  local old = vim.bo.filetype == "netrw" and vim.fn.getcmdprompt():match("^Moving (.+) to : $")
  local new = vim.fn.getcmdline()
  if old and new ~= "" then
    old, new = vim.fs.abspath(old):gsub("/+$", ""), vim.fs.abspath(new):gsub("/+$", "")
    vim.schedule(function()
      report(old, new)
    end)
  end
end

function M.watch()
  local group = vim.api.nvim_create_augroup("pairls.renames", {})
  ---The names of attached buffers that are about to get another.
  ---@type table<integer, string?>
  local names = {}
  vim.api.nvim_create_autocmd("BufFilePre", {
    group = group,
    callback = function(event)
      local server = running()
      local is_attached = server and vim.lsp.buf_is_attached(event.buf, server.id)
      names[event.buf] = is_attached and vim.api.nvim_buf_get_name(event.buf) or nil
    end,
  })
  vim.api.nvim_create_autocmd("BufFilePost", {
    group = group,
    callback = function(event)
      local old = names[event.buf]
      names[event.buf] = nil
      if old then
        follow(event.buf, old)
      end
    end,
  })
  vim.api.nvim_create_autocmd(
    "CmdlineLeave",
    { group = group, pattern = "@", callback = follow_netrw }
  )
end

return M
