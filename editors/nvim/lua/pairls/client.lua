-- The server's process: one for this Neovim, attached to every file and restarted if it crashes.

local buffers = require("pairls.buffers")
local config = require("pairls.config")
local notify = require("pairls.notify")

local M = {}

local EVENT_TOKEN = "pairls-events"
local EDIT_SELECTION = "pairls.editSelection"
local MAX_CRASHES, CRASH_WINDOW_MS = 4, 3 * 60 * 1000
local STOP_MS = 3000

---@class pairls.Listener
---@field starting fun(root: string)
---@field ready fun()
---@field gone fun()
---@field event fun(event: pairls.Event)
---@field run fun(argument: table) For a code action.
---@field edit_selection fun(place: pairls.Place)

---Set before the server starts.
---@type pairls.Listener
M.listener = nil

---@type integer?
local id
---Tells the exit of the running server from that of one that was replaced.
local starts = 0
---Commands given while the server starts.
---@type fun(client: vim.lsp.Client?)[]
local waiting = {}
---@type integer[]
local crashes = {}
---Set once the user has been told why there is no server, so that each file does not tell them again.
local given_up = false

---@param value any
---@return any
local function without_nulls(value)
  if type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = without_nulls(item)
    end
  end
  if value ~= vim.NIL then
    return value
  end
end

---@param client vim.lsp.Client?
local function release(client)
  local calls = waiting
  waiting = {}
  for _, call in ipairs(calls) do
    call(client)
  end
end

---@return vim.lsp.Client?
function M.get()
  return id and vim.lsp.get_client_by_id(id)
end

---Whether there has been an attempt to start the server.
---@return boolean
function M.was_wanted()
  return id ~= nil or given_up
end

---@param program string
---@return string
function M.missing(program)
  return ("`%s` was not found. Run `cargo install --locked --path .` in the pairls repository, "):format(
    program
  ) .. "or set the option `cmd` (:help pairls-options). Then run :Pairls restart."
end

---@param code integer
---@param signal integer
local function on_exit(code, signal)
  id = nil
  release(nil)
  M.listener.gone()
  if code == 0 and (signal == 0 or signal == 15) then
    given_up = true
    return
  end
  crashes = vim.tbl_filter(function(time)
    return vim.uv.now() - time < CRASH_WINDOW_MS
  end, crashes)
  table.insert(crashes, vim.uv.now())
  local how = signal ~= 0 and "signal " .. signal or "exit code " .. code
  if #crashes >= MAX_CRASHES then
    given_up = true
    notify.error(
      ("The server keeps crashing (%s). See :checkhealth pairls, then run :Pairls restart."):format(
        how
      )
    )
  else
    notify.show(("The server crashed (%s) and was restarted."):format(how), vim.log.levels.WARN)
    M.start()
  end
end

---Adds the one code action that needs an input box, which LSP does not have.
---@param rpc vim.lsp.rpc.PublicClient
local function offer_edit_selection(rpc)
  local request = rpc.request
  rpc.request = function(method, params, callback, ...)
    local is_wanted = method == "textDocument/codeAction" and params and not params.context.only
    -- Of a blockwise selection, Neovim would send only the cursor.
    if params and is_wanted and vim.fn.mode() == "\22" then
      local lines = vim.fn.sort({ vim.fn.line("v"), vim.fn.line(".") }, "n")
      params.range = buffers.place(lines).range or params.range
    end
    if not params or not is_wanted or vim.deep_equal(params.range.start, params.range["end"]) then
      return request(method, params, callback, ...)
    end
    return request(method, params, function(err, actions, ...)
      if type(actions) == "table" then
        local place = { uri = params.textDocument.uri, range = params.range }
        table.insert(
          actions,
          { title = "pairls: Edit selection…", command = EDIT_SELECTION, arguments = { place } }
        )
      end
      callback(err, actions, ...)
    end, ...)
  end
end

---After its own menu, Neovim stalls for four seconds if it has to show "-- VISUAL --" again.
local function end_selection()
  if vim.fn.mode():match("^[vV\22]") then
    vim.cmd("normal! \27")
  end
end

---@param options pairls.Config
---@return vim.lsp.ClientConfig
local function client_config(options)
  local uri = buffers.place().uri
  local markers = { ".git", ".pairls" }
  local root = vim.fs.root(uri and vim.uri_to_fname(uri) or vim.fn.getcwd(), markers)
    or vim.fn.getcwd()
  starts = starts + 1
  local start = starts
  M.listener.starting(root)

  return {
    name = "pairls",
    root_dir = root,
    cmd = function(dispatchers)
      local wrapped = vim.tbl_extend("force", dispatchers, {
        on_exit = function(code, signal)
          -- Neovim would report a crash with a hit-enter prompt.
          dispatchers.on_exit(0, 0)
          vim.schedule(function()
            if start == starts and vim.v.exiting == vim.NIL then
              on_exit(code, signal)
            end
          end)
        end,
      })
      local rpc = vim.lsp.rpc.start(options.cmd, wrapped, { env = options.env })
      offer_edit_selection(rpc)
      return rpc
    end,
    -- File explorers tell only the clients that declare this of their renames.
    capabilities = { workspace = { fileOperations = { didRename = true } } },
    init_options = {
      eventToken = EVENT_TOKEN,
      save = true,
      quiet = true,
      lookup = true,
      settings = next(options.settings or {}) and options.settings or nil,
    },
    handlers = vim.tbl_extend("error", require("pairls.handlers"), {
      ["pairls/lookup"] = function(_, params, context)
        local client = assert(vim.lsp.get_client_by_id(context.client_id))
        return require("pairls.lookup").answer(client, without_nulls(params))
      end,
      ["$/progress"] = function(err, params, context)
        if params.token ~= EVENT_TOKEN then
          vim.lsp.handlers["$/progress"](err, params, context)
        elseif context.client_id == id then
          M.listener.event(without_nulls(params.value))
        end
      end,
    }),
    commands = {
      ["pairls.run"] = function(command)
        end_selection()
        M.listener.run(command.arguments[1] --[[@as table]])
      end,
      [EDIT_SELECTION] = function(command)
        end_selection()
        M.listener.edit_selection(command.arguments[1] --[[@as pairls.Place]])
      end,
    },
    -- Scheduled, so that the open files reach the server before any command about them.
    on_init = vim.schedule_wrap(function(client)
      if client.id == id then
        M.listener.ready()
        release(client)
      end
    end),
  }
end

---Starts the server unless it is running.
---@return boolean running
function M.start()
  if id then
    return true
  end
  local options, faults = config.get()
  if #faults > 0 then
    notify.show(table.concat(faults, "\n"), vim.log.levels.WARN)
  end
  if vim.fn.executable(options.cmd[1]) == 0 then
    notify.error(M.missing(options.cmd[1]))
  else
    id = vim.lsp.start(client_config(options), {
      attach = false,
      reuse_client = function()
        return false
      end,
    })
  end
  given_up = not id
  if id then
    vim.iter(vim.api.nvim_list_bufs()):each(M.attach)
  end
  return id ~= nil
end

---@param buffer integer
function M.attach(buffer)
  if not given_up and buffers.is_file(buffer) and M.start() and id then
    vim.lsp.buf_attach_client(buffer, id)
  end
end

function M.restart()
  local client = M.get()
  crashes, starts = {}, starts + 1
  if client then
    client:stop()
    -- Until it has gone it owns its conversations, and the next server would not reopen them.
    local has_gone = vim.wait(STOP_MS, function()
      return vim.lsp.get_client_by_id(client.id) == nil
    end, 10)
    if not has_gone then
      client.rpc.terminate()
    end
  end
  id = nil
  if client then
    release(nil)
    M.listener.gone()
  end
  M.start()
end

---Sends `pairls.NAME`, and shows its error if it has one.
---@param name string
---@param argument table
---@param done? fun(result: any, ok: boolean)
---@param is_quiet? boolean Whether to keep the error from the user.
function M.execute(name, argument, done, is_quiet)
  done = done or function() end
  local params =
    { command = "pairls." .. name, arguments = { next(argument) and argument or vim.empty_dict() } }

  ---@param client vim.lsp.Client?
  local function send(client)
    -- With no buffer named, Neovim first sends the pending changes of all of them.
    local sent = client
      and client:request("workspace/executeCommand", params, function(err, result)
        if client.id ~= id then
          return
        elseif err and not is_quiet then
          notify.error(err.message)
        end
        done(without_nulls(result), not err)
      end)
    if not sent then
      done(nil, false)
    end
  end

  local client = M.start() and M.get() or nil
  if client and (not client.initialized or #waiting > 0) then
    table.insert(waiting, send)
  else
    send(client)
  end
end

return M
