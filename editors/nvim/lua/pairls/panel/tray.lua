-- What waits for the user, above the prompt: a question, the changed files and the check's result.

local format = require("pairls.format")

local M = {}

---What the keys act on in a row.
---@alias pairls.Target { uri?: string, choice?: string }

local CHECKS = {
  running = { "●", "PairlsActive" },
  passed = { "✓", "PairlsOk" },
  failed = { "✗", "PairlsError" },
  unchecked = { "○", "PairlsDim" },
}

---@class pairls.ChangedFile
---@field uri string
---@field path string
---@field note string
---@field added integer
---@field removed integer
---@field conflict boolean

---@param hunks pairls.Hunk[]
---@return pairls.ChangedFile[]
local function changed_files(hunks)
  local files, by_uri = {}, {}
  for _, hunk in ipairs(hunks) do
    if not by_uri[hunk.uri] then
      by_uri[hunk.uri] = { uri = hunk.uri, path = hunk.path, note = "", added = 0, removed = 0 }
      table.insert(files, by_uri[hunk.uri])
    end
    local file = by_uri[hunk.uri]
    local notes =
      { create = " new", delete = " deleted", rename = " → " .. format.one_line(hunk.newPath) }
    file.added, file.removed = file.added + hunk.added, file.removed + hunk.removed
    file.note, file.conflict = notes[hunk.kind] or file.note, file.conflict or hunk.conflict
  end
  return files
end

---@param snapshot pairls.Snapshot
---@param width integer
---@return pairls.Chunk[][] rows
---@return table<integer, pairls.Target> targets By row, from 1.
function M.rows(snapshot, width)
  local rows, targets = {}, {}
  local function add(row, target)
    table.insert(rows, row)
    targets[#rows] = target
  end

  local question = snapshot.question
  if question then
    local detail = format.lines(question.detail)
    -- A long command may go on below the window's edge.
    local length = #detail > 1 and (" (%d lines)"):format(#detail) or ""
    add({ { " ? " .. format.one_line(question.title), "PairlsWarning" }, { length, "PairlsDim" } })
    for _, line in ipairs(detail) do
      add({ { "   " .. line } })
    end
    for index, choice in ipairs(question.choices) do
      add({
        { (" %d "):format(index), "PairlsKey" },
        { format.one_line(question.labels[choice] or choice) },
      }, { choice = choice })
    end
  end

  if #snapshot.hunks > 0 then
    local keys = {}
    for _, key in ipairs({ { "a", "accept" }, { "r", "reject" }, { "d", "diff" } }) do
      vim.list_extend(keys, { { "  " .. key[1], "PairlsKey" }, { " " .. key[2], "PairlsDim" } })
    end
    local count = " " .. format.count(#snapshot.hunks, "hunk")
    local spare = width - 2 - format.width(keys) - #count
    -- The keys matter more than the words, where only one of them fits.
    local words = (spare < 0 or spare >= #" to review") and " to review" or ""
    add(format.spread({ { count .. words, "PairlsTitle" } }, keys, width - 1), {})
  end
  for _, file in ipairs(changed_files(snapshot.hunks)) do
    local name = {
      { "   " .. format.one_line(file.path) },
      { file.note, "PairlsDim" },
      { file.conflict and " conflict" or "", "PairlsWarning" },
    }
    local counts = { { "+" .. file.added, "PairlsPlus" }, { " -" .. file.removed, "PairlsMinus" } }
    add(
      format.spread(
        name,
        counts,
        math.max(width - 1, format.width(name) + format.width(counts) + 1)
      ),
      { uri = file.uri }
    )
  end

  local check = snapshot.check
  if check then
    local look = CHECKS[check.state] or CHECKS.unchecked
    local result = (" %s %s  "):format(look[1], format.one_line(check.label))
    local room = width - 1 - vim.api.nvim_strwidth(result)
    add({
      { result, look[2] },
      { room > 8 and format.clip(check.command, room) or "", "PairlsDim" },
    })
  end
  return rows, targets
end

return M
