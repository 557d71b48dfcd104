-- The command, the <Plug> mappings and the hook that attaches files. The rest loads on first use.

if vim.g.loaded_pairls then
  return
end
vim.g.loaded_pairls = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("pairls needs Neovim 0.11 or later", vim.log.levels.ERROR)
  return
end

vim.api.nvim_create_user_command("Pairls", function(call)
  require("pairls.commands").run(call)
end, {
  desc = "Ask the coding agent, and review what it proposes",
  nargs = "*",
  range = true,
  complete = function(lead, line, column)
    return require("pairls.commands").complete(lead, line:sub(1, column))
  end,
})

---@param subcommand string
local function plug(subcommand)
  return ("<Plug>(pairls-%s)"):format((subcommand:gsub(" ", "-")))
end

for _, subcommand in ipairs({ "toggle", "run", "ask", "edit", "accept", "reject" }) do
  -- <Cmd> would not pass the selection as a range.
  local keys = (":Pairls %s<CR>"):format(subcommand)
  vim.keymap.set("x", plug(subcommand), keys, { silent = true, desc = "pairls: " .. subcommand })
end

-- stylua: ignore
for _, subcommand in ipairs({
  "toggle", "run", "ask", "edit", "stop", "answer", "new", "mode", "model",
  "accept", "accept file", "accept all", "reject", "reject file", "reject all",
  "resolve", "undo", "next", "prev", "diff", "quickfix", "check",
  "history", "continue", "rewind", "compact", "todos", "steps", "options", "attach", "bring",
  "job", "jobs", "review", "refine",
}) do
  local keys = ("<Cmd>Pairls %s<CR>"):format(subcommand)
  vim.keymap.set("n", plug(subcommand), keys, { desc = "pairls: " .. subcommand })
end

-- vim.lsp.enable() would miss the files that have no filetype.
vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufWritePost" }, {
  group = vim.api.nvim_create_augroup("pairls", {}),
  callback = function(event)
    require("pairls").attach(event.buf)
  end,
})

-- A plugin manager may load this after files are open, and call setup() right afterwards.
vim.schedule(function()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_get_name(buffer) ~= "" then
      require("pairls").attach(buffer)
    end
  end
end)
