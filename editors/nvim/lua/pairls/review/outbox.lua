-- Sends decisions one at a time. An accept saves only the files that were clean, and one that came
-- before the last one's save would find its file changed.

local client = require("pairls.client")

local M = {}

---An accept may wait for the user, and must not hold up other decisions for that long.
local PATIENCE_MS = 3000

local timer = assert(vim.uv.new_timer())
---@type { command: string, argument: table, refused?: fun() }[]
local waiting = {}
---The decision whose outcome is yet to come.
---@type table?
local sent

local function send_next()
  timer:stop()
  sent = nil
  while not sent and waiting[1] do
    local own = table.remove(waiting, 1)
    local function move_on()
      if sent == own then
        send_next()
      end
    end
    if own.command == "accept" or own.command == "undo" then
      sent = own
      timer:start(PATIENCE_MS, 0, vim.schedule_wrap(move_on))
    end
    client.execute(own.command, own.argument, function(_, ok)
      if not ok then
        if own.refused then
          own.refused()
        end
        move_on()
      end
    end)
  end
end

---@param command "accept"|"reject"|"redo"|"undo"
---@param argument table
---@param refused? fun()
function M.send(command, argument, refused)
  table.insert(waiting, { command = command, argument = argument, refused = refused })
  if not sent then
    send_next()
  end
end

---@return boolean is_idle Whether no other decision is on its way.
function M.on_outcome()
  local is_idle = #waiting == 0
  send_next()
  return is_idle
end

---The server is gone, and the user has yet to see the next one's hunks.
function M.clear()
  waiting = {}
  send_next()
end

return M
