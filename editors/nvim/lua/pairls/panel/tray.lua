-- What waits for the user, above the prompt: a question, the changed files, the check's result,
-- the errors, the findings, the attempts, the jobs and the attached images.

local asking = require("pairls.panel.asking")
local chatgpt = require("pairls.panel.chatgpt")
local client = require("pairls.client")
local drafts = require("pairls.drafts")
local format = require("pairls.format")
local images = require("pairls.images")
local jobs = require("pairls.panel.jobs")
local navigate = require("pairls.navigate")
local page = require("pairls.page")
local problems = require("pairls.panel.problems")
local queue = require("pairls.review.queue")
local review = require("pairls.review")
local sheet = require("pairls.panel.sheet")
local store = require("pairls.store")

local M = {}

local CHECKS = {
  running = { "●", "PairlsActive" },
  passed = { "✓", "PairlsOk" },
  failed = { "✗", "PairlsError" },
  unchecked = { "○", "PairlsDim" },
}
---From this height on, the panel can spare a blank row.
local ROOMY = 30
local SEVERITIES = { critical = "PairlsError", major = "PairlsWarning", minor = "PairlsDim" }

---@class pairls.ChangedFile
---@field uri string
---@field path string
---@field note string
---@field added integer
---@field removed integer
---@field conflict boolean

---The conversation's files. Each counts the hunks of every conversation, as its diff does.
---@param snapshot pairls.Snapshot
---@return pairls.ChangedFile[]
local function changed_files(snapshot)
  local files, by_uri = {}, {}
  for _, hunk in ipairs(snapshot.hunks) do
    if not by_uri[hunk.uri] then
      local note = hunk.generated and " generated" or ""
      by_uri[hunk.uri] = { uri = hunk.uri, path = hunk.path, note = note, added = 0, removed = 0 }
      table.insert(files, by_uri[hunk.uri])
    end
  end
  for _, each in ipairs(store.all()) do
    for _, hunk in ipairs(each.hunks) do
      local file = by_uri[hunk.uri] or { added = 0, removed = 0 }
      local notes =
        { create = " new", delete = " deleted", rename = " → " .. format.one_line(hunk.newPath) }
      if format.is_described(hunk) then
        notes.edit = " " .. format.one_line(hunk.newText)
      else
        file.added, file.removed = file.added + hunk.added, file.removed + hunk.removed
      end
      file.note, file.conflict = notes[hunk.kind] or file.note, file.conflict or hunk.conflict
    end
  end
  return files
end

---@param result pairls.Sheet
---@param attempts pairls.Attempt[]
---@param width integer
local function add_attempts(result, attempts, width)
  local heading = { { " " .. format.count(#attempts, "attempt"), "PairlsTitle" } }
  result:add(format.spread(heading, format.keys("v view", "s swap in"), width - 1))
  for _, attempt in ipairs(attempts) do
    local function view()
      review.attempt(attempt.number, false)
    end
    local target = {
      key = attempt.number,
      open = view,
      view = view,
      swap = function()
        review.attempt(attempt.number, true)
      end,
    }
    result:add({
      attempt.chosen and { " ● ", "PairlsOk" } or { " ○ ", "PairlsDim" },
      { ("%d. %s"):format(attempt.number, format.one_line(attempt.summary)) },
    }, target)
    if attempt.flag then
      local flag = { { "   ⚠ " .. format.one_line(attempt.flag), "PairlsWarning" } }
      result:add(flag, target, attempt.chosen and sheet.CURRENT or nil)
    end
  end
end

---@param result pairls.Sheet
---@param file pairls.ChangedFile
---@param width integer
local function add_file(result, file, width)
  local counts = format.counts(file.added, file.removed)
  local notes =
    { { file.note, "PairlsDim" }, { file.conflict and " conflict" or "", "PairlsWarning" } }
  local room = width - 5 - format.width(counts)
  local is_beside = vim.api.nvim_strwidth(vim.fs.basename(file.path)) + 2 + format.width(notes)
      <= room
    or format.width(notes) == 0
  local name =
    { { "   " .. format.path(file.path, is_beside and room - format.width(notes) or room) } }
  local target = {
    key = file.uri,
    uri = file.uri,
    open = function()
      local item = queue.in_file(vim.uri_to_fname(file.uri))[1]
      if item then
        navigate.go_to_hunk(item)
      end
    end,
  }
  vim.list_extend(name, is_beside and notes or {})
  local needed = format.width(name) + format.width(counts) + 1
  result:add(format.spread(name, counts, math.max(width - 1, needed)), target, sheet.ITEM)
  if not is_beside then
    result:add(vim.list_extend({ { "    " } }, notes), target, sheet.ITEM)
  end
end

---@param result pairls.Sheet
---@param snapshot pairls.Snapshot
---@param width integer
---@param is_current boolean
local function add_files(result, snapshot, width, is_current)
  local keys = format.keys("a accept", "r reject", "d diff")
  local count = " " .. format.count(queue.count(snapshot.hunks), "hunk")
  local spare = width - 3 - format.width(keys) - #count
  -- The keys matter more than the words, where only one of them fits.
  local words = (spare < 0 or spare >= #" to review") and " to review" or ""
  if spare >= #" to review  gr all" then
    vim.list_extend(vim.list_extend(keys, { { " " } }), format.keys("gr all"))
  end
  local target = vim.tbl_extend("error", sheet.command("review"), { all = true, key = "hunks" })
  result:add(format.spread({ { count .. words, "PairlsTitle" } }, keys, width - 1), target)
  for _, file in ipairs(changed_files(snapshot)) do
    add_file(result, file, width)
  end
  if spare < 0 and is_current then
    result:add(keys, nil, sheet.DETAIL)
  end
end

---They are diagnostics too, but Neovim shows those only in files that are open.
---@param result pairls.Sheet
---@param findings pairls.Finding[]
---@param width integer
local function add_findings(result, findings, width)
  result:add({ { " " .. format.count(#findings, "finding"), "PairlsTitle" } })
  for _, finding in ipairs(findings) do
    local line = finding.range.start.line + 1
    local place = ("%s:%d "):format(format.path(finding.path, math.floor(width / 2)), line)
    local row = { { " ⚠ ", SEVERITIES[finding.severity] }, { place } }
    table.insert(row, { format.clip(finding.message, width - 1 - format.width(row)), "PairlsDim" })
    result:add(row, {
      open = function()
        navigate.go_to(finding.uri, line)
      end,
      view = function()
        page.read(place .. finding.severity, finding.message, "text")
      end,
      remove = function()
        local conversation = store.current().conversation
        client.execute("dismiss", { conversation = conversation, findings = { finding.id } })
      end,
    })
  end
end

---@param snapshot pairls.Snapshot
---@param width integer
---@param is_current boolean Whether the cursor is there.
---@param height integer The panel's.
---@return pairls.Sheet
function M.sheet(snapshot, width, is_current, height)
  local result = sheet.new()
  result.has_links = true
  if snapshot.question then
    asking.add(result, snapshot.question, width, math.floor(height / 2))
    if #snapshot.hunks > 0 and height >= ROOMY then
      result:add({})
    end
  end

  for _, image in ipairs(drafts.current().images) do
    local name = { { " ▣ ", "PairlsActive" }, { format.one_line(image.name) } }
    result:add(format.spread(name, format.keys("x remove"), width - 1), {
      remove = function()
        images.detach(image)
      end,
    })
  end

  local parked = snapshot.parked
  if parked then
    local text = (" %s parked on %s"):format(
      format.count(parked.hunks, "hunk"),
      format.one_line(parked.branch)
    )
    local target = sheet.command("bring")
    result:add({ { text, "PairlsWarning" } }, target)
    result:add(format.keys("gb Bring along"), target)
  end

  if #snapshot.hunks > 0 then
    add_files(result, snapshot, width, is_current)
  end

  local check = snapshot.check
  if check and (#snapshot.hunks > 0 or check.state == "running") then
    local look = CHECKS[check.state] or CHECKS.unchecked
    local outcome = (" %s %s  "):format(look[1], format.one_line(check.label))
    local room = width - 1 - vim.api.nvim_strwidth(outcome)
    result:add({
      { outcome, look[2] },
      { room > 8 and format.clip(check.command, room) or "", "PairlsDim" },
    }, nil, sheet.SUMMARY)
  end
  ---@param count integer
  ---@param add fun(result: pairls.Sheet, about: any, width: integer)
  ---@param about any
  local function add_section(count, add, about)
    local heading = #result.rows + 1
    if count > 0 then
      add(result, about, width)
    end
    for index = heading, #result.rows do
      result.ranks[index] = result.ranks[index] or index == heading and sheet.SUMMARY or sheet.ITEM
    end
  end
  add_section(#snapshot.problems + #snapshot.problemsUnknown, problems.add, snapshot)
  add_section(#snapshot.findings, add_findings, snapshot.findings)
  add_section(#snapshot.attempts, add_attempts, snapshot.attempts)
  add_section(#snapshot.jobs, jobs.add, snapshot)
  chatgpt.add_for_model(result, snapshot)
  return result
end

return M
