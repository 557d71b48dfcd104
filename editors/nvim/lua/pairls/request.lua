-- What the user says to the agent: prompts, and the mode and model for the next run.

local client = require("pairls.client")
local format = require("pairls.format")
local images = require("pairls.images")
local notify = require("pairls.notify")
local store = require("pairls.store")

local M = {}

M.mode = "agent"
---Nil leaves the choice to the server's settings.
---@type string?
M.model = nil
---The mode's options, as they were typed.
M.options = ""

---@param text string Such as `n=6 judge=true`.
---@return table<string, any>? options Nil if it has another form.
local function parse_options(text)
  local options = {}
  for word in text:gmatch("%S+") do
    local key, value = word:match("^([^=]+)=(.*)$")
    if not key then
      return nil
    end
    local is_json, decoded = pcall(vim.json.decode, value)
    options[key] = value
    if is_json then
      options[key] = decoded
    end
  end
  return options
end

---Sends a message with the attached images.
---@param command "run"|"steer"
---@param argument table
---@param done? fun(result: any, ok: boolean)
local function send(command, argument, done)
  local data, give_back = images.take()
  argument.images = data
  client.execute(command, argument, function(result, ok)
    if not ok then
      give_back()
    end
    if done then
      done(result, ok)
    end
  end)
end

---Continues the panel's conversation, or starts another if that one is busy.
---@param prompt string
---@param mode string?
---@param place pairls.Place
---@param done? fun(result: any, ok: boolean)
function M.run(prompt, mode, place, done)
  local current = store.current()
  send("run", {
    prompt = prompt,
    mode = mode or M.mode,
    model = M.model,
    options = (mode or M.mode) == M.mode and M.options ~= "" and parse_options(M.options) or nil,
    uri = place.uri,
    range = place.range,
    conversation = not store.is_busy(current) and current.conversation or nil,
  }, done)
end

---@param text string
---@param done? fun(result: any, ok: boolean)
function M.steer(text, done)
  send("steer", { text = text, conversation = store.current().conversation }, done)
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

---@param field "mode"|"model"
---@param value string?
local function set(field, value)
  if value then
    M[field] = value
    -- Each mode has its own.
    M.options = field == "mode" and "" or M.options
    store.on_change({})
  end
end

---@param text string? Nil to ask for it.
function M.set_options(text)
  if not text then
    local prompt = ("Options of %s (such as n=6): "):format(M.mode)
    return vim.ui.input({ prompt = prompt, default = M.options }, function(typed)
      if typed then
        M.set_options(typed)
      end
    end)
  elseif not parse_options(text) then
    return notify.error("Write each option as name=value, such as n=6.")
  end
  M.options = vim.trim(text)
  store.on_change({})
end

---@param name string? Nil to pick from a list.
---@param options string?
function M.pick_mode(name, options)
  if name then
    set("mode", name)
    return M.set_options(options or "")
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
      local prompt = format.clip(snapshot.title, 50)
      return ("%s (%s, %s)"):format(prompt, snapshot.state, format.count(#snapshot.hunks, "hunk"))
    end,
  }, function(snapshot)
    if snapshot then
      store.show(snapshot.conversation)
    end
  end)
end

return M
