-- Connects the server to the screen: events go into the store, and its changes are drawn in batches.

local chat = require("pairls.panel.chat")
local client = require("pairls.client")
local config = require("pairls.config")
local diff = require("pairls.diff")
local format = require("pairls.format")
local highlights = require("pairls.highlights")
local keys = require("pairls.panel.keys")
local label = require("pairls.review.label")
local marks = require("pairls.marks")
local memory = require("pairls.memory")
local navigate = require("pairls.navigate")
local notify = require("pairls.notify")
local overview = require("pairls.overview")
local panel = require("pairls.panel")
local question = require("pairls.question")
local queue = require("pairls.review.queue")
local request = require("pairls.request")
local review = require("pairls.review")
local store = require("pairls.store")
local surface = require("pairls.review.surface")
local windows = require("pairls.panel.windows")

local M = {}

local BATCH_MS, CLOCK_MS, SETTLE_MS = 30, 250, 500

local timer = assert(vim.uv.new_timer())
local is_queued, hunks_changed, wants_panel = false, false, false
local status = ""

---@return string
function M.statusline()
  local snapshot, parts, hunks = store.current(), {}, 0
  if question.asking() then
    table.insert(parts, "waiting for you")
  elseif store.silence(snapshot) then
    table.insert(parts, format.one_line(store.silence(snapshot)))
  elseif snapshot.state == "running" then
    local todos = snapshot.todos
    table.insert(
      parts,
      #todos > 0 and ("working %d/%d"):format(format.finished(todos), #todos) or "working"
    )
  elseif snapshot.state == "failed" or snapshot.state == "stopped" then
    table.insert(parts, snapshot.state)
  end
  for _, each in ipairs(store.all()) do
    hunks = hunks + queue.count(each.hunks)
  end
  if hunks > 0 then
    table.insert(parts, format.count(hunks, "hunk"))
  end
  if snapshot.parked then
    table.insert(parts, ("%d parked"):format(snapshot.parked.hunks))
  end
  return #parts > 0 and "pairls: " .. table.concat(parts, " · ") or ""
end

local draw

---@param delay integer
local function draw_in(delay)
  timer:start(delay, 0, vim.schedule_wrap(draw))
end

function draw()
  -- A redraw would wipe a prompt, and no window can open beside the command-line window.
  if vim.fn.mode():match("^[cr]") or vim.fn.getcmdwintype() ~= "" then
    return draw_in(CLOCK_MS)
  end
  is_queued = false
  if wants_panel then
    wants_panel = false
    panel.show()
  else
    panel.draw()
  end
  if hunks_changed then
    hunks_changed = false
    marks.draw()
    queue.renumber()
    navigate.refresh_quickfix()
    diff.refresh()
    overview.refresh()
  end
  label.draw()
  memory.save_soon()
  if status ~= M.statusline() then
    status = M.statusline()
    vim.api.nvim_exec_autocmds("User", { pattern = "PairlsStatus", modeline = false })
    vim.cmd.redrawstatus({ bang = true })
  end
  if store.is_busy(store.current()) and not is_queued then
    draw_in(CLOCK_MS)
  end
end

---@param change pairls.Change
local function on_change(change)
  hunks_changed = hunks_changed or change.hunks == true
  if change.entry then
    chat.invalidate(change.snapshot, change.entry)
  end
  if not is_queued then
    is_queued = true
    draw_in(BATCH_MS)
  end
end

---@param conversation string
---@return string
local function name_of(conversation)
  local title = (store.get(conversation) or {}).title or ""
  return title ~= "" and ("“%s”"):format(format.clip(title, 40)) or "The run"
end

---A run's first events may come before the answer that turns the panel to it.
---@param conversation string
---@return boolean
local function is_in_panel(conversation)
  return conversation == store.shown() or (request.is_starting() and not store.get(conversation))
end

---@param event pairls.Event
local function on_run_end(event)
  local is_shown, name = is_in_panel(event.conversation), name_of(event.conversation)
  local reason = event.reason and ": " .. event.reason or "."
  if is_shown and (wants_panel or panel.is_visible()) then
    return
  elseif is_shown and event.failure == "no-model" then
    -- It has the way to log in.
    wants_panel = true
  elseif event.state == "failed" then
    notify.error(("%s failed%s"):format(name, reason))
  elseif event.state == "stopped" then
    notify.show(("%s stopped%s"):format(name, reason), vim.log.levels.WARN)
  elseif event.state == "done" then
    local hunks = queue.count((store.get(event.conversation) or {}).hunks or {})
    local rest = hunks > 0 and (": %s to review"):format(format.count(hunks, "hunk")) or ""
    notify.show(("%s is done%s."):format(name, rest))
  end
end

---What an event does beyond the store.
---@type table<string, fun(event: pairls.Event)>
local REACTIONS = {
  ["run-start"] = function(event)
    notify.dismiss_error()
    -- A diff needs the whole width.
    wants_panel = config.get().open_on_run == true and surface.is_code()
    -- The panel turns to a run of ours once its draft can go along.
    if not request.is_starting() then
      store.show(event.conversation)
    end
  end,
  ["run-end"] = on_run_end,
  closed = function(event)
    review.forget(event.conversation)
  end,
  proposal = queue.release_gone,
  outcome = function(event)
    review.on_outcome(event.outcome)
  end,
  question = function(event)
    if not event.question then
      return
    elseif panel.is_visible() and not is_in_panel(event.conversation) then
      local text = "%s has a question. See it with :Pairls answer"
      notify.show(text:format(name_of(event.conversation)), vim.log.levels.WARN)
    else
      wants_panel = true
      if not is_in_panel(event.conversation) then
        store.show(event.conversation)
      end
    end
  end,
}

---@param event pairls.Event
local function on_event(event)
  store.receive(event)
  if REACTIONS[event.type] then
    REACTIONS[event.type](event)
  end
  vim.api.nvim_exec_autocmds("User", { pattern = "PairlsEvent", modeline = false, data = event })
end

function M.connect()
  store.on_change, windows.on_buffer = on_change, keys.bind
  client.listener = {
    starting = memory.restore,
    ready = store.reload,
    run = request.start,
    event = on_event,
    gone = function()
      review.forget()
      request.forget()
      store.clear()
    end,
    edit_selection = function(place)
      request.edit("", place)
    end,
  }

  highlights.define()
  local group = vim.api.nvim_create_augroup("pairls.view", {})
  vim.api.nvim_create_autocmd(
    { "ColorScheme", "VimEnter" },
    { group = group, callback = highlights.define }
  )
  vim.api.nvim_create_autocmd(
    "OptionSet",
    { group = group, pattern = "background", callback = highlights.define }
  )
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufWinEnter", "WinResized" }, {
    group = group,
    callback = function()
      on_change({ hunks = true })
    end,
  })

  vim.api.nvim_create_autocmd({ "CursorMoved", "WinScrolled", "WinEnter" }, {
    group = group,
    callback = function()
      label.draw()
    end,
  })
  vim.api.nvim_create_autocmd("VimLeavePre", { group = group, callback = memory.save })

  -- A formatter that rewrites lines displaces their marks. If the hunks stay put, no event follows.
  local settle = assert(vim.uv.new_timer())
  vim.api.nvim_create_autocmd({ "TextChanged", "InsertLeave" }, {
    group = group,
    callback = function(event)
      if marks.has_any(event.buf) then
        settle:start(SETTLE_MS, 0, function()
          on_change({ hunks = true })
        end)
      end
    end,
  })
end

return M
