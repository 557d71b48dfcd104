-- A real Neovim in a terminal of 80 by 24, on a scratch project. Tests type keys and read the screen.

local Model = require("support.model")

local PATIENCE_MS = 60 * 1000

---@class test.Editor
---@field plugin string The plugin's folder.
---@field home string
---@field project string
---@field model test.Model
---@field private other? test.Editor
---@field private terminal? integer
---@field private job? integer
---@field private channel? integer
---@field private watchdog? uv.uv_timer_t
local Editor = {}
Editor.__index = Editor

Editor.NOTES = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\n"

---One pixel, in base64.
Editor.PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

local editors = 0

---@param plugin string
---@return test.Editor
function Editor.new(plugin)
  editors = editors + 1
  local home = ("%s/%d"):format(vim.env.HOME, editors)
  local self = setmetatable(
    { plugin = plugin, home = home, project = home .. "/project", model = Model.start() },
    Editor
  )
  self:write("notes.txt", Editor.NOTES)
  self:configure("")
  return self
end

---@param path string Relative to the project.
---@param text string
function Editor:write(path, text)
  path = vim.fs.normalize(self.project .. "/" .. path)
  vim.fn.mkdir(vim.fs.dirname(path), "p")
  vim.fn.writefile(vim.split(text, "\n"), path, "b")
end

---@param path string
function Editor:write_png(path)
  local file = assert(io.open(self.project .. "/" .. path, "wb"))
  file:write(vim.base64.decode(Editor.PNG))
  file:close()
end

---@param path string
---@return string?
function Editor:disk(path)
  path = self.project .. "/" .. path
  return vim.uv.fs_stat(path) and table.concat(vim.fn.readfile(path, "b"), "\n") or nil
end

---@param toml string More settings.
function Editor:configure(toml)
  local base = 'discover = []\nmap = false\nmodel = "mock/m"\nproviders.mock.base_url = "%s"\n'
  -- Off unless a case asks, or results would depend on the language servers installed.
  local analysis = toml:find("^analysis =") and "" or "analysis = false\n"
  self:write("../.config/pairls/config.toml", base:format(self.model.url) .. analysis .. toml)
end

---@param ... string
function Editor:git(...)
  local identity = { "git", "-c", "user.name=Test", "-c", "user.email=test@example.com" }
  local result = vim.system(vim.list_extend(identity, { ... }), { cwd = self.project }):wait()
  assert(result.code == 0, result.stderr)
end

---Puts a shell script on the PATH of Neovim and the server.
---@param name string
---@param script string
function Editor:program(name, script)
  self:write("../bin/" .. name, "#!/bin/sh\n" .. script .. "\n")
  vim.fn.setfperm(self.home .. "/bin/" .. name, "rwxr-xr-x")
end

---A second Neovim with the same home, project and model.
---@return test.Editor
function Editor:another()
  self.other = setmetatable(
    { plugin = self.plugin, home = self.home, project = self.project, model = self.model },
    Editor
  )
  return self.other
end

---@param options? { file?: string, init?: string, installed?: false }
function Editor:start(options)
  options = options or {}
  local install = ("vim.opt.runtimepath:prepend(%q)\n"):format(self.plugin)
  self:write(
    "../.config/nvim/init.lua",
    (options.installed == false and "" or install) .. (options.init or "")
  )
  vim.fn.mkdir(self.home .. "/bin", "p")
  vim.uv.fs_symlink(vim.env.PAIRLS_BIN, self.home .. "/bin/pairls")

  local socket = ("%s/socket%d"):format(self.home, vim.uv.hrtime() % 1e9)
  vim.cmd("hide enew")
  self.terminal = vim.api.nvim_get_current_buf()
  self.job = vim.fn.jobstart(
    { vim.v.progpath, "-n", "--listen", socket, options.file or "notes.txt" },
    {
      term = true,
      cwd = self.project,
      env = { HOME = self.home, PATH = self.home .. "/bin:" .. vim.env.PATH },
    }
  )
  self:wait("Neovim to listen", function()
    local ok, channel = pcall(vim.fn.sockconnect, "pipe", socket, { rpc = true })
    self.channel = ok and channel or nil
    return ok
  end)
end

---@param what string
---@param condition fun(): any
function Editor:wait(what, condition)
  local deadline = vim.uv.hrtime() + PATIENCE_MS * 1e6
  while not condition() do
    assert(vim.uv.hrtime() < deadline, "timed out waiting for " .. what)
    -- A prompt holds Neovim until a key comes, so waiting on would only waste time.
    assert(not self:screen():find("Press ENTER"), "a hit-enter prompt, while waiting for " .. what)
    vim.wait(20)
  end
end

---@private
---@return any
function Editor:request(...)
  -- A Neovim that is stuck at a prompt never answers, and ending it is the only way out.
  local pid = vim.fn.jobpid(self.job)
  self.watchdog = self.watchdog or assert(vim.uv.new_timer())
  self.watchdog:start(PATIENCE_MS, 0, function()
    vim.uv.kill(pid, "sigterm")
  end)
  local ok, result = pcall(vim.rpcrequest, self.channel, ...)
  self.watchdog:stop()
  assert(ok, result)
  if result ~= vim.NIL then
    return result
  end
end

---@param code string
---@return any
function Editor:lua(code, ...)
  return self:request("nvim_exec_lua", code, { ... })
end

---@param keys string
function Editor:keys(keys)
  self:request("nvim_input", keys)
end

---Types an Ex command, from any mode.
---@param command string
function Editor:command(command)
  self:keys("<C-\\><C-n>:" .. command .. "<CR>")
end

---@return string
function Editor:screen()
  return self.terminal
      and table.concat(vim.api.nvim_buf_get_lines(self.terminal, 0, -1, false), "\n")
    or ""
end

---@param ... string
function Editor:sees(...)
  for _, text in ipairs({ ... }) do
    self:wait("the screen to show: " .. text, function()
      return self:screen():find(text, 1, true)
    end)
  end
end

---@param text string
function Editor:sees_no(text)
  self:wait("the screen to lose: " .. text, function()
    return not self:screen():find(text, 1, true)
  end)
end

---Waits until a Lua expression has this value.
---@param expression string
---@param expected any
function Editor:has(expression, expected)
  local actual
  local ok, reason = pcall(self.wait, self, expression, function()
    actual = self:lua("return " .. expression)
    return vim.deep_equal(actual, expected)
  end)
  assert(
    ok,
    ("%s\nexpected %s\n     got %s"):format(reason, vim.inspect(expected), vim.inspect(actual))
  )
end

---@param path string
---@param text string
function Editor:holds(path, text)
  self:has(("table.concat(vim.fn.getbufline(%q, 1, '$'), '\\n') .. '\\n'"):format(path), text)
end

---@param path string
---@param text string?
function Editor:saved(path, text)
  self:wait(("%s on disk to be %s"):format(path, vim.inspect(text)), function()
    return self:disk(path) == text
  end)
end

---Waits for the pending hunks, as "LINE:NEW TEXT".
---@param ... string
function Editor:pending(...)
  self:has(
    [[vim.tbl_map(function(item)
      return item.first .. ":" .. vim.trim(item.hunk.newText) .. (item.hunk.conflict and "!" or "")
    end, require("pairls.marks").pending())]],
    { ... }
  )
end

---Waits until the model's latest request holds a text.
---@param text string
function Editor:told(text)
  self:wait("the model to be told: " .. text, function()
    return (self.model.requests[#self.model.requests] or ""):find(text, 1, true)
  end)
end

---Waits until a part of the panel has these texts, on the screen or not.
---@param part string
---@param ... string
function Editor:lists(part, ...)
  for _, text in ipairs({ ... }) do
    self:wait(("the %s to have: %s"):format(part, text), function()
      return self:part(part):find(text, 1, true)
    end)
  end
end

---@param part string
---@return string
function Editor:part(part)
  return self:lua("return table.concat(vim.fn.getbufline('pairls://' .. ..., 1, '$'), '\\n')", part)
end

---Puts the cursor on a text in a part of the panel, and types keys there.
---@param part string
---@param text string
---@param keys string
function Editor:press(part, text, keys)
  -- A part may leave rows out until the cursor is in it.
  if part == "steps" then
    self:command("Pairls steps")
  end
  self:has(("vim.fn.bufwinid('pairls://%s') > 0"):format(part), true)
  self:command(("call win_gotoid(bufwinid('pairls://%s'))"):format(part))
  self:has("vim.bo.filetype", "pairls-" .. part)
  self:lua("require('pairls.panel').draw()")
  self:lists(part, text)
  self:keys(("gg0/\\V%s<CR>%s"):format(text, keys))
end

---Takes as long as a person would to read what has appeared.
function Editor:read()
  self:lua("return 1")
  vim.wait(700)
end

---Picks from Neovim's own `vim.ui.select`.
---@param label string
function Editor:pick(label)
  self:sees(": " .. label, "Type number")
  self:keys(self:screen():match("(%d+): " .. vim.pesc(label)) .. "<CR>")
end

---Clicks on a text on the screen.
---@param text string
---@param times integer?
function Editor:click(text, times)
  self:sees(text)
  for row, line in ipairs(vim.split(self:screen(), "\n")) do
    local start = line:find(text, 1, true)
    if start then
      local column = vim.api.nvim_strwidth(line:sub(1, start - 1))
      for _ = 1, times or 1 do
        self:request("nvim_input_mouse", "left", "press", "", 0, row - 1, column)
        self:request("nvim_input_mouse", "left", "release", "", 0, row - 1, column)
      end
      return
    end
  end
end

---Waits until these are the texts that a highlight group covers in a buffer, virtual lines included.
---@param buffer string An expression.
---@param group string
---@param ... string
function Editor:marked(buffer, group, ...)
  local code = [[(function(buffer, group)
    local found = {}
    for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(buffer, -1, 0, -1, { details = true })) do
      local row, column, details = mark[2], mark[3], mark[4]
      if details.hl_group == group then
        vim.list_extend(found, vim.api.nvim_buf_get_text(buffer, row, column, row, details.end_col, {}))
      end
      for _, chunk in ipairs(vim.iter(details.virt_lines or {}):flatten():totable()) do
        found[#found + 1] = vim.iter({ chunk[2] }):flatten():find(group) and chunk[1] or nil
      end
    end
    return found
  end)(%s, %q)]]
  self:has(code:format(buffer, group), { ... })
end

---Has the agent propose TWO for "two" and EIGHT for "eight".
function Editor:propose()
  self.model:call(Model.edit("notes.txt", "two", "TWO"), Model.edit("notes.txt", "eight", "EIGHT"))
  self.model:say("Both are loud now.")
  self:command("Pairls run shout")
  self:sees("✓ Done", "2 hunks to review")
end

function Editor:assert_no_errors()
  if self.channel then
    assert(not self:screen():find("Press ENTER"), "a hit-enter prompt")
    local messages = self:lua("return vim.fn.execute('messages')")
    assert(not messages:find("stack traceback") and not messages:find("E%d+:"), messages)
  end
end

---Types :q, and waits for Neovim to exit.
function Editor:quit()
  self:command("q")
  self.channel = nil
  assert(vim.fn.jobwait({ self.job }, PATIENCE_MS)[1] == 0, "Neovim did not exit cleanly")
end

function Editor:close()
  if self.other then
    self.other:close()
  end
  if self.job then
    vim.fn.jobstop(self.job)
    vim.fn.jobwait({ self.job }, PATIENCE_MS)
    vim.api.nvim_buf_delete(self.terminal, { force = true })
  end
  if self.watchdog then
    self.watchdog:close()
  end
  self.model:stop()
end

return Editor
