-- What the server asks of the editor.

local buffers = require("pairls.buffers")
local bytes = require("pairls.bytes")
local notify = require("pairls.notify")

---@type table<string, lsp.Handler>
local M = {}

local LEVELS = { vim.log.levels.ERROR, vim.log.levels.WARN }

---@param params lsp.ShowMessageParams
M["window/showMessage"] = function(_, params)
  notify.show((params.message:gsub("^pairls: ", "")), LEVELS[params.type])
end

-- The answer to a code action.
M["workspace/executeCommand"] = function(err)
  if err then
    notify.error(err.message)
  end
end

---Ends the undo step in each buffer of the edit. Neovim does so only when a key is typed there.
---@param edit lsp.WorkspaceEdit
local function end_undo_step(edit)
  local uris = vim.tbl_keys(edit.changes or {})
  for _, change in ipairs(edit.documentChanges or {}) do
    if change.textDocument then
      table.insert(uris, change.textDocument.uri)
    end
  end
  for _, uri in ipairs(uris) do
    local buffer = buffers.loaded(uri)
    if buffer then
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd("let &g:undolevels = &g:undolevels")
      end)
    end
  end
end

---@param params lsp.ApplyWorkspaceEditParams
---@return lsp.ApplyWorkspaceEditResult
M["workspace/applyEdit"] = function(_, params, context)
  local client = assert(vim.lsp.get_client_by_id(context.client_id))
  end_undo_step(params.edit)
  -- Neovim writes the buffer of a file that it renames.
  local renamed = {}
  for _, change in ipairs(params.edit.documentChanges or {}) do
    renamed[#renamed + 1] = change.oldUri and buffers.loaded(change.oldUri)
  end
  local applied, reason = bytes.keeping(renamed, function()
    vim.lsp.util.apply_workspace_edit(params.edit, client.offset_encoding)
  end)
  end_undo_step(params.edit)
  return { applied = applied, failureReason = not applied and tostring(reason) or nil }
end

---@param params { uris: string[] }
M["pairls/save"] = function(_, params)
  for _, uri in ipairs(params.uris) do
    local buffer = buffers.loaded(uri)
    if buffer then
      vim.api.nvim_buf_call(buffer, function()
        -- A buffer opened before its file was created needs the bang. An empty file has nothing to lose.
        local bang = not vim.bo.readonly and vim.fn.getfsize(vim.uri_to_fname(uri)) == 0
        local saved, reason = bytes.keeping({ buffer }, function()
          vim.cmd.update({ bang = bang, mods = { silent = true } })
        end)
        if not saved then
          local cause = tostring(reason):gsub("^.-E%d+: ", "")
          notify.error(("Could not save %s: %s"):format(vim.fn.expand("%:."), cause))
        end
      end)
    end
  end
  return vim.NIL
end

---Each look at a log is a new file, which takes the window of the last.
---@param buffer integer
local function show_log(buffer)
  local window = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(each)
    return vim.b[vim.api.nvim_win_get_buf(each)].pairls_log and not vim.wo[each].winfixbuf
  end)
  if window then
    vim.api.nvim_set_current_win(window)
    vim.cmd("silent hide buffer " .. buffer)
  else
    buffers.enter_code_window()
    vim.cmd("silent belowright sbuffer " .. buffer)
  end
  vim.b[buffer].pairls_log, vim.bo[buffer].bufhidden = true, "wipe"
  vim.bo[buffer].modifiable = false
  vim.cmd("normal! G")
end

---Opens a web page in the browser, and a file in a split: Neovim would replace the code or the panel.
---@param params lsp.ShowDocumentParams
---@return lsp.ShowDocumentResult
M["window/showDocument"] = function(_, params)
  if params.external and params.uri:match("^https?://") then
    return { success = vim.ui.open(params.uri) ~= nil }
  elseif not vim.startswith(params.uri, "file:") then
    return { success = false }
  end
  local buffer = vim.uri_to_bufnr(params.uri)
  if vim.endswith(params.uri, ".log") then
    show_log(buffer)
  elseif vim.fn.win_gotoid(vim.fn.bufwinid(buffer)) == 0 then
    buffers.enter_code_window()
    vim.cmd("silent belowright sbuffer " .. buffer)
  end
  -- The server writes each new diff over the last.
  vim.cmd("silent checktime " .. buffer)
  return { success = true }
end

return M
