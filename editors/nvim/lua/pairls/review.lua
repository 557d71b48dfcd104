-- Turns "this hunk", "this file" and "all" into the server's review commands, and moves on.

local buffers = require("pairls.buffers")
local choose = require("pairls.choose")
local client = require("pairls.client")
local format = require("pairls.format")
local notify = require("pairls.notify")
local outbox = require("pairls.review.outbox")
local proposed = require("pairls.review.proposed")
local queue = require("pairls.review.queue")
local request = require("pairls.request")
local store = require("pairls.store")
local surface = require("pairls.review.surface")

local M = {}

---The conversations of the last decision, which an undo is about.
---@type string[]
local decided = {}

---@param command "accept"|"reject"|"redo"
---@param argument { conversation: string, hunks?: string[], reason?: string }
---@param taken? pairls.Pending[] The conflicts that the user chose to take, as they were drawn.
local function execute(command, argument, taken)
  local conflicts = vim.empty_dict()
  for _, item in ipairs(taken or {}) do
    if item.conversation == argument.conversation then
      conflicts[item.hunk.id] = item.hunk.oldText
    end
  end
  queue.choose(argument.conversation, argument.hunks)
  outbox.send(
    command,
    vim.tbl_extend("error", argument, { conflicts = command == "accept" and conflicts or nil }),
    function()
      queue.release(argument.conversation)
    end
  )
end

---@param item pairls.Pending?
local function show(item)
  surface.current().show(item)
  notify.echo(item and queue.position(item) or "That was the last hunk.")
end

---@class pairls.Decision
---@field reason? string
---@field taken? pairls.Pending[] Conflicts to accept.
---@field stays? boolean Whether the cursor stays, and does not go to the next hunk.

---@param command "accept"|"reject"|"redo"
---@param items pairls.Pending[]
---@param how pairls.Decision
local function send(command, items, how)
  local ids = {}
  decided = {}
  for _, item in ipairs(items) do
    if not ids[item.conversation] then
      ids[item.conversation] = {}
      table.insert(decided, item.conversation)
    end
    table.insert(ids[item.conversation], item.hunk.id)
  end
  -- A conflict that an accept skips is still to be decided.
  queue.hold(vim.tbl_filter(function(item)
    return command ~= "accept" or how.taken ~= nil or not item.hunk.conflict
  end, items))
  for _, conversation in ipairs(decided) do
    local argument = { conversation = conversation, hunks = ids[conversation], reason = how.reason }
    execute(command, argument, how.taken)
  end
  -- At once, so that the next key is about the next hunk.
  if not how.stays then
    show(queue.after(items[1]))
  end
end

---@param item pairls.Pending
local function is_conflict(item)
  return item.hunk.conflict
end

---@param conflicts pairls.Pending[]
---@param stays boolean?
local function resolve(conflicts, stays)
  local function sending(command)
    return function()
      send(command, conflicts, { taken = conflicts, stays = stays })
    end
  end
  choose.action("You changed these lines too:", "conflict", {
    { "Keep mine", sending("reject") },
    { "Take proposed", sending("accept") },
    { "Redo on my text", sending("redo") },
  })
end

---@param command "accept"|"reject"
---@param items pairls.Pending[]
---@param how? pairls.Decision
function M.decide(command, items, how)
  how = how or {}
  items = vim.tbl_filter(queue.is_open, items)
  if #items == 0 then
    notify.show("No hunk is pending here.")
  elseif command == "accept" and vim.iter(items):all(is_conflict) then
    -- The server would skip them all, so the choices are of more use.
    resolve({ items[1] }, how.stays)
  else
    send(command, command == "accept" and queue.without_rivals(items) or items, how)
  end
end

---@param direction 1|-1
function M.step(direction)
  local item = queue.beside(surface.current().spot(), direction)
  if not item then
    return notify.show("No hunk is pending.")
  end
  show(item)
end

---@param command "accept"|"reject"
---@param lines pairls.Lines?
---@param reason string?
function M.hunk(command, lines, reason)
  local items = surface.current().hunks(lines)
  if #items == 0 and not lines then
    -- Nothing is decided unseen, so this press only brings a hunk into view.
    return M.step(1)
  end
  local all, seen = {}, {}
  for _, item in ipairs(items) do
    if not item.hunk.generated then
      table.insert(all, item)
    elseif not seen[item.file] then
      seen[item.file] = vim.list_extend(all, queue.in_file(item.file))
    end
  end
  M.decide(command, all, { reason = reason })
end

---@param command "accept"|"reject"
---@param reason string?
function M.file(command, reason)
  M.decide(command, queue.in_file(surface.current().spot().file), { reason = reason })
end

---One conversation's hunks: that of the hunk under the cursor, else the panel's, else the latest.
---@param command "accept"|"reject"
---@param reason string?
function M.all(command, reason)
  local line = vim.fn.line(".")
  local is_in_hunks = buffers.is_file(vim.api.nvim_get_current_buf()) or not surface.is_code()
  local owner = is_in_hunks and surface.current().hunks({ line, line })[1]
    or vim.iter(store.all()):find(function(snapshot)
      return #snapshot.hunks > 0
    end)
  if not owner then
    return notify.show("No hunk is pending.")
  end
  decided = { owner.conversation }
  execute(command, { conversation = owner.conversation, reason = reason })
end

function M.resolve()
  local conflicts = vim.tbl_filter(is_conflict, surface.current().hunks())
  if #conflicts == 0 then
    return notify.show("There is no conflict here.")
  end
  resolve(conflicts)
end

---Has the model rewrite the new text of the hunk at the cursor.
---@param instruction string Empty to ask for it.
function M.refine(instruction)
  local item = surface.current().hunks()[1]
  local place = item and proposed.place_of(item)
  if not place then
    return notify.show(item and "That hunk has no lines to rewrite." or "No hunk is pending here.")
  end
  request.edit(instruction, place, "Refine hunk")
end

---@return string? conversation That of the last decision, or else the panel's.
function M.last_decided()
  return decided[#decided] or store.current().conversation
end

function M.undo()
  for index = #decided, 2, -1 do
    outbox.send("undo", { conversation = table.remove(decided, index) })
  end
  outbox.send("undo", { conversation = M.last_decided() })
end

---@param outcome { action: string, count: integer, unsaved: string[], left: table[] }
function M.on_outcome(outcome)
  if outbox.on_outcome() then
    queue.release()
  end
  -- Of anything else, the server sends a message.
  if outcome.count == 0 or #outcome.left > 0 then
    return
  elseif outcome.action ~= "accept" then
    notify.echo(format.count(outcome.count, "hunk") .. " pending again")
  elseif #outcome.unsaved > 0 then
    notify.echo("Unsaved: " .. table.concat(outcome.unsaved, ", "))
  end
end

---@param number integer
---@param swap boolean Whether it becomes the proposal, rather than being shown.
function M.attempt(number, swap)
  local conversation = store.current().conversation
  client.execute("attempt", { conversation = conversation, number = number, swap = swap })
end

---A conversation is gone, and its decisions with it.
---@param conversation string? Nil for all.
function M.forget(conversation)
  if not conversation then
    outbox.clear()
  end
  queue.release(conversation)
  decided = vim.tbl_filter(function(other)
    return conversation ~= nil and other ~= conversation
  end, decided)
end

return M
