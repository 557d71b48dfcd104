-- Usage: nvim -l neovim.lua PAIRLS SCENARIO JSON. Prints the scenario's report as JSON.

local messages, progress = {}, {}

local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 5), "timed out waiting for " .. what .. "\n" .. table.concat(messages, "\n"))
end

local function wait_message(part)
  wait_for(part, function()
    return #messages > 0
  end)
  local message = table.remove(messages, 1)
  assert(message:find(part, 1, true), message .. "\n" .. table.concat(messages, "\n"))
end

vim.lsp.config("pairls", {
  cmd = { arg[1] },
  root_dir = vim.fn.getcwd(),
  handlers = {
    ["window/showMessage"] = function(_, params)
      table.insert(messages, params.message)
    end,
  },
})
vim.lsp.enable("pairls")
vim.api.nvim_create_autocmd("LspProgress", {
  callback = function(event)
    local kind = event.data.params.value.kind
    if progress[#progress] ~= kind then
      table.insert(progress, kind)
    end
  end,
})

local function open(name)
  vim.cmd.edit(name)
  wait_for("pairls to attach", function()
    return #vim.lsp.get_clients({ bufnr = 0 }) > 0
  end)
end

local function command(name, argument)
  local params = { command = "pairls." .. name, arguments = { argument or {} } }
  local response = assert(vim.lsp.get_clients()[1]:request_sync("workspace/executeCommand", params, 60000, 0))
  assert(not response.err, vim.inspect(response.err))
  return response.result
end

local function choose(title)
  vim.ui.select = function(items, _, on_choice)
    on_choice(assert(vim.iter(items):find(function(item)
      return item.action.title == "pairls: " .. title
    end)))
  end
  vim.lsp.buf.code_action()
end

local function buffer_text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n") .. "\n"
end

local scenarios = {}

function scenarios.main_job()
  open("a.py")
  vim.api.nvim_buf_set_lines(0, -1, -1, true, { "def f():", "    return '😀'" })
  vim.cmd("normal! 2GVG")
  choose("Add documentation")
  wait_message("Proposed 1 change")
  vim.cmd("normal! \27ggOimport os\27G")
  choose("Accept")
  wait_message("Accepted 1 change. Unsaved: a.py")
  local accepted = buffer_text()
  command("undo")
  wait_message("Undid 1 change")
  wait_for("the progress to end", function()
    return progress[#progress] == "end"
  end)
  return { accepted = accepted, undone = buffer_text(), progress = progress }
end

-- Reports the keys that leave the hunks changed after `u`.
function scenarios.type_and_undo(all_keys)
  open("a.txt")
  command("run", "go")
  wait_message("Proposed")
  local hunks, changed = command("status").hunks, {}
  for _, keys in ipairs(all_keys) do
    vim.cmd("normal! " .. keys)
    command("status")
    vim.cmd("silent undo")
    if not vim.deep_equal(command("status").hunks, hunks) then
      table.insert(changed, keys)
    end
  end
  return { changed = changed }
end

-- Accepts a proposal and saves, then undoes it and saves. Reports the files in between.
function scenarios.round_trip(open_files)
  vim.tbl_map(open, open_files)
  local function save_all()
    for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
      if vim.api.nvim_buf_is_loaded(buffer) and vim.api.nvim_buf_get_name(buffer) ~= "" then
        vim.api.nvim_buf_call(buffer, function()
          vim.cmd("silent write!")
        end)
      end
    end
  end
  command("run", "go")
  wait_message("Proposed")
  local count = #command("status").hunks
  command("accept")
  wait_message(("Accepted %d changes"):format(count))
  save_all()
  local files = {}
  for name, kind in vim.fs.dir(".", { depth = 3 }) do
    files[name] = kind == "file" and vim.fn.readblob(name) or nil
  end
  command("undo")
  wait_message(("Undid %d changes"):format(count))
  save_all()
  assert(#command("status").hunks == count, vim.inspect(command("status").hunks))
  return files
end

io.stdout:write(vim.json.encode(scenarios[arg[2]](vim.json.decode(arg[3]))))
