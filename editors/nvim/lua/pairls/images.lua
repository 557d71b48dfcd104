-- Attaching images to the next message, and opening those that were sent.

local choose = require("pairls.choose")
local client = require("pairls.client")
local drafts = require("pairls.drafts")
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

---@param name string
---@param bytes string
local function add(name, bytes)
  table.insert(drafts.current().images, { name = name, data = vim.base64.encode(bytes) })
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

---Asks where the image is.
function M.pick()
  local function ask_for_file()
    vim.ui.input({ prompt = "Image: ", completion = "file" }, function(path)
      if path and path ~= "" then
        M.attach_file((path:gsub("\\ ", " ")))
      end
    end)
  end
  choose.action(
    "Attach an image",
    "image",
    { { "From the clipboard", M.attach_clipboard }, { "From a file…", ask_for_file } }
  )
end

---@param image pairls.Image? Nil for all.
function M.detach(image)
  local draft = drafts.current()
  draft.images = vim.tbl_filter(function(other)
    return image ~= nil and other ~= image
  end, draft.images)
  store.on_change({})
end

---Takes them for a message.
---@return string[]? data
---@return fun() give_back For when the message is refused.
function M.take()
  local draft = drafts.current()
  local taken = draft.images
  M.detach()
  local data = vim.tbl_map(function(image)
    return image.data
  end, taken)
  return #data > 0 and data or nil,
    function()
      draft.images = vim.list_extend(taken, draft.images)
      store.on_change({})
    end
end

---Shows an image of the panel's conversation in the system's viewer.
---@param picture pairls.Picture
function M.open(picture)
  local argument = { conversation = store.current().conversation, id = picture.id }
  client.execute("image", argument, function(result)
    if not result then
      return
    end
    local path = ("%s.%s"):format(vim.fn.tempname(), picture.mediaType:match("%w+$"))
    local file = assert(io.open(path, "wb"))
    file:write(vim.base64.decode(result.url:match(",(.*)$")))
    file:close()
    if not vim.ui.open(path) then
      notify.show("No program here shows images. It is in " .. path)
    end
  end)
end

return M
