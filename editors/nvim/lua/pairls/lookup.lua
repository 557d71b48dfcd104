-- Answers `pairls/lookup` from the user's other language servers. It runs in the coroutine that
-- Neovim gives each request of a server, and yields while it waits, so the editor never does.

local buffers = require("pairls.buffers")

local M = {}

-- The server gives up after ten seconds, and part of an answer is better than none.
local PATIENCE_MS, DIAGNOSTICS_MS, POLL_MS = 9000, 5000, 50
local METHODS = {
  definition = "textDocument/definition",
  references = "textDocument/references",
  hover = "textDocument/hover",
  symbols = "workspace/symbol",
}

---@class pairls.Lookup
---@field kind "definition"|"references"|"hover"|"symbols"|"diagnostics"
---@field uri? string
---@field position? lsp.Position
---@field query? string

---@alias pairls.Found { uri: string, line: integer, text?: string }

---The buffers that were loaded only for lookups, and how many of those still need each.
---@type table<integer, { users: integer, existed: boolean, swapfile: boolean }>
local borrowed = {}

---@async
---@param deadline integer
---@param condition fun(): any
local function wait(deadline, condition)
  local thread = coroutine.running()
  repeat
    vim.defer_fn(function()
      assert(coroutine.resume(thread))
    end, POLL_MS)
    coroutine.yield()
  until condition() or vim.uv.now() >= deadline
end

---@param pairls vim.lsp.Client
---@param filter vim.lsp.get_clients.Filter
---@return vim.lsp.Client[]
local function others(pairls, filter)
  return vim.tbl_filter(function(client)
    return client.name ~= pairls.name
  end, vim.lsp.get_clients(filter))
end

---@param pairls vim.lsp.Client
---@return boolean
local function have_started(pairls)
  return #others(pairls, { _uninitialized = true }) == #others(pairls, {})
end

---Servers attach only to loaded buffers, so a file that is not open gets a hidden, unlisted one.
---@param uri string
---@return integer buffer
local function borrow(uri)
  local path = vim.uri_to_fname(uri)
  local existed = vim.fn.bufexists(path) == 1
  local buffer = vim.fn.bufadd(path)
  if borrowed[buffer] then
    borrowed[buffer].users = borrowed[buffer].users + 1
  elseif not vim.api.nvim_buf_is_loaded(buffer) then
    borrowed[buffer] = { users = 1, existed = existed, swapfile = vim.bo[buffer].swapfile }
    -- Another Neovim's swap file would bring up a prompt.
    vim.bo[buffer].swapfile = false
    vim.cmd(("silent! call bufload(%d)"):format(buffer))
  end
  return buffer
end

---@param buffer integer
local function give_back(buffer)
  local loan = borrowed[buffer]
  if not loan then
    return
  end
  loan.users = loan.users - 1
  if loan.users > 0 then
    return
  end
  borrowed[buffer] = nil
  if not vim.api.nvim_buf_is_valid(buffer) then
    return
  end
  local options = vim.bo[buffer]
  local is_wanted = options.modified
    or #vim.fn.win_findbuf(buffer) > 0
    or (options.buflisted and not loan.existed)
  if not is_wanted then
    -- The command-line window forbids it, and then the buffer just stays hidden.
    pcall(
      vim.cmd --[[@as function]],
      ("silent %s %d"):format(loan.existed and "bunload" or "bwipeout", buffer)
    )
  end
  if vim.api.nvim_buf_is_valid(buffer) then
    options.swapfile = loan.swapfile
  end
end

---@param pairls vim.lsp.Client
---@param buffer integer?
---@return pairls.Found[]
local function diagnostics(pairls, buffer)
  local own, found = vim.lsp.diagnostic.get_namespace(pairls.id), {}
  local all = vim.diagnostic.get(buffer)
  table.sort(all, function(a, b)
    for _, key in ipairs({ "severity", "bufnr", "lnum" }) do
      if a[key] ~= b[key] then
        return a[key] < b[key]
      end
    end
    return a.col < b.col
  end)
  for _, item in ipairs(all) do
    local uri = vim.api.nvim_buf_is_valid(item.bufnr) and vim.uri_from_bufnr(item.bufnr) or ""
    if item.namespace ~= own and vim.startswith(uri, "file:") then
      local severity = ({ "error", "warning", "information", "hint" })[item.severity]
      local source = item.source and (" (%s)"):format(item.source) or ""
      local text = ("%s: %s%s"):format(severity, item.message, source)
      table.insert(found, { uri = uri, line = item.lnum, text = text })
    end
  end
  return found
end

---@param lookup pairls.Lookup
---@param buffer integer?
---@param from string The encoding of the lookup's position.
---@param to string
---@return table
local function params_of(lookup, buffer, from, to)
  local position = lookup.position
  if not (buffer and position) then
    return { query = lookup.query }
  end
  local line = vim.api.nvim_buf_get_lines(buffer, position.line, position.line + 1, false)[1] or ""
  local byte = vim.str_byteindex(line, from, position.character, false)
  return {
    textDocument = { uri = vim.uri_from_bufnr(buffer) },
    position = { line = position.line, character = vim.str_utfindex(line, to, byte, false) },
    context = lookup.kind == "references" and { includeDeclaration = true } or nil,
  }
end

---@param lookup pairls.Lookup
---@param result table
---@return pairls.Found[]
local function found_in(lookup, result)
  if lookup.kind == "hover" then
    local lines = vim.lsp.util.convert_input_to_markdown_lines(result.contents)
    local text = vim.trim(table.concat(lines, "\n"))
    return { text ~= "" and { uri = lookup.uri, line = lookup.position.line, text = text } or nil }
  end
  return vim.tbl_map(function(item)
    local place = item.location or item
    -- A workspace symbol may have no range.
    local range = place.targetSelectionRange or place.range
    local kind = vim.lsp.protocol.SymbolKind[item.kind] or "symbol"
    return {
      uri = place.targetUri or place.uri,
      line = range and range.start.line or 0,
      text = item.name and ("%s %s"):format(tostring(kind):lower(), item.name),
    }
  end, vim.islist(result) and result or { result })
end

---@async
---@param pairls vim.lsp.Client
---@param lookup pairls.Lookup
---@param buffer integer?
---@param deadline integer
---@return pairls.Found[]
local function ask(pairls, lookup, buffer, deadline)
  local method, results, pending = METHODS[lookup.kind], {}, {}
  for _, client in ipairs(method and others(pairls, { bufnr = buffer, method = method }) or {}) do
    local params = params_of(lookup, buffer, pairls.offset_encoding, client.offset_encoding)
    pending[client] = select(
      2,
      client:request(method, params, function(_, result)
        pending[client] = nil
        results[#results + 1] = type(result) == "table" and result or nil
      end, buffer)
    )
  end
  wait(deadline, function()
    return not next(pending)
  end)
  for client, id in pairs(pending) do
    client:cancel_request(id)
  end

  local found, seen = {}, {}
  for _, result in ipairs(results) do
    for _, item in ipairs(found_in(lookup, result)) do
      local key = ("%s:%d:%s"):format(item.uri, item.line, item.text or "")
      if not seen[key] then
        seen[key] = true
        table.insert(found, item)
      end
    end
  end
  return found
end

---@async
---@param pairls vim.lsp.Client
---@param lookup pairls.Lookup
---@param buffer integer?
---@return pairls.Found[]
local function find(pairls, lookup, buffer)
  local deadline = vim.uv.now() + PATIENCE_MS
  wait(deadline, function()
    return have_started(pairls)
  end)
  if lookup.kind ~= "diagnostics" then
    return ask(pairls, lookup, buffer, deadline)
  end
  if borrowed[buffer] and #others(pairls, { bufnr = buffer }) > 0 then
    -- Nothing says that a server has finished with a file that has no faults.
    wait(math.min(deadline, vim.uv.now() + DIAGNOSTICS_MS), function()
      return #diagnostics(pairls, buffer) > 0
    end)
  end
  return diagnostics(pairls, buffer)
end

---@async
---@param pairls vim.lsp.Client
---@param lookup pairls.Lookup
---@return pairls.Found[]
function M.answer(pairls, lookup)
  local uri = lookup.uri
  if uri and lookup.kind == "diagnostics" and not buffers.loaded(uri) then
    -- Some servers report on the whole project.
    local path = vim.uri_to_fname(uri)
    local known = vim.fn.bufexists(path) == 1 and diagnostics(pairls, vim.fn.bufadd(path)) or {}
    if #known > 0 then
      return known
    end
  end
  local buffer = uri and borrow(uri)
  local ok, found = pcall(find, pairls, lookup, buffer)
  if buffer then
    give_back(buffer)
  end
  if not ok then
    vim.lsp.log.error("pairls/lookup", found)
  end
  return ok and found or {}
end

return M
