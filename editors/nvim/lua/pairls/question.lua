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
function M.give(snapshot, question, choice, text)
  local argument =
    { conversation = snapshot.conversation, question = question.id, choice = choice, text = text }
  if text or not question.drafts[choice] then
    return client.execute("answer", argument)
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

---@param question pairls.Question
function M.read(question)
  local text = question.detail ~= "" and question.detail or question.title
  page.read(question.title, text, question.kind == "review" and "markdown" or "text")
end

return M
