-- The Neovim config of editors/try: hints, progress and a preview around the plain LSP client.

package.path = vim.fs.dirname(debug.getinfo(1, "S").source:sub(2)) .. "/?.lua;" .. package.path
local session = require("session")
local popup = require("popup")

local HINTS = {
  start = ("This function is unsaved. Type  gra  and choose '%s'."):format(session.action),
  running = "The model is working, and you can keep typing. To stop it, type  gra",
  review = "Proposed, not yet applied. On the change, type  gra  to accept or reject.",
  again = "Nothing is pending. Select lines with  V  and type  gra  or quit with  :qa!",
}

local namespace = vim.api.nvim_create_namespace("pairls-demo")
---@type demo.Status?
local drawn

---@param hint string
local function show_hint(hint)
  vim.go.winbar = "%#PmenuSel# " .. hint .. "%<"
end

---@param hunks demo.Hunk[]
local function preview(hunks)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
  for _, hunk in ipairs(hunks) do
    local buffer = vim.uri_to_bufnr(hunk.uri)
    local count = vim.api.nvim_buf_line_count(buffer)
    local first = math.min(hunk.range.start.line, count)
    local after = math.min(first + #session.lines(hunk.oldText), count)
    for line = first, after - 1 do
      vim.api.nvim_buf_set_extmark(buffer, namespace, line, 0, { line_hl_group = "DiffDelete" })
    end
    if count > 0 then
      vim.api.nvim_buf_set_extmark(buffer, namespace, math.max(after - 1, 0), 0, {
        virt_lines_above = after == 0,
        virt_lines_leftcol = true,
        virt_lines = vim.tbl_map(function(line)
          return { { "  + " .. line, "DiffAdd" } }
        end, session.lines(hunk.newText)),
      })
    end
  end
end

---@param status demo.Status?
local function draw(status)
  if not status or vim.deep_equal(status, drawn) then
    return
  end
  local was_shown = drawn and drawn.run == status.run and drawn.state == status.state
  drawn = status
  preview(status.hunks)
  if status.state == "running" or status.state == "waiting" then
    show_hint(HINTS.running)
  elseif #status.hunks == 0 then
    show_hint(HINTS.again)
  else
    show_hint(HINTS.review)
    -- Moving the cursor under someone who is typing would misplace their text.
    if not was_shown and vim.fn.mode() == "n" then
      session.go_to(status.hunks[1])
    end
  end
end

-- Plain LSP has no notification that the proposal changed, so ask once a run has begun.
local poll = assert(vim.uv.new_timer())
local refresh = vim.schedule_wrap(function()
  session.status(draw)
end)

---@type demo.Listener
local listener = {
  progress = function(progress)
    local text = progress.kind == "end" and "" or "pairls: " .. session.progress_text(progress)
    vim.g.pairls_progress = text
    vim.cmd.redrawstatus()
    if not poll:is_active() then
      poll:start(0, 300, refresh)
    end
  end,
  message = popup.message,
  failure = function(reason)
    popup.message(reason, true)
  end,
}

---Opens a file beside the code; by default it would replace it.
---@param params lsp.ShowDocumentParams
---@return lsp.ShowDocumentResult
vim.lsp.handlers["window/showDocument"] = function(_, params)
  if not vim.startswith(params.uri, "file:") then
    return { success = false }
  end
  local buffer = vim.uri_to_bufnr(params.uri)
  if vim.fn.win_gotoid(vim.fn.bufwinid(buffer)) == 0 then
    vim.cmd("botright sbuffer " .. buffer)
    vim.wo.winbar = "%#PmenuSel# Close this window with  :q"
  end
  vim.cmd.checktime(buffer)
  return { success = true }
end

vim.ui.select = popup.select
---@diagnostic disable-next-line: duplicate-set-field
vim.notify = function(text, level)
  popup.message(text, level == vim.log.levels.ERROR)
end

vim.o.number = true
vim.o.laststatus = 3
vim.o.statusline = " %t%{&modified ? ' [unsaved]' : ''}  %<%{get(g:, 'pairls_progress', '')}"
vim.opt.shortmess:append("I")

vim.api.nvim_create_autocmd("VimEnter", {
  -- Scheduled, so that the file's own autocommands run and the selection outlives startup.
  callback = vim.schedule_wrap(function()
    local ok, reason = pcall(session.start, listener)
    show_hint(ok and HINTS.start or "pairls is not running. Quit with  :qa!")
    if not ok then
      popup.message(tostring(reason), true)
    end
  end),
})
