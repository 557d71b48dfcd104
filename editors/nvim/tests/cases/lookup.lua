local LUA_LS = [[
  vim.lsp.config("lua", {
    cmd = { %q, "--logpath", vim.env.HOME .. "/log", "--metapath", vim.env.HOME .. "/meta" },
    filetypes = { "lua" },
    root_dir = vim.fn.getcwd(),
  })
  vim.lsp.enable("lua")
]]

---@type test.Cases
local cases = {}

cases["lua-language-server answers, also for files that are not open"] = function(editor)
  editor:write(
    "cart.lua",
    "local M = {}\n\n---Adds up the prices.\nfunction M.total() end\n\nreturn M\n"
  )
  -- Counted in bytes, as pairls does, the name's column is past the end of the line in UTF-16.
  local use = 'local cart = require("cart")\nprint("%s", cart.total())\n'
  editor:write("main.lua", use:format(("😀"):rep(20)) .. "print(nowhere)\n")
  editor:write("closed.lua", use:format(("é"):rep(40)) .. "print(missing)\n")
  editor:start({ file = "main.lua", init = LUA_LS:format(vim.env.PAIRLS_TEST_LUA_LS) })
  editor:has("#vim.diagnostic.get(0) > 0", true)
  editor:command("Pairls run go")
  editor:keys("ggVj")

  local asked = 0
  ---@param tool string
  ---@param arguments table
  ---@param ... string What its result must have.
  ---@return string
  local function result(tool, arguments, ...)
    editor.model:call({ tool, arguments })
    asked = asked + 1
    editor:wait("the result of " .. tool, function()
      return #editor.model.requests > asked
    end)
    local messages = vim.json.decode(editor.model.requests[asked + 1]).messages
    local text = vim.iter(messages):rfind(function(message)
      return message.role == "tool"
    end).content
    for _, wanted in ipairs({ ... }) do
      assert(text:find(wanted, 1, true), ("no %s in: %s"):format(wanted, text))
    end
    assert(not text:find("project's map"), "the editor did not answer: " .. text)
    return text
  end
  local function at(kind, path)
    return { kind = kind, symbol = "total", file_path = path, line = 2 }
  end

  result("lookup", at("definition", "main.lua"), "cart.lua:4")
  result("lookup", at("hover", "closed.lua"), "Adds up the prices.")
  result("lookup", at("references", "closed.lua"), "main.lua:2", "closed.lua:2")
  result("lookup", { kind = "symbols", symbol = "total" }, "cart.lua:4: field total")
  result("diagnostics", { file_path = "closed.lua" }, "warning: Undefined global `missing`")
  editor:has(
    "{ vim.fn.bufloaded('closed.lua'), vim.fn.buflisted('closed.lua'), vim.fn.expand('%') }",
    { 0, 0, "main.lua" }
  )

  editor:has("{ vim.fn.mode(), vim.fn.line('v'), vim.fn.line('.') }", { "V", 1, 2 })

  -- pairls's own diagnostics are no news to it.
  editor:lua([[
    local own = vim.lsp.diagnostic.get_namespace(vim.lsp.get_clients({ name = "pairls" })[1].id)
    vim.diagnostic.set(own, vim.fn.bufnr("main.lua"), { { lnum = 0, col = 0, message = "from pairls" } })
  ]])
  local all = result("diagnostics", vim.empty_dict(), "main.lua:3", "`nowhere`")
  assert(not all:find("from pairls"), all)
end

return cases
