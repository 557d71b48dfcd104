-- The prompt box, and its bar with the mode, the model and Stop.

local buffers = require("pairls.buffers")
local format = require("pairls.format")
local request = require("pairls.request")
local store = require("pairls.store")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.prompt")

---The lines that the panel was opened on, for the next prompt.
---@type pairls.Place?
M.selection = nil

---@param buffer integer
---@return string
local function draft(buffer)
  return vim.trim(table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n"))
end

function M.send()
  local buffer = vim.api.nvim_get_current_buf()
  local text = draft(buffer)
  if text == "" then
    return
  end
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, {})
  local function restore_if_refused(_, ok)
    if not ok and vim.api.nvim_buf_is_loaded(buffer) and draft(buffer) == "" then
      vim.api.nvim_buf_set_lines(buffer, 0, -1, true, format.lines(text))
    end
  end
  if store.is_busy(store.current()) then
    request.steer(text, restore_if_refused)
  else
    request.run(text, nil, M.selection or buffers.place(), restore_if_refused)
    M.selection = nil
  end
end

---Adds to what is typed there.
---@param buffer integer
---@param text string
function M.put(buffer, text)
  vim.api.nvim_buf_set_lines(buffer, 0, draft(buffer) == "" and -1 or 0, true, format.lines(text))
end

---@param button integer As numbered in the bar.
function M.click(button)
  vim.schedule(({ request.pick_mode, request.pick_model, request.stop })[button])
end

---@param text string
local function literal(text)
  return (format.one_line(text):gsub("%%", "%%%%"))
end

---@param snapshot pairls.Snapshot
---@return string
local function bar(snapshot)
  local button = "%%%d@v:lua.require'pairls.panel.prompt'.click@%s%%X"
  local model = request.model or snapshot.models[1] or snapshot.model or "default model"
  local parts = {
    "%#PairlsMode# " .. button:format(1, literal(request.mode .. " " .. request.options) .. " ▾"),
    "%#PairlsDim#  %<" .. button:format(2, literal(model) .. " ▾"),
    "%=",
  }
  local selection = M.selection
  if store.is_busy(snapshot) then
    table.insert(parts, button:format(3, " %#PairlsError#■ Stop %#PairlsDim#^C "))
  elseif selection and selection.range then
    local name = literal(vim.fs.basename(vim.uri_to_fname(selection.uri)))
    table.insert(
      parts,
      (" %s:%d-%d "):format(name, selection.range.start.line + 1, selection.range["end"].line)
    )
  end
  return table.concat(parts)
end

---@param snapshot pairls.Snapshot
---@return pairls.Chunk[]
local function placeholder(snapshot)
  if snapshot.question then
    return {
      { "Answer with ", "PairlsDim" },
      { "ga", "PairlsKey" },
      { " or ", "PairlsDim" },
      { ":Pairls answer", "PairlsKey" },
    }
  end
  local hint = store.is_busy(snapshot) and "Steer the run"
    or (snapshot.startedAt or snapshot.transcript[1]) and "Follow up"
    or "What shall we do?"
  return { { hint, "PairlsDim" }, { "  Enter sends", "PairlsTrack" } }
end

---@param window integer
---@param snapshot pairls.Snapshot
function M.draw(window, snapshot)
  local buffer = vim.api.nvim_win_get_buf(window)
  if vim.wo[window].winbar ~= bar(snapshot) then
    vim.wo[window][0].winbar = bar(snapshot)
  end
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  if vim.deep_equal(vim.api.nvim_buf_get_lines(buffer, 0, 2, false), { "" }) then
    vim.api.nvim_buf_set_extmark(buffer, namespace, 0, 0, {
      virt_text = placeholder(snapshot),
      virt_text_pos = "overlay",
    })
  end
end

return M
