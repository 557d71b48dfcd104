-- The keys of the panel's parts.

local chat = require("pairls.panel.chat")
local completion = require("pairls.panel.completion")
local diff = require("pairls.diff")
local images = require("pairls.images")
local links = require("pairls.links")
local panel = require("pairls.panel")
local prompt = require("pairls.panel.prompt")
local question = require("pairls.question")
local queue = require("pairls.review.queue")
local reading = require("pairls.panel.reading")
local request = require("pairls.request")
local review = require("pairls.review")
local sheet = require("pairls.panel.sheet")
local store = require("pairls.store")
local todos = require("pairls.todos")

local M = {}

---@alias pairls.Map fun(keys: string[], description: string, action: string|function, mode: string?)

---@param name "open"|"view"|"swap"|"remove"
---@return fun()
local function on_row(name)
  return function()
    local action = sheet.target()[name]
    if action then
      action()
      panel.draw()
    elseif name == "open" and links.at_cursor() then
      reading.follow()
    end
  end
end

---@type table<pairls.Part, fun(map: pairls.Map, buffer: integer)>
local PARTS = {}

function PARTS.prompt(map, buffer)
  map({ "<CR>" }, "Send", prompt.send)
  vim.keymap.set("i", "<CR>", function()
    return completion.is_choosing() and "<C-y>"
      or (vim.fn.pumvisible() == 1 and "<C-e>" or "")
        .. "<Cmd>lua require('pairls.panel.prompt').send()<CR>"
  end, { buffer = buffer, expr = true, desc = "Send" })
  for key, move in pairs({ ["<Tab>"] = "<C-n>", ["<S-Tab>"] = "<C-p>" }) do
    vim.keymap.set("i", key, function()
      return vim.fn.pumvisible() == 1 and move or key
    end, { buffer = buffer, expr = true, desc = "Move in the menu" })
  end
  map({ "<S-CR>" }, "Start a new line", "<C-j>", "i")
  map({ "<C-c>" }, "Stop the run", function()
    if store.is_busy(store.current()) then
      request.stop()
    else
      vim.cmd.stopinsert()
    end
  end, "i")
  for number = 1, 9 do
    vim.keymap.set("n", tostring(number), function()
      -- With a draft in the box, it is a count.
      return store.current().question
          and prompt.is_empty()
          and ("<Cmd>lua require('pairls.question').press(%d)<CR>"):format(number)
        or tostring(number)
    end, { buffer = buffer, expr = true, desc = "Give this answer" })
  end
  vim.api.nvim_create_autocmd("InsertCharPre", {
    buffer = buffer,
    callback = function()
      prompt.on_character(buffer, vim.v.char)
    end,
  })
  completion.attach(buffer)
  vim.api.nvim_create_autocmd(
    { "TextChanged", "TextChangedI", "TextChangedP" },
    { buffer = buffer, callback = panel.draw }
  )
end

function PARTS.chat(map)
  map({ "<CR>" }, "Follow this path, or fold or unfold", reading.open)
  map({ "<2-LeftMouse>" }, "Follow this path, or fold or unfold", reading.click)
  map({ "<Tab>", "za" }, "Fold or unfold", chat.toggle)
  map({ "gi" }, "Insert this block of code", reading.insert)
  map({ "R" }, "Rewind to before this message", function()
    panel.rewind(chat.index_at_cursor())
  end)
end

function PARTS.steps(map)
  map({ "<CR>", "<Tab>", "za", "<2-LeftMouse>" }, "Fold or unfold", on_row("open"))
end

function PARTS.plan(map)
  ---@param edit fun(todo: pairls.Todo, by: any)
  ---@param by integer?
  local function on_todo(edit, by)
    return function()
      local todo = sheet.target().todo
      if todo then
        edit(todo, by)
        panel.draw()
      end
    end
  end
  map({ "<CR>", "<2-LeftMouse>" }, "Do what this row offers", on_row("open"))
  map({ "cc" }, "Reword this todo", on_todo(todos.reword))
  map({ "dd" }, "Remove this todo", on_todo(todos.remove))
  map({ "x" }, "Tick this todo", on_todo(todos.tick))
  map({ "s" }, "Set this todo's status", on_todo(todos.pick_status))
  map({ "J" }, "Move this todo down", on_todo(todos.move, 1))
  map({ "K" }, "Move this todo up", on_todo(todos.move, -1))
  for key, offset in pairs({ o = 1, O = 0 }) do
    map({ key }, "Add a todo", function()
      local beside = sheet.target().todo
      todos.add("", beside, beside and offset or 1)
      panel.draw()
    end)
  end
end

---@param command "accept"|"reject"
local function decide_row(command)
  local target = sheet.target()
  if target.uri then
    review.decide(command, queue.in_file(vim.uri_to_fname(target.uri)), { stays = true })
  elseif target.all then
    review.all(command)
  end
end

function PARTS.tray(map)
  map({ "<CR>", "<2-LeftMouse>" }, "Do what this row offers", on_row("open"))
  map({ "v" }, "View this question, error, finding, attempt or job's log", on_row("view"))
  map({ "s" }, "Swap this attempt in", on_row("swap"))
  map({ "x" }, "Remove this image, dismiss this finding, or stop this job", on_row("remove"))
  map({ "u" }, "Undo the last accept or reject", review.undo)
  map({ "d" }, "Show the diff", function()
    local uri = sheet.target().uri
    diff.open(uri and vim.uri_to_fname(uri))
  end)
  for key, command in pairs({ a = "accept", r = "reject" }) do
    map({ key }, command .. " this file, or on the heading all", function()
      decide_row(command)
    end)
  end
  for number = 1, 9 do
    map({ tostring(number) }, "Give this answer", function()
      question.press(number)
    end)
  end
end

---@param part pairls.Part
---@param buffer integer
function M.bind(part, buffer)
  ---@type pairls.Map
  local function map(keys, description, action, mode)
    for _, key in ipairs(keys) do
      vim.keymap.set(
        mode or "n",
        key,
        action,
        { buffer = buffer, nowait = true, desc = description }
      )
    end
  end
  map({ "q" }, "Close the panel", panel.close)
  map({ "<C-c>" }, "Stop the run", "<Cmd>Pairls stop<CR>")
  map({ "gm" }, "Pick the mode", "<Cmd>Pairls mode<CR>")
  map({ "go" }, "Set the mode's options", "<Cmd>Pairls options<CR>")
  map({ "gM" }, "Pick the model", "<Cmd>Pairls model<CR>")
  map({ "gn" }, "Start a new conversation", "<Cmd>Pairls new<CR>")
  map({ "gh" }, "Pick from the history", "<Cmd>Pairls history<CR>")
  map({ "ga" }, "Answer the question", "<Cmd>Pairls answer<CR>")
  map({ "gc" }, "Continue the run", "<Cmd>Pairls continue<CR>")
  map({ "gb" }, "Bring the parked hunks along", "<Cmd>Pairls bring<CR>")
  map({ "gj" }, "Pick a job", "<Cmd>Pairls jobs<CR>")
  map({ "gp" }, "Attach the clipboard's image", "<Cmd>Pairls attach<CR>")
  map({ "gP" }, "Attach an image", images.pick)
  map({ "g%" }, "Name the current file in messages, or not", request.toggle_file)
  map({ "gr" }, "Review all hunks", "<Cmd>Pairls review<CR>")
  map({ "gf", "gF" }, "Follow this path", reading.follow)
  map({ "gy" }, "Yank this block of code", reading.yank)
  map({ "g?" }, "Show the keys", "<Cmd>help pairls-panel<CR>")
  if part ~= "prompt" then
    map({ "i" }, "Go to the prompt", panel.enter_prompt)
  end
  PARTS[part](map, buffer)
end

return M
