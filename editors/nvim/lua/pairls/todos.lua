-- The user's edits to the todo list.

local choose = require("pairls.choose")
local client = require("pairls.client")
local notify = require("pairls.notify")
local request = require("pairls.request")
local store = require("pairls.store")

local M = {}

local STATUSES = { "pending", "in_progress", "completed", "failed", "cancelled" }

---Prepares an edit. The agent may rewrite the list while the user types or picks, so the item is
---looked up again when the edit is made.
---@param item pairls.Todo?
---@return fun(change: fun(todos: pairls.Todo[], index: integer))
local function editing(item)
  local snapshot = store.current()
  return function(change)
    if not snapshot.conversation then
      return notify.show("There is no conversation yet.")
    end
    local before, index = snapshot.todos, not item and #snapshot.todos or nil
    for position, todo in ipairs(before) do
      if item and (todo == item or (not index and todo.content == item.content)) then
        index = position
      end
    end
    if not index then
      return notify.error("The agent has just changed that todo, so your edit was not made.")
    end
    local todos = vim.deepcopy(before)
    change(todos, index)
    -- At once, so that the next key acts on what this one did.
    snapshot.todos, snapshot.unechoed = todos, (snapshot.unechoed or 0) + 1
    store.on_change({})
    client.execute("todos", { conversation = snapshot.conversation, todos = todos }, function(_, ok)
      if not ok then
        store.fetch(snapshot.conversation)
      end
    end)
  end
end

---@param text string Empty to ask for it.
---@param beside pairls.Todo? Nil for the last.
---@param offset 0|1 Above or below it.
function M.add(text, beside, offset)
  local edit = editing(beside)
  request.with_text(text, "New todo", function(content)
    edit(function(todos, index)
      table.insert(todos, index + offset, { content = content, status = "pending" })
    end)
  end)
end

---@param item pairls.Todo
function M.remove(item)
  editing(item)(table.remove)
end

---@param item pairls.Todo
function M.reword(item)
  local edit = editing(item)
  vim.ui.input({ prompt = "Todo: ", default = item.content }, function(content)
    if content and vim.trim(content) ~= "" and content ~= item.content then
      edit(function(todos, index)
        todos[index].content = content
      end)
    end
  end)
end

---@param item pairls.Todo
---@param by 1|-1
function M.move(item, by)
  editing(item)(function(todos, index)
    if todos[index + by] then
      todos[index], todos[index + by] = todos[index + by], todos[index]
    end
  end)
end

---@param status string
---@return fun(todos: pairls.Todo[], index: integer)
local function marking(status)
  return function(todos, index)
    for _, todo in ipairs(todos) do
      -- Only one can be in progress.
      if status == "in_progress" and todo.status == status then
        todo.status = "pending"
      end
    end
    todos[index].status = status
  end
end

---@param item pairls.Todo
function M.tick(item)
  editing(item)(marking(item.status == "completed" and "pending" or "completed"))
end

---@param item pairls.Todo
function M.pick_status(item)
  local edit = editing(item)
  choose.action(
    "Status",
    "todo",
    vim.tbl_map(function(status)
      return {
        (status:gsub("_", " ")),
        function()
          edit(marking(status))
        end,
      }
    end, STATUSES)
  )
end

return M
