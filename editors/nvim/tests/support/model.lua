-- A scripted Chat Completions server. A request waits until the test has given it a reply.

---@class test.Model
---@field url string
---@field requests string[] Their bodies.
---@field busy_for? integer Refuses the next request, and asks for a wait of this many seconds.
---@field rejects_key? boolean Answers every request with a 401.
---@field private server uv.uv_tcp_t
---@field package open uv.uv_tcp_t[] Requests with no complete reply.
---@field private script (string|false)[] What is yet to be sent. False ends a reply.
---@field private calls integer
local Model = {}
Model.__index = Model

---@return test.Model
function Model.start()
  local server = assert(vim.uv.new_tcp())
  assert(server:bind("127.0.0.1", 0))
  local url = ("http://127.0.0.1:%d/v1"):format(assert(server:getsockname()).port)
  local self = setmetatable(
    { url = url, requests = {}, server = server, open = {}, script = {}, calls = 0 },
    Model
  )
  server:listen(16, function()
    local socket, received = assert(vim.uv.new_tcp()), ""
    server:accept(socket)
    socket:read_start(function(_, data)
      if not data then
        self.open = vim.tbl_filter(function(other)
          return other ~= socket
        end, self.open)
        return socket:close()
      end
      received = received .. data
      local head, body = received:match("^(.-)\r\n\r\n(.*)$")
      if head and head:match("^GET ") then
        -- Only the check of a key needs the list of models.
        local lists = head:match("^GET /v1/models") and head:lower():match("\nauthorization:")
        socket:write(
          lists and 'HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{"data":[{"id":"m"}]}'
            or "HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n"
        )
        socket:shutdown()
      elseif head and #body >= tonumber(head:lower():match("content%-length: (%d+)") or 0) then
        table.insert(self.requests, body)
        if self.rejects_key then
          socket:write("HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n")
          return socket:shutdown()
        elseif self.busy_for then
          local refusal = "HTTP/1.1 429 Busy\r\nRetry-After: %d\r\nConnection: close\r\n\r\n"
          socket:write(refusal:format(self.busy_for))
          self.busy_for = nil
          return socket:shutdown()
        end
        table.insert(self.open, socket)
        socket:write(
          "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
        )
        self:play()
      end
    end)
  end)
  return self
end

---@package
function Model:play()
  while self.open[1] and #self.script > 0 do
    local data = table.remove(self.script, 1)
    if data then
      self.open[1]:write("data: " .. data .. "\n\n")
    else
      table.remove(self.open, 1):shutdown()
    end
  end
end

---Streams part of a reply.
---@param delta table
function Model:delta(delta)
  table.insert(self.script, vim.json.encode({ choices = { { delta = delta } } }))
  self:play()
end

---@param reason string
function Model:finish(reason)
  local usage = { prompt_tokens = 100, completion_tokens = 10 }
  local last = { choices = { { delta = vim.empty_dict(), finish_reason = reason } }, usage = usage }
  vim.list_extend(self.script, { vim.json.encode(last), "[DONE]", false })
  self:play()
end

---@param text string
function Model:say(text)
  self:delta({ content = text })
  self:finish("stop")
end

---@param ... { [1]: string, [2]: table } A tool's name and arguments.
function Model:call(...)
  for index, call in ipairs({ ... }) do
    self.calls = self.calls + 1
    local called = { name = call[1], arguments = vim.json.encode(call[2]) }
    self:delta({
      tool_calls = { { index = index - 1, id = "call" .. self.calls, ["function"] = called } },
    })
  end
  self:finish("tool_calls")
end

---@param path string
---@param old string
---@param new string
function Model.edit(path, old, new)
  return { "edit_file", { file_path = path, old_string = old, new_string = new } }
end

---@param ... { [1]: string, [2]: string } A todo's text and status.
function Model.todos(...)
  local todos = vim.tbl_map(function(todo)
    return { content = todo[1], status = todo[2] }
  end, { ... })
  return { "write_todos", { todos = todos } }
end

---@return integer count The requests with no complete reply.
function Model:waiting()
  return #self.open
end

---Turns to the next open request, so that replies interleave.
function Model:rotate()
  table.insert(self.open, (table.remove(self.open, 1)))
end

---Drops the oldest open request in mid-reply.
function Model:hang_up()
  table.insert(self.script, false)
  self:play()
end

function Model:stop()
  if not self.server:is_closing() then
    self.server:close()
  end
end

return Model
