---@type test.Cases
local cases = {}

cases["a missing binary says what to do, and setup() mends it"] = function(editor)
  editor:start({ init = [[vim.g.pairls = { cmd = { "no-such-pairls" } }]] })
  editor:sees("`no-such-pairls` was not found", "cargo install")
  editor:command("checkhealth pairls")
  editor:has("vim.fn.search('ERROR `no-such-pairls` was not found', 'n') > 0", true)
  editor:command("tabclose")
  editor:lua([[require("pairls").setup({ cmd = { "pairls" } })]])
  editor:propose()
end

cases["a missing model says what to do, and setup() mends it"] = function(editor)
  editor:write("../.config/pairls/config.toml", "discover = []\nmap = false\nanalysis = false")
  editor:start()
  editor:command("Pairls run go")
  editor:sees("✗ Failed", "no model is set up", ":Pairls login")
  local settings = { model = "mock/m", providers = { mock = { base_url = editor.model.url } } }
  editor:lua([[require("pairls").setup({ settings = ... })]], settings)
  editor:propose()
end

cases["a crashed server is restarted, with the unsaved text"] = function(editor)
  editor:start()
  editor:keys("ccunsaved<Esc>")
  editor:propose()
  editor:lua([[vim.uv.kill(vim.api.nvim_get_proc_children(vim.fn.getpid())[1], "sigkill")]])
  editor:sees("crashed (signal 9)")
  editor:pending("2:TWO", "8:EIGHT")
  editor:lists("chat", "Both are loud now.")
  editor:command("1Pairls edit shout")
  editor.model:say("```\nUNSAVED\n```")
  editor:sees("UNSAVED")
  editor:told("unsaved")
end

cases["a server that keeps crashing is given up"] = function(editor)
  editor:start({ init = [[vim.g.pairls = { cmd = { "sh", "-c", "read line; exit 3" } }]] })
  editor:sees("keeps crashing (exit code 3)")
end

cases[":Pairls login stores a key from a terminal"] = function(editor)
  editor:configure(("providers.openai.base_url = %q"):format(editor.model.url))
  editor:start()
  editor:command("Pairls login openai")
  editor:sees("The API key for openai")
  editor:keys("sk-secret-for-the-test<CR>")
  editor:sees("openai takes the key")
  assert(not editor:screen():find("sk-secret", 1, true), "the key was shown")
end

cases["a ChatGPT plan is named by the model and in the place of the cost"] = function(editor)
  editor:configure(("providers.chatgpt.base_url = %q"):format(editor.model.url))
  editor:start({ init = "vim.ui.open = function(url) vim.g.opened = url return {} end" })
  editor:has("vim.fn.getcompletion('Pairls login ch', 'cmdline')", { "chatgpt", "chatgpt/new" })
  editor:command("Pairls model chatgpt/m")
  editor.model:say("Hello.")
  editor:command("Pairls run go")
  editor:sees("✓ Done", "Using ChatGPT plan Manage usage")
  editor:press("tray", "Manage usage", "<CR>")
  editor:has("vim.g.opened", "https://chatgpt.com/settings/usage")
  -- Only a signed-in account is on the plan, so an event stands in for one.
  editor:lua([[
    local store = require("pairls.store")
    local usage = { inputTokens = 5, outputTokens = 1, cost = 1, onChatgptPlan = true }
    for _, event in ipairs({ { type = "unknown" }, { type = "usage", usage = usage, total = usage } }) do
      local now = store.current()
      event.conversation, event.run, event.seq = now.conversation, now.run, now.seq + 1
      store.receive(event)
    end
  ]])
  editor:lists("plan", "6 tokens · Using ChatGPT plan", "https://chatgpt.com/settings/usage")
end

cases[":Pairls restart leaves one server, which has the hunks"] = function(editor)
  editor:start()
  editor:propose()
  -- The old server is slow to go.
  editor:lua([[
    local server = vim.api.nvim_get_proc_children(vim.fn.getpid())[1]
    vim.uv.kill(server, "sigstop")
    vim.defer_fn(function()
      vim.uv.kill(server, "sigcont")
    end, 500)
    vim.cmd("Pairls restart")
  ]])
  editor:sees("Brought back 2")
  editor:pending("2:TWO", "8:EIGHT")
  editor:sees("Both are loud now.")
  editor:has("#vim.api.nvim_get_proc_children(vim.fn.getpid())", 1)
end

cases[":checkhealth reports the options, the server and the model"] = function(editor)
  editor:start({ init = [[vim.g.pairls = { widht = 40 }]] })
  editor.model:say("ok")
  editor:has("#vim.lsp.get_clients()", 1)
  editor:command("checkhealth pairls")
  for _, text in ipairs({ "ERROR There is no option `widht`", "OK It is running", "mock/m" }) do
    editor:has(("vim.fn.search(%q, 'n') > 0"):format(text), true)
  end
end

cases[":Pairls completes, and refuses what it does not know"] = function(editor)
  editor:start()
  editor:has(
    "vim.fn.getcompletion('Pairls re', 'cmdline')",
    { "refine", "reject", "reload", "resolve", "restart", "review", "rewind" }
  )
  editor:has("vim.fn.getcompletion('1,2Pairls accept f', 'cmdline')", { "file" })
  editor:has("vim.fn.getcompletion('Pairls mode as', 'cmdline')", { "ask" })
  editor:command("Pairls nonsense")
  editor:sees("There is no subcommand `nonsense`")
end

return cases
