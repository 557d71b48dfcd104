-- The prompt box, which holds the draft of the panel's conversation.

local bar = require("pairls.panel.bar")
local buffers = require("pairls.buffers")
local drafts = require("pairls.drafts")
local format = require("pairls.format")
local question = require("pairls.question")
local request = require("pairls.request")
local slash = require("pairls.panel.slash")
local store = require("pairls.store")

local M = {}

local namespace = vim.api.nvim_create_namespace("pairls.prompt")
---A digit answers a question unless more is typed within this time.
local DIGIT_MS = 400

local digit_timer = assert(vim.uv.new_timer())
---Whose text the box has.
---@type { buffer: integer, draft: pairls.Draft }?
local loaded

---@param buffer integer
---@return string
local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

---Keeps what is typed with its conversation, and brings in the draft of the one that is shown.
---@param buffer integer
local function sync(buffer)
  local draft = drafts.current()
  if loaded and loaded.buffer == buffer then
    loaded.draft.text = text_of(buffer)
    if loaded.draft == draft then
      return
    end
  end
  loaded = { buffer = buffer, draft = draft }
  -- An undo must not bring back another conversation's text.
  vim.bo[buffer].undolevels = -1
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(draft.text, "\n"))
  vim.bo[buffer].undolevels = vim.go.undolevels
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), vim.v.maxcol })
  end
end

---@param buffer integer
local function clear(buffer)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, {})
  sync(buffer)
end

---@param text string
---@return pairls.Answer? answer The one that the text is the number of.
local function numbered(text)
  local asked = store.current().question
  -- To the model's question with no ready answers, "2" may well be the answer itself.
  if asked and text:match("^[1-9]$") and (asked.kind ~= "ask" or #asked.options > 0) then
    return question.answers(asked)[tonumber(text)]
  end
end

---Called as a character is about to be typed.
---@param buffer integer
---@param character string
function M.on_character(buffer, character)
  digit_timer:stop()
  local asked = store.current().question
  if
    not (
      asked
      and numbered(character)
      and text_of(buffer) == ""
      and question.takes_keys(asked, true)
    )
  then
    return
  end
  digit_timer:start(
    DIGIT_MS,
    0,
    vim.schedule_wrap(function()
      local is_alone = vim.api.nvim_buf_is_loaded(buffer) and text_of(buffer) == character
      if is_alone and store.current().question == asked then
        clear(buffer)
        question.press(assert(tonumber(character)))
      end
    end)
  )
end

---@return boolean
function M.is_empty()
  return text_of(vim.api.nvim_get_current_buf()) == ""
end

function M.send()
  local buffer = vim.api.nvim_get_current_buf()
  sync(buffer)
  local snapshot, draft = store.current(), drafts.current()
  local text, asked = vim.trim(draft.text), snapshot.question
  local is_answer = asked and (asked.typed or numbered(text))
  if text == "" or (asked and is_answer and not question.takes_keys(asked)) then
    return
  end
  clear(buffer)
  local function restore_if_refused(_, ok)
    if ok or not loaded then
      return
    elseif loaded.draft ~= draft then
      draft.text = draft.text == "" and text or draft.text
    elseif vim.api.nvim_buf_is_loaded(buffer) then
      M.put(buffer, text)
    end
  end
  slash.run(text, function()
    if numbered(text) then
      question.press(assert(tonumber(text)))
    elseif asked and asked.typed then
      question.give(snapshot, asked, asked.typed, text, restore_if_refused)
    elseif store.is_busy(snapshot) then
      request.steer(text, restore_if_refused)
    else
      local place = draft.selection or not draft.without_file and buffers.place() or {}
      draft.selection = nil
      request.run(text, nil, place, restore_if_refused)
    end
  end)
end

---Adds to what is typed there.
---@param buffer integer
---@param text string
function M.put(buffer, text)
  local is_blank = vim.trim(text_of(buffer)) == ""
  vim.api.nvim_buf_set_lines(buffer, 0, is_blank and -1 or 0, true, format.lines(text))
end

---@param snapshot pairls.Snapshot
---@return pairls.Chunk[]
local function placeholder(snapshot)
  local asked = snapshot.question
  if asked then
    local words = asked.kind == "ask" and "type your answer"
      or asked.typed == "stop" and "say why not"
      or asked.typed == "feedback" and "type feedback"
      or asked.typed and "type an answer"
      or "steer the run"
    if not numbered("1") then
      return { { "Type your answer", "PairlsDim" } }
    end
    local keys = ("1-%d"):format(math.min(#question.answers(asked), 9))
    return { { "Press ", "PairlsDim" }, { keys, "PairlsKey" }, { ", or " .. words, "PairlsDim" } }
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
  sync(buffer)
  bar.draw(window, snapshot)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local text = drafts.current().text
  local answer = numbered(text)
  if text == "" or answer then
    vim.api.nvim_buf_set_extmark(buffer, namespace, 0, 0, {
      virt_text = answer and { { "↵ " .. answer.label, "PairlsDim" } } or placeholder(snapshot),
      virt_text_pos = answer and "eol" or "overlay",
    })
  end
end

return M
