-- What the user says to the agent: prompts, answers, and the mode and model for the next run.

local client = require("pairls.client")
local format = require("pairls.format")
local notify = require("pairls.notify")
local store = require("pairls.store")

local M = {}

M.mode = "agent"
---Nil leaves the choice to the server's settings.
---@type string?
M.model = nil

---Continues the panel's conversation, or starts another if that one is busy.
---@param prompt string
---@param mode string?
---@param place pairls.Place
---@param done? fun(result: any, ok: boolean)
function M.run(prompt, mode, place, done)
  local current = store.current()
  client.execute("run", {
    prompt = prompt,
    mode = mode or M.mode,
    model = M.model,
    uri = place.uri,
    range = place.range,
    conversation = not store.is_busy(current) and current.conversation or nil,
  }, done)
end

---@param text string
---@param done? fun(result: any, ok: boolean)
function M.steer(text, done)
  client.execute("steer", { text = text, conversation = store.current().conversation }, done)
end

---@param text string Empty to ask for it.
---@param label string
---@param use fun(text: string)
function M.with_text(text, label, use)
  if text ~= "" then
    return use(text)
  end
  vim.ui.input({ prompt = label .. ": " }, function(typed)
    if typed and vim.trim(typed) ~= "" then
      use(typed)
    end
  end)
end

---@param instruction string Empty to ask for it.
---@param place pairls.Place
function M.edit(instruction, place)
  if not place.uri then
    return notify.error("Open a file to edit first.")
  end
  M.with_text(instruction, place.range and "Edit selection" or "Edit file", function(text)
    M.run(text, "edit", place)
  end)
end

function M.stop()
  local busy = vim.iter(store.all()):find(store.is_busy)
  if not busy then
    return notify.show("Nothing is running.")
  end
  client.execute("cancel", { conversation = busy.conversation })
end

---@return pairls.Snapshot?
function M.asking()
  return vim.iter(store.all()):find(function(snapshot)
    return snapshot.question ~= nil
  end)
end

---@param choice string? Nil to pick from a list.
---@param text string?
function M.answer(choice, text)
  local snapshot = M.asking()
  local question = snapshot and snapshot.question
  if not snapshot or not question then
    return notify.show("There is no question.")
  end
  local function send(chosen)
    if chosen then
      client.execute("answer", {
        conversation = snapshot.conversation,
        question = question.id,
        choice = chosen,
        text = text,
      })
    end
  end
  if choice then
    return send(choice)
  end
  vim.ui.select(question.choices, {
    prompt = format.one_line(question.title),
    kind = "pairls.question",
    format_item = function(item)
      return question.labels[item] or item
    end,
  }, send)
end

---@param field "mode"|"model"
---@param value string?
local function set(field, value)
  if value then
    M[field] = value
    store.on_change({})
  end
end

---@param name string? Nil to pick from a list.
function M.pick_mode(name)
  if name then
    return set("mode", name)
  end
  client.execute("status", {}, function(status)
    if status then
      vim.ui.select(status.modes, {
        prompt = "Mode",
        kind = "pairls.mode",
        format_item = function(mode)
          return ("%s: %s"):format(mode.name, mode.description)
        end,
      }, function(mode)
        set("mode", mode and mode.name)
      end)
    end
  end)
end

---@param name string? Nil to pick from a list.
function M.pick_model(name)
  if name then
    return set("model", name)
  end
  client.execute("status", {}, function(status)
    if status then
      local other = "Another…"
      vim.ui.select(
        vim.list_extend(status.models, { other }),
        { prompt = "Model", kind = "pairls.model" },
        function(model)
          if model == other then
            M.with_text("", "Model (provider/name)", M.pick_model)
          else
            set("model", model)
          end
        end
      )
    end
  end)
end

function M.pick_conversation()
  if #store.all() == 0 then
    return notify.show("There is no conversation yet.")
  end
  vim.ui.select(store.all(), {
    prompt = "Conversation",
    kind = "pairls.conversation",
    format_item = function(snapshot)
      local prompt = format.clip(vim.tbl_get(snapshot.transcript, 1, "text"), 50)
      return ("%s (%s, %s)"):format(prompt, snapshot.state, format.count(#snapshot.hunks, "hunk"))
    end,
  }, function(snapshot)
    if snapshot then
      store.show(snapshot.conversation)
    end
  end)
end

return M
