-- The slash commands that the plugin carries out itself.

local client = require("pairls.client")
local format = require("pairls.format")
local page = require("pairls.page")

local M = {}

local KEYS = [[

# In the prompt

- `Enter` sends, steers a run, or answers a question. `Ctrl-J` starts a line.
- `@` mentions a file, a folder or a symbol.
- `Ctrl-C` stops the run.

# In Normal mode

- `gm` mode, `gM` model, `gp` attach an image, `g%` name the file or not
- `gn` new conversation, `gh` history, `gc` continue
- `gr` review all hunks, `gf` follow a path
- `gy` yank a block of code, `gi` insert it
- `g?` has every key.
]]

local function help()
  client.execute("complete", { text = "/", builtin = true }, function(found)
    local lines = vim.tbl_map(function(item)
      return ("- `%s` %s\n"):format(item.text, format.one_line(item.detail))
    end, found or {})
    page.read("Help", "# Commands\n\n" .. table.concat(lines) .. KEYS, "markdown")
  end)
end

local ACTIONS = {
  ["/help"] = help,
  ["/clear"] = function()
    vim.cmd.Pairls("new")
  end,
  ["/compact"] = function()
    vim.cmd.Pairls("compact")
  end,
}

---@param text string A whole message.
---@param otherwise fun() Sends it as any other. A prompt file of the same name comes first.
function M.run(text, otherwise)
  if not ACTIONS[text] then
    return otherwise()
  end
  client.execute("complete", { text = text, builtin = true }, function(found)
    local is_ours = vim.iter(found or {}):any(function(item)
      return item.text == text and item.builtin
    end)
    if is_ours then
      ACTIONS[text]()
    else
      otherwise()
    end
  end)
end

return M
