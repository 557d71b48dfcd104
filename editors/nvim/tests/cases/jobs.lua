local NOTES = require("support.editor").NOTES
local Model = require("support.model")

---Serves notes.txt on a free port.
local SERVER = [[
use IO::Socket::INET;
$| = 1;
my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 5) or die;
print "warming up\n" x 50, "listening\n";
while (my $client = $server->accept) {
  open my $file, "<", "notes.txt";
  $client->print(<$file>);
  print "served\n";
}
]]

---@type test.Cases
local cases = {}

---@param editor test.Editor
local function start(editor)
  editor:write("serve.pl", SERVER)
  for _, opener in ipairs({ "xdg-open", "open" }) do
    editor:program(opener, 'echo "$1" >> "$HOME/opened"')
  end
  editor:start()
end

---@param editor test.Editor
---@return string
local function listed_url(editor)
  editor:sees("http://127.0.0.1:")
  return editor:part("tray"):match("http://%S+")
end

---@param url string
---@return string
local function served(url)
  local socket, text, has_ended = assert(vim.uv.new_tcp()), "", false
  socket:connect("127.0.0.1", assert(tonumber(url:match(":(%d+)"))), function()
    socket:read_start(function(_, data)
      text, has_ended = text .. (data or ""), not data
    end)
  end)
  vim.wait(60 * 1000, function()
    return has_ended
  end)
  socket:close()
  return text
end

cases["the agent's job is opened, read and stopped in the panel"] = function(editor)
  start(editor)
  editor.model:call(
    Model.edit("notes.txt", "two", "TWO"),
    { "bash_run", { command = "perl serve.pl", background = true } }
  )
  editor.model:say("It is up.")
  editor:command("Pairls run serve")
  editor:sees("✓ Done", "1 job", "● perl serve.pl", "running", "x stop")
  local url = listed_url(editor)
  editor:press("tray", "perl serve.pl", "<CR>")
  editor:saved("../opened", url .. "\n")
  editor:press("tray", "http:", "<CR>")
  editor:saved("../opened", (url .. "\n"):rep(2))

  editor:press("tray", "perl serve.pl", "v")
  editor:sees("listening")
  assert(served(url) == NOTES:gsub("two", "TWO"), "the job does not serve the proposal")
  editor:wait("the log to grow", function()
    editor:press("tray", "perl serve.pl", "v")
    vim.wait(200)
    return editor:screen():find("served")
  end)
  assert(select(2, editor:screen():gsub("listening", "")) == 1, "each log took a window")

  editor:press("tray", "perl serve.pl", "x")
  editor:sees("– perl serve.pl", "stopped")
  editor:sees_no("http://")
end

cases["a job needs no conversation, and is picked from another"] = function(editor)
  start(editor)
  editor:command("Pairls jobs")
  editor:sees("There are no jobs")
  editor:has("vim.fn.getcompletion('Pairls job perl ser', 'cmdline')", { "serve.pl" })
  editor:has("vim.fn.getcompletion('Pairls job xdg-ope', 'cmdline')", { "xdg-open" })
  editor:command("Pairls job perl serve.pl")
  local url = listed_url(editor)
  editor:sees("What shall we do?")
  editor:command("Pairls new")
  editor:command("Pairls close")
  editor:sees_no("1 job")

  local function pick(state, action)
    editor:command("Pairls jobs")
    editor:pick(("perl serve.pl (%s)"):format(state))
    editor:pick(action)
  end
  pick(url, "Open")
  editor:saved("../opened", url .. "\n")
  pick(url, "Stop")
  editor:has("require('pairls.store').all()[1].jobs[1].running", false)
  pick("stopped", "Log")
  editor:sees("listening")
end

cases["a run goes on from a job's conversation"] = function(editor)
  start(editor)
  editor:command("Pairls job perl serve.pl")
  listed_url(editor)
  editor:propose()
  editor:press("tray", "perl serve.pl", "x")
  editor:lists("tray", "stopped")
end

cases["ended jobs show their exit codes, below those that run"] = function(editor)
  editor:start()
  editor:command("Pairls job sleep 600")
  editor:sees("● sleep 600")
  for code = 3, 0, -1 do
    editor:command(("Pairls job echo 50%% | cat; (exit %d)"):format(code))
    editor:lists("tray", (" exit %d"):format(code))
  end
  editor:sees("5 jobs", "● sleep 600", "✓ echo 50% | cat", "✗ echo")
  editor:press("tray", "1 more", "<CR>")
  editor:sees("(exit 3)")
  editor:keys("<Esc>")
end

cases["a job is restarted with the file that it cannot read"] = function(editor)
  editor:write(".env", "MODE=development\n")
  editor:write("dev", "grep -q MODE .env && echo configured || echo bare\nsleep 600\n")
  editor:start()
  editor:command("Pairls job sh dev")
  editor:sees("⚠ It cannot read .env")
  editor:press("tray", "Restart it with .env", "<CR>")
  editor:sees("2 jobs", "● sh dev", "– sh dev")
  editor:sees_no("cannot read")
  editor:wait("the new job to read it", function()
    editor:press("tray", "running", "v")
    vim.wait(200)
    return editor:screen():find("configured")
  end)
end

return cases
