local Model = require("support.model")

---@type test.Cases
local cases = {}

cases["an option is one key, and a question keeps its lines"] = function(editor)
  local long = "A colour that is neither of them, such as green"
  editor:start()
  editor.model:call({
    "ask_user",
    {
      question = "Which one?\n- red is loud\n- blue is calm",
      options = { "Red", "Blue", long },
    },
  })
  editor:command("Pairls run paint")
  editor:sees("? Which one?", "   • red is loud", "   • blue is calm", "2 Blue")
  editor:sees("│   them, such as green")
  editor:command("Pairls open")
  editor:keys("2")
  editor:told("The user answered: Blue")
end

cases["an answer is written on a page, and cancelling leaves the question"] = function(editor)
  editor:start()
  editor.model:call({ "ask_user", { question = "Why?" } })
  editor:command("Pairls run go")
  editor:press("tray", "Type an answer", "<CR>")
  editor:sees("q cancels")
  editor:keys("never mind<Esc>q")
  editor:sees_no("q cancels")
  editor:sees("Waiting for you")
  editor:command("Pairls answer modify")
  editor:sees("q cancels")
  editor:keys("first<CR>second<Esc>:wq<CR>")
  editor:told("The user answered: first\\nsecond")
end

cases["a long plan is read, edited and passed"] = function(editor)
  editor:start()
  editor:command("Pairls mode plan")
  editor.model:say(
    "# Goal\n\n" .. ("Some **prose**.\n"):rep(80) .. "\n1. Shout two\n2. Shout eight"
  )
  editor:command("Pairls run shout")
  editor:sees("Carry out this plan?", "1 Approve", "2 Edit…", "4 Stop", "│   Goal")
  editor:command("Pairls open")
  editor:keys("v")
  editor:has("{ vim.bo.filetype, vim.fn.getline('$') }", { "markdown", "2. Shout eight" })
  editor:keys("q2")
  editor:sees("q cancels")
  editor:keys("Gcc2. Whisper nine<Esc><CR>")
  editor:told("Whisper nine")
  editor:sees_no("q cancels")
  editor:sees("● Shout two")
  editor:press("plan", "Whisper nine", "")
end

cases["a checkpoint's arguments are edited as JSON"] = function(editor)
  editor:configure('checkpoints.before_tools = ["edit_file"]')
  editor:start()
  editor.model:call(Model.edit("notes.txt", "two", "TWO"))
  editor:command("Pairls run go")
  editor:sees("Waiting for you")
  editor:command("Pairls answer modify")
  editor:has("vim.bo.filetype", "json")
  editor:command("%s/TWO/deux/ | write")
  editor:pending("2:deux")
end

cases["a workspace's settings are shown before they are trusted"] = function(editor)
  editor:write(".pairls/config.toml", 'check = "grep -q TWO notes.txt"\ncommands.unasked = "all"\n')
  editor:start()
  editor.model:call(Model.edit("notes.txt", "two", "TWO"))
  editor.model:say("Loud.")
  editor:command("Pairls run go")
  editor:sees("? Trust this", "grep -q TWO", "commands")
  assert(#editor.model.requests == 0, "the run did not wait")
  editor:press("tray", "1 Trust", "<CR>")
  editor:sees("✓ check passed")
end

cases["an accepted manifest is installed on request"] = function(editor)
  editor:program("pip", 'echo "$@" > installed')
  editor:start()
  editor.model:call({ "write_file", { file_path = "requirements.txt", content = "left-pad\n" } })
  editor.model:say("Added.")
  editor:command("Pairls run go")
  editor:sees("✓ Done")
  editor:command("Pairls accept all")
  editor:sees("1: Install")
  editor:keys("<Esc>")
  editor:command("Pairls install")
  editor:sees("Waiting for you", "pip install -r")
  assert(not editor:disk("installed"), "it ran unasked")
  editor:command("Pairls answer continue")
  editor:saved("installed", "install -r requirements.txt\n")
end

cases["a workspace question follows the proposal, and can leave it pending"] = function(editor)
  editor:start()
  editor:propose()
  editor.model:call({ "bash_run", { command = "cp notes.txt copy", real_workspace = true } })
  editor.model:say("Copied.")
  editor:command("Pairls run copy")
  editor:lists("tray", "2 pending changes")
  editor:sees("1 Accept and run", "3 Run without accepting")
  editor:command("2Pairls reject")
  editor:command("Pairls open")
  editor:lists("tray", "1 pending change")
  editor:read()
  editor:keys("3")
  editor:saved("copy", editor.NOTES)
  editor:pending("8:EIGHT")
end

cases["an answer picked for a question that was replaced is refused"] = function(editor)
  editor:start({
    init = "vim.ui.select = function(items, _, pick) _G.items, _G.pick = items, pick end",
  })
  editor:propose()
  editor.model:call({ "bash_run", { command = "cp notes.txt copy", real_workspace = true } })
  editor:command("Pairls run copy")
  editor:lists("tray", "2 pending changes")
  editor:command("Pairls answer")
  editor:has("#(_G.items or {})", 3)
  editor:command("Pairls open")
  editor:command("Pairls reject all")
  editor:sees("1 Run once")
  editor:sees_no("without accepting")
  editor:has("vim.bo.filetype", "pairls-tray")
  editor:lua("_G.pick(_G.items[1])")
  editor:sees("that question is not open")
  editor:sees("Waiting for you")
  assert(not editor:disk("copy"), "it ran on the old answer")
end

return cases
