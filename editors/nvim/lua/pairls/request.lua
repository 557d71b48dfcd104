-- What the user says to the agent: prompts, and the mode and model for the next run.

local client = require("pairls.client")
local drafts = require("pairls.drafts")
local format = require("pairls.format")
local images = require("pairls.images")
local notify = require("pairls.notify")
local proposed = require("pairls.review.proposed")
local store = require("pairls.store")

local M = {}

---Runs that were asked for, whose conversations are not known yet.
local starting = 0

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

---Takes the attached images for a message.
---@param argument table
---@param done? fun(result: any, ok: boolean)
---@return fun(result: any, ok: boolean) done Which gives them back if the message is refused.
local function with_images(argument, done)
  local data, give_back = images.take()
  argument.images = data
  return function(result, ok)
    if not ok then
      give_back()
    end
    if done then
      done(result, ok)
    end
  end
end

---Starts a run with the chosen model, and turns the panel to its conversation.
---@param argument table Of `pairls.run`.
---@param done? fun(result: any, ok: boolean)
function M.start(argument, done)
  local draft = drafts.current()
  argument.model = argument.model or draft.model
  starting = starting + 1
  client.execute("run", argument, function(result, ok)
    starting = math.max(starting - 1, 0)
    if ok then
      drafts.pass_on(draft, result.conversation)
      store.show(result.conversation)
    end
    if done then
      done(result, ok)
    end
  end)
end

---@return boolean
function M.is_starting()
  return starting > 0
end

---The server is gone, and will not answer.
function M.forget()
  starting = 0
end

---Continues the panel's conversation, or starts another if that one is busy.
---@param prompt string
---@param mode string?
---@param place pairls.Place
---@param done? fun(result: any, ok: boolean)
function M.run(prompt, mode, place, done)
  local current, draft, own_mode = store.current(), drafts.current(), drafts.mode()
  local has_options = (mode or own_mode) == own_mode and draft.options ~= ""
  local argument = {
    prompt = prompt,
    mode = mode or own_mode,
    options = has_options and parse_options(draft.options) or nil,
    uri = place.uri,
    range = place.range,
    inProposal = place.conversation ~= nil or nil,
    conversation = place.conversation,
  }
  if mode == "edit" and place.range and not place.conversation then
    -- Edits of one file are reviewed together, and one on a pending hunk refines it.
    argument.join = true
  elseif not place.conversation and not store.is_busy(current) then
    argument.conversation = current.conversation
  end
  M.start(argument, with_images(argument, done))
end

---@param text string
---@param done? fun(result: any, ok: boolean)
function M.steer(text, done)
  local argument = { text = text, conversation = store.current().conversation }
  client.execute("steer", argument, with_images(argument, done))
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
---@param label string? For the input box.
function M.edit(instruction, place, label)
  if not place.uri then
    return notify.error("Open a file to edit first.")
  end
  label = label or place.range and "Edit selection" or "Edit file"
  M.with_text(instruction, label, function(text)
    M.run(text, "edit", proposed.with_unselectable(place))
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
    local draft = drafts.current()
    draft[field] = value
    -- Each mode has its own.
    draft.options = field == "mode" and "" or draft.options
    store.on_change({})
  end
end

---Whether the prompt's messages name the file that the user is in.
function M.toggle_file()
  local draft = drafts.current()
  if draft.selection then
    draft.selection = nil
  else
    draft.without_file = not draft.without_file or nil
  end
  store.on_change({})
end

---@param text string? Nil to ask for it.
function M.set_options(text)
  if not text then
    local prompt = ("Options of %s (such as n=6): "):format(drafts.mode())
    return vim.ui.input({ prompt = prompt, default = drafts.current().options }, function(typed)
      if typed then
        M.set_options(typed)
      end
    end)
  elseif not parse_options(text) then
    return notify.error("Write each option as name=value, such as n=6.")
  end
  drafts.current().options = vim.trim(text)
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
