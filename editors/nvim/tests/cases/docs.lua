local URL = "https://example.com/OWNER/pairls.git"

---@type test.Cases
local cases = {}

---@param folder string
local function git(folder, ...)
  local identity = { "git", "-c", "user.name=Test", "-c", "user.email=test@example.com" }
  local result = vim.system(vim.list_extend(identity, { ... }), { cwd = folder }):wait()
  assert(result.code == 0, result.stderr)
end

---A Lua block of docs/neovim.md, pointed at a repository that has the plugin where ours does.
---@param editor test.Editor
---@param heading string
---@return string
local function snippet(editor, heading)
  local copy = editor.home .. "/pairls.git"
  vim.fn.mkdir(copy .. "/editors", "p")
  assert(
    vim.system({ "cp", "-R", editor.plugin, copy .. "/editors/nvim" }):wait().code == 0,
    "cp failed"
  )
  git(copy, "init")
  git(copy, "add", ".")
  git(copy, "commit", "-m", "Copy")
  local page = table.concat(vim.fn.readfile(editor.plugin .. "/../../docs/neovim.md"), "\n")
  local code = assert(
    page:match("### " .. vim.pesc(heading) .. ".-```lua\n(.-)```"),
    "no snippet for " .. heading
  )
  local pointed, count = code:gsub(vim.pesc(URL), "file://" .. copy)
  assert(count == 1, "the snippet does not have the placeholder")
  return pointed
end

---@param editor test.Editor
local function works(editor)
  editor:has("#vim.lsp.get_clients({ name = 'pairls', bufnr = 0 })", 1)
  editor:propose()
  editor:command("help pairls-review")
  editor:sees("pairls.txt")
end

cases["the vim.pack snippet installs the plugin"] = function(editor)
  if not vim.pack then
    return "vim.pack needs Neovim 0.12"
  end
  editor:start({ installed = false, init = snippet(editor, "vim.pack") })
  editor:sees("will be installed")
  editor:keys("y")
  -- vim.pack's own progress may end in a prompt.
  editor:keys("<Esc>")
  editor:sees_no("will be installed")
  works(editor)
end

cases["the lazy.nvim snippet's config function loads a clone"] = function(editor)
  local init = [[
    local spec = %s
    spec.dir = vim.env.HOME .. "/" .. spec.name
    vim.system({ "git", "clone", spec.url, spec.dir }):wait()
    -- lazy.nvim turns off Neovim's own loading of plugins.
    vim.o.loadplugins = false
    spec.config(spec)
  ]]
  editor:start({ installed = false, init = init:format(snippet(editor, "lazy.nvim")) })
  works(editor)
end

cases["the lazy.nvim snippet installs the plugin"] = function(editor)
  local spec, lazy = snippet(editor, "lazy.nvim"), vim.env.PAIRLS_TEST_LAZY
  if not vim.uv.fs_stat(lazy .. "/lua/lazy/init.lua") then
    return "NOT TESTED: lazy.nvim is not installed. Set PAIRLS_TEST_LAZY to a checkout of it."
  end
  local init = "vim.opt.runtimepath:prepend(%q)\nrequire('lazy').setup({ %s })"
  editor:start({ installed = false, init = init:format(lazy, spec) })
  editor:has("vim.fn.exists(':Pairls')", 2)
  -- Out of the window that lazy.nvim opens for an install.
  editor:command("silent! fclose!")
  works(editor)
end

cases["the help tags are current, and cover every subcommand, mapping and highlight group"] = function(
  editor
)
  -- Plugin managers make tags only for a doc folder at the top of a repository, so ours are committed.
  editor:write(
    "doc/pairls.txt",
    table.concat(vim.fn.readfile(editor.plugin .. "/doc/pairls.txt"), "\n")
  )
  vim.cmd.helptags(editor.project .. "/doc")
  local tags = table.concat(vim.fn.readfile(editor.plugin .. "/doc/tags", "b"), "\n")
  assert(editor:disk("doc/tags") == tags, "run :helptags editors/nvim/doc")

  editor:start()
  editor:has("vim.fn.exists(':Pairls')", 2)
  local wanted = editor:lua([[
    local wanted = vim.tbl_map(function(name)
      return ":Pairls-" .. name
    end, vim.fn.getcompletion("Pairls ", "cmdline"))
    for _, group in ipairs(vim.fn.getcompletion("Pairls", "highlight")) do
      table.insert(wanted, "hl-" .. group)
    end
    for _, map in ipairs(vim.api.nvim_get_keymap("n")) do
      wanted[#wanted + 1] = map.lhs:match("^<Plug>%(pairls.*")
    end
    return wanted
  ]])
  for _, tag in ipairs(wanted) do
    assert(("\n" .. tags):find("\n" .. tag .. "\t", 1, true), "the help has no tag " .. tag)
  end
end

return cases
