-- Text for the screen. Nothing here touches a buffer or a window.

local M = {}

---@param text string?
---@return string[] lines Without the empty one after a final newline.
function M.lines(text)
  local lines = vim.split((text or ""):gsub("%z", "␀"):gsub("\r\n", "\n"), "\n", { plain = true })
  if lines[#lines] == "" then
    table.remove(lines)
  end
  return lines
end

---@param text string?
---@return string
function M.one_line(text)
  return vim.trim(((text or ""):gsub("[%c%z ]+", " ")))
end

---@param text string?
---@param width integer
---@return string
function M.clip(text, width)
  local line = M.one_line((text or ""):sub(1, 2000))
  if vim.api.nvim_strwidth(line) <= width then
    return line
  end
  line = vim.fn.strcharpart(line, 0, math.max(width - 1, 0))
  while line ~= "" and vim.api.nvim_strwidth(line) >= width do
    line = vim.fn.slice(line, 0, -1)
  end
  return line .. "…"
end

---Drops leading folders, as the end of a path says the most.
---@param path string
---@param width integer
---@return string
function M.path(path, width)
  local whole = M.one_line(path)
  local cut = whole
  while vim.api.nvim_strwidth(cut) > width - (cut == whole and 0 or 2) and cut:find("/") do
    cut = cut:match("/(.*)$")
  end
  return (cut == whole and "" or "…/") .. cut
end

---@param line string
---@param width integer
---@return string[] lines Broken at spaces, and inside a word only if it is too long.
function M.wrap(line, width)
  local lines = { "" }
  for _, word in ipairs(vim.fn.split(line, ([[\v\s+|\S{%d}\zs]]):format(width))) do
    local joined = lines[#lines] == "" and word or lines[#lines] .. " " .. word
    if lines[#lines] == "" or vim.api.nvim_strwidth(joined) <= width then
      lines[#lines] = joined
    else
      table.insert(lines, word)
    end
  end
  return lines
end

---@param count integer
---@param noun string
---@return string
function M.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---@param chunks pairls.Chunk[]
---@return integer
function M.width(chunks)
  local width = 0
  for _, chunk in ipairs(chunks) do
    width = width + vim.api.nvim_strwidth(chunk[1])
  end
  return width
end

---@param chunks pairls.Chunk[]
---@return string
function M.text(chunks)
  local parts = {}
  for index, chunk in ipairs(chunks) do
    parts[index] = chunk[1]
  end
  return table.concat(parts)
end

---@param chunks pairls.Chunk[]
---@param width integer
---@return pairls.Chunk[]
function M.clip_chunks(chunks, width)
  if M.width(chunks) <= width then
    return chunks
  end
  local kept = {}
  for _, chunk in ipairs(chunks) do
    local text = vim.fn.strcharpart(chunk[1], 0, math.max(width, 0))
    if text ~= chunk[1] or vim.api.nvim_strwidth(text) >= width then
      while text ~= "" and vim.api.nvim_strwidth(text) >= width do
        text = vim.fn.slice(text, 0, -1)
      end
      table.insert(kept, { text .. "…", chunk[2] })
      break
    end
    table.insert(kept, chunk)
    width = width - vim.api.nvim_strwidth(text)
  end
  return kept
end

---Puts `right` at the right edge, or leaves it out if it does not fit.
---@param left pairls.Chunk[]
---@param right pairls.Chunk[]
---@param width integer
---@return pairls.Chunk[]
function M.spread(left, right, width)
  local gap = width - M.width(left) - M.width(right)
  if gap < 1 then
    return left
  end
  return vim.list_extend(vim.list_extend(left, { { (" "):rep(gap) } }), right)
end

---@param todos pairls.Todo[]
---@return integer
function M.finished(todos)
  return #vim.tbl_filter(function(todo)
    return todo.status ~= "pending" and todo.status ~= "in_progress"
  end, todos)
end

---@return integer milliseconds Since 1970, as the server counts.
function M.now()
  local seconds, microseconds = vim.uv.gettimeofday()
  return seconds * 1000 + math.floor(microseconds / 1000)
end

---@param usage pairls.Usage
---@return string? cost Nil if it is not known, or a plan pays.
function M.cost(usage)
  local cost = not usage.onChatgptPlan and usage.cost
  return cost and (cost < 0.1 and "$%.4f" or "$%.2f"):format(cost) or nil
end

---@param usage pairls.Usage
---@param unit string After the number of tokens.
---@return string
function M.spent(usage, unit)
  local tokens, cost = usage.inputTokens + usage.outputTokens, M.cost(usage)
  local count = tokens < 1000 and tostring(tokens)
    or tokens < 1e6 and ("%.1fk"):format(tokens / 1000)
    or ("%.2fM"):format(tokens / 1e6)
  return count .. unit .. (cost and " · " .. cost or "")
end

---@param snapshot pairls.Snapshot
---@return string time That the last run has taken.
function M.elapsed(snapshot)
  local now = snapshot.endedAt or M.now()
  local seconds = math.floor(math.max(now - (snapshot.startedAt or now), 0) / 1000)
  return seconds < 60 and seconds .. "s" or ("%dm %02ds"):format(seconds / 60, seconds % 60)
end

---@param added integer
---@param removed integer
---@return pairls.Chunk[]
function M.counts(added, removed)
  local counts = added > 0 and { { "+" .. added, "PairlsPlus" } } or {}
  if removed > 0 then
    table.insert(counts, { (added > 0 and " −" or "−") .. removed, "PairlsMinus" })
  end
  return counts
end

---@param chunks pairls.Chunk[]
---@return string bar For 'winbar'.
function M.bar(chunks)
  local parts = {}
  for index, chunk in ipairs(chunks) do
    parts[index] = ("%%#%s#%s"):format(chunk[2] or "Normal", (chunk[1]:gsub("%%", "%%%%")))
  end
  return table.concat(parts)
end

---@param ... string Each a key, a space, and what it does.
---@return pairls.Chunk[]
function M.keys(...)
  local chunks = {}
  for index, hint in ipairs({ ... }) do
    local key, meaning = hint:match("^(%S+)(.*)$")
    vim.list_extend(
      chunks,
      { { (index > 1 and "  " or " ") .. key, "PairlsKey" }, { meaning, "PairlsDim" } }
    )
  end
  return chunks
end

---Whether its texts only describe a change that has no lines: binary content, or a mode bit.
---@param hunk pairls.Hunk
---@return boolean
function M.is_described(hunk)
  return hunk.kind == "edit"
    and hunk.oldText ~= ""
    and vim.deep_equal(hunk.range.start, hunk.range["end"])
end

---@param hunk pairls.Hunk
---@return string
function M.hunk(hunk)
  local state = hunk.conflict and "conflict " or ""
  if M.is_described(hunk) then
    return ("%s%s → %s"):format(state, M.one_line(hunk.oldText), M.one_line(hunk.newText))
  end
  local what = ({
    create = "new file",
    delete = "delete this file",
    rename = "rename to " .. M.one_line(hunk.newPath),
  })[hunk.kind] or M.clip(hunk.newText ~= "" and hunk.newText or hunk.oldText, 60)
  local counts = hunk.added + hunk.removed > 0 and ("+%d -%d "):format(hunk.added, hunk.removed)
  return state .. (counts or "") .. what
end

---@param problem pairls.Problem
---@return string
function M.problem(problem)
  return M.one_line(("%s (%s)"):format(problem.message, problem.source))
end

return M
