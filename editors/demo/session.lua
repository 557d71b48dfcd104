-- What the interactive and the headless demo share: the task, and pairls attached through
-- Neovim's plain LSP client. editors/try sets the environment variables.

---@class demo.Hunk
---@field uri string
---@field range lsp.Range
---@field oldText string
---@field newText string

---@class demo.Status The result of `pairls.status`.
---@field run string
---@field state "running"|"waiting"|"done"|"stopped"|"cancelled"|"failed"
---@field reason? string
---@field text? string
---@field question? { title: string }
---@field hunks demo.Hunk[]

---@class demo.Progress
---@field kind "begin"|"report"|"end"
---@field message? string
---@field percentage? integer

---@class demo.Listener
---@field progress fun(progress: demo.Progress)
---@field message fun(text: string, is_error: boolean)
---@field failure fun(reason: string) A command was refused, or the server is gone.

local M = {}

M.file = "shop.py"
M.action = "pairls: Add documentation"
M.typed = {
  "def total_price(prices, discount_percent):",
  "    subtotal = sum(prices)",
  "    return round(subtotal * (1 - discount_percent / 100), 2)",
}

---@param listener demo.Listener
---@return vim.lsp.ClientConfig
local function client_config(listener)
  local scratch = assert(vim.env.PAIRLS_TRY_SCRATCH, "start this through editors/try")
  -- The demo's conversations stay out of the user's history.
  local env = { XDG_DATA_HOME = scratch .. "/data", XDG_CACHE_HOME = scratch .. "/cache" }
  -- There would be nothing to review if the user's settings applied edits at once.
  local settings = { review = "ask" }

  local url = vim.env.PAIRLS_TRY_MODEL_URL
  if url and url ~= "" then
    settings.model = "local/smollm2"
    settings.providers = { ["local"] = { wire = "chat", base_url = url, context_window = 4096 } }
    -- `--local` is the way around broken settings, so it must not read them.
    env.XDG_CONFIG_HOME = scratch .. "/config"
  end

  return {
    name = "pairls",
    cmd = { vim.env.PAIRLS_BIN },
    cmd_env = env,
    root_dir = vim.fn.getcwd(),
    init_options = { settings = settings },
    handlers = {
      ["window/showMessage"] = function(_, params)
        listener.message(params.message, params.type == vim.lsp.protocol.MessageType.Error)
      end,
      ["workspace/executeCommand"] = function(err)
        if err then
          listener.failure(err.message)
        end
      end,
    },
    on_exit = vim.schedule_wrap(function(code, signal)
      if vim.v.exiting == vim.NIL then
        listener.failure(("pairls exited (code %d, signal %d)"):format(code, signal))
      end
    end),
  }
end

---Opens the sample file, starts pairls, then types the task's function and selects it.
---@param listener demo.Listener
function M.start(listener)
  vim.cmd.edit(M.file)
  M.buffer = vim.api.nvim_get_current_buf()

  vim.api.nvim_create_autocmd("LspProgress", {
    callback = function(event)
      listener.progress(event.data.params.value)
    end,
  })
  local id = assert(vim.lsp.start(client_config(listener)), "could not start pairls")
  M.client = assert(vim.lsp.get_client_by_id(id))
  -- Typing only once attached makes the text reach pairls as a change, as a user's would.
  local attached = vim.wait(20000, function()
    return M.client.attached_buffers[M.buffer] ~= nil and M.client.initialized == true
      or M.client:is_stopped()
  end)
  if not attached or M.client:is_stopped() then
    error("pairls did not start", 0)
  end

  vim.api.nvim_buf_set_lines(M.buffer, -1, -1, true, vim.list_extend({ "", "" }, M.typed))
  vim.cmd(("normal! %dGVG"):format(vim.api.nvim_buf_line_count(M.buffer) - #M.typed + 1))
end

---@param callback fun(status: demo.Status?, err: lsp.ResponseError?)
function M.status(callback)
  local params = { command = "pairls.status", arguments = { vim.empty_dict() } }
  M.client:request("workspace/executeCommand", params, function(err, status)
    callback(status, err)
  end, M.buffer)
end

---Puts the cursor on a hunk, where the code actions offer to accept it.
---@param hunk demo.Hunk
function M.go_to(hunk)
  local window = vim.fn.win_findbuf(vim.uri_to_bufnr(hunk.uri))[1]
  if window then
    vim.api.nvim_set_current_win(window)
    vim.cmd("normal! \27")
    vim.fn.cursor(hunk.range.start.line + 1, 1)
  end
end

---Neovim decodes a JSON null as either nil or `vim.NIL`, depending on its version.
---@param value any
---@return string
function M.text(value)
  return type(value) == "string" and value or ""
end

---@param text string?
---@return string[]
function M.lines(text)
  local lines = vim.split(M.text(text), "\r?\n")
  if lines[#lines] == "" then
    table.remove(lines)
  end
  return lines
end

---@param progress demo.Progress
---@return string
function M.progress_text(progress)
  local text = M.text(progress.message):gsub("%s+", " ")
  if type(progress.percentage) == "number" then
    return ("%d%% %s"):format(progress.percentage, text)
  end
  return text
end

return M
