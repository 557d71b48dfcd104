-- The images that go with the next message.

local notify = require("pairls.notify")
local store = require("pairls.store")

local M = {}

local MAX_BYTES, CLIPBOARD_MS = 5 * 1024 * 1024, 5000
---Each with the variable that shows that its display is there.
local CLIPBOARDS = {
  { { "wl-paste", "--no-newline", "--type", "image/png" }, "WAYLAND_DISPLAY" },
  { { "xclip", "-selection", "clipboard", "-target", "image/png", "-out" }, "DISPLAY" },
  { { "pngpaste", "-" } },
}

---@class pairls.Image
---@field name string
---@field data string In base64.

---@type pairls.Image[]
M.attached = {}

---@param name string
---@param bytes string
local function add(name, bytes)
  table.insert(M.attached, { name = name, data = vim.base64.encode(bytes) })
  store.on_change({})
end

---@param path string
---@return boolean attached
function M.attach_file(path)
  path = vim.fs.normalize(path)
  local stat = vim.uv.fs_stat(path)
  local file = stat and stat.type == "file" and io.open(path, "rb")
  if not file then
    notify.error(("Cannot read the file %s."):format(path))
    return false
  end
  local bytes = file:read(MAX_BYTES + 1) or ""
  file:close()
  if #bytes > MAX_BYTES then
    notify.error(("%s is larger than 5 MiB."):format(path))
    return false
  end
  add(vim.fs.basename(path), bytes)
  return true
end

---@return boolean attached
function M.attach_clipboard()
  local tool = vim.iter(CLIPBOARDS):find(function(each)
    return vim.fn.executable(each[1][1]) == 1 and (not each[2] or vim.env[each[2]] ~= nil)
  end)
  if not tool then
    notify.error("Name a file, or install wl-paste, xclip or pngpaste to attach the clipboard.")
    return false
  end
  local result = vim.system(tool[1]):wait(CLIPBOARD_MS)
  -- xclip gives whatever it holds, whichever type was asked for.
  if not (result and result.code == 0 and vim.startswith(result.stdout or "", "\137PNG")) then
    notify.error("The clipboard holds no image.")
    return false
  end
  add("clipboard.png", result.stdout)
  return true
end

---@param image pairls.Image? Nil for all.
function M.detach(image)
  M.attached = vim.tbl_filter(function(other)
    return image ~= nil and other ~= image
  end, M.attached)
  store.on_change({})
end

---Takes them for a message.
---@return string[]? data
---@return fun() give_back For when the message is refused.
function M.take()
  local taken = M.attached
  M.detach()
  local data = vim.tbl_map(function(image)
    return image.data
  end, taken)
  return #data > 0 and data or nil,
    function()
      M.attached = vim.list_extend(taken, M.attached)
      store.on_change({})
    end
end

return M
