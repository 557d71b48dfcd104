-- The Neovim config of editors/try: the plugin, a few keys, and a line of hints.

package.path = vim.fs.dirname(debug.getinfo(1, "S").source:sub(2)) .. "/?.lua;" .. package.path
local task = require("task")

local HINTS = {
  start = ("This function is unsaved. Type  gra  and choose '%s'."):format(task.action),
  running = "The model is working, and you can keep typing.  Space s  stops it.",
  review = "Space, then:  n next hunk   a accept   r reject   v view all   d diff   u undo",
  again = "Space, then:  p panel   e edit the selection   u undo.   Quit with  :qa!",
}
local KEYS = {
  p = "toggle",
  e = "edit",
  s = "stop",
  n = "next",
  a = "accept",
  r = "reject",
  v = "review",
  d = "diff",
  u = "undo",
}

---@param hint string
local function show_hint(hint)
  vim.o.tabline = "%#PmenuSel# " .. hint .. "%<"
end

task.load_plugin()
for key, name in pairs(KEYS) do
  vim.keymap.set({ "n", "x" }, "<Space>" .. key, ("<Plug>(pairls-%s)"):format(name))
end

vim.o.number = true
vim.o.showtabline = 2
vim.o.laststatus = 3
vim.o.statusline =
  " %t%{&modified && &buftype == '' ? ' [unsaved]' : ''}%=%{v:lua.require'pairls'.statusline()} "
vim.opt.shortmess:append("I")

vim.api.nvim_create_autocmd("User", {
  pattern = "PairlsStatus",
  callback = function()
    local status = require("pairls").statusline()
    show_hint(
      status:find("working") and HINTS.running
        or status:find("hunk") and HINTS.review
        or HINTS.again
    )
  end,
})

vim.api.nvim_create_autocmd("VimEnter", {
  -- Scheduled, so that the file's own autocommands run and the selection outlives startup.
  callback = vim.schedule_wrap(function()
    show_hint(task.prepare() and HINTS.start or "pairls is not running. Quit with  :qa!")
  end),
})
