-- Answering the open question.

local client = require("pairls.client")
local format = require("pairls.format")
local notify = require("pairls.notify")
local page = require("pairls.page")
local store = require("pairls.store")

local M = {}

---@class pairls.Answer
---@field label string
---@field choice string
---@field text? string

---What was written for an answer that was refused, by question and choice. `:wq` does not wait.
---@type table<string, string>
local refused = {}

---How long a question takes no key, if the key may be meant for something else.
local GUARD_MS = 500
---A question that comes this soon after another may get the second press of its key.
local FOLLOWS_MS = 1500

---The question that the panel drew last.
---@type { id: string, since: integer, closed?: integer, follows: boolean }?
local drawn

---@param question pairls.Question? What the panel now shows.
---@return boolean is_new
function M.note_drawn(question)
  local now = format.now()
  if drawn and drawn.id ~= (question and question.id) then
    drawn.closed = drawn.closed or now
  end
  if not question or (drawn and drawn.id == question.id and not drawn.closed) then
    return false
  end
  local follows = drawn ~= nil and now - drawn.closed < FOLLOWS_MS
  drawn = { id = question.id, since = now, follows = follows }
  return true
end

---Whether a key that is pressed now can be meant for this question.
---@param question pairls.Question
---@param may_be_text? boolean Whether the key could as well begin a message.
---@return boolean
function M.takes_keys(question, may_be_text)
  if not drawn or drawn.id ~= question.id then
    return false
  end
  return not (drawn.follows or may_be_text) or format.now() - drawn.since >= GUARD_MS
end

---The conversation that has a question: the panel's, else the latest.
---@return pairls.Snapshot?
function M.asking()
  return vim.iter(store.all()):find(function(snapshot)
    return snapshot.question ~= nil
  end)
end

---@param question pairls.Question
---@return pairls.Answer[] answers Its options, then its choices.
function M.answers(question)
  local answers = vim.tbl_map(function(option)
    return { label = format.one_line(option), choice = "continue", text = option }
  end, question.options)
  for _, choice in ipairs(question.choices) do
    local label = format.one_line(question.labels[choice] or choice)
    table.insert(
      answers,
      { label = label .. (question.drafts[choice] and "…" or ""), choice = choice }
    )
  end
  return answers
end

---@param snapshot pairls.Snapshot
---@param question pairls.Question
---@param choice string
---@param text string?
---@param done? fun(result: any, ok: boolean)
function M.give(snapshot, question, choice, text, done)
  local argument =
    { conversation = snapshot.conversation, question = question.id, choice = choice, text = text }
  if text or not question.drafts[choice] then
    return client.execute("answer", argument, done)
  end
  local key = question.id .. choice
  local title = ("%s: %s"):format(question.labels[choice] or choice, question.title)
  page.edit(title, refused[key] or question.drafts[choice], function(written, close)
    argument.text = written
    client.execute("answer", argument, function(_, ok)
      refused[key] = not ok and vim.trim(written) ~= "" and written or nil
      if ok then
        close()
      end
    end)
  end)
end

---Gives the answer that has this number in the panel.
---@param number integer
---@return boolean given
function M.press(number)
  local snapshot = store.current()
  local question = snapshot.question
  local answer = question and M.takes_keys(question) and M.answers(question)[number]
  if not question or not answer then
    return false
  end
  if answer.text or not question.drafts[answer.choice] then
    -- The question stays on the screen until the server has the answer.
    drawn = { id = question.id, since = format.now(), follows = true }
  end
  M.give(snapshot, question, answer.choice, answer.text)
  return true
end

---@param choice string? Nil to pick from a list.
---@param text string?
function M.answer(choice, text)
  local snapshot = M.asking()
  local question = snapshot and snapshot.question
  if not snapshot or not question then
    return notify.show("There is no question.")
  elseif choice then
    return M.give(snapshot, question, choice, text)
  end
  vim.ui.select(M.answers(question), {
    prompt = format.one_line(question.title),
    kind = "pairls.question",
    format_item = function(answer)
      return answer.label
    end,
  }, function(answer)
    if answer then
      M.give(snapshot, question, answer.choice, answer.text)
    end
  end)
end

---Whether it is Markdown. A command must be shown just as it would run.
---@param question pairls.Question
---@return boolean
function M.is_prose(question)
  return question.kind == "review" or question.kind == "ask"
end

---@param question pairls.Question
function M.read(question)
  local is_whole = question.kind == "review" and question.detail ~= ""
  local text = is_whole and question.detail or vim.trim(question.title .. "\n\n" .. question.detail)
  page.read(question.title, text, M.is_prose(question) and "markdown" or "text")
end

return M
