-- The highlight groups. All are defaults, so a colour scheme or the user may set them.

local M = {}

local LINKS = {
  PairlsTitle = "Title",
  PairlsDim = "Comment",
  PairlsKey = "Special",
  PairlsMode = "Function",
  PairlsStep = "Identifier",
  PairlsReasoning = "Comment",
  PairlsTool = "Normal",
  PairlsActive = "DiagnosticInfo",
  PairlsOk = "DiagnosticOk",
  PairlsWarning = "DiagnosticWarn",
  PairlsError = "DiagnosticError",
  PairlsTrack = "NonText",
  PairlsPlus = "Added",
  PairlsMinus = "Removed",
}

-- Many schemes give DiffDelete no background and DiffAdd a foreground, which would hide the syntax.
local TINTS = {
  PairlsOldText = { 0xf04050, "DiffDelete" },
  PairlsNewText = { 0x30c060, "DiffAdd" },
  PairlsOldWord = { 0xf04050, "DiffText", 0.42 },
  PairlsNewWord = { 0x30c060, "DiffText", 0.42 },
  PairlsConflict = { 0xf0b030, "DiffChange" },
  PairlsCode = { 0x707480, "CursorLine" },
  PairlsUserText = { 0x6090f0, "CursorLine" },
}

---@type table<string, integer>
local mixed = {}

---@param colour integer
---@param strength number
---@return integer
local function tint(colour, strength)
  local normal = vim.api.nvim_get_hl(0, { name = "Normal", link = false }).bg
  local background = normal or (vim.o.background == "dark" and 0x14161b or 0xffffff)
  local sum = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local from, to = math.floor(background / unit) % 256, math.floor(colour / unit) % 256
    sum = sum + math.floor(from + (to - from) * strength) * unit
  end
  return sum
end

function M.define()
  for group, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, group, { default = true, link = link })
  end
  vim.api.nvim_set_hl(0, "PairlsLink", { default = true, underline = true })
  for group, source in pairs(TINTS) do
    local plain = vim.api.nvim_get_hl(0, { name = source[2], link = false })
    -- A tint of ours was mixed for the background of its time, so it may be replaced.
    local is_ours = mixed[group] and vim.api.nvim_get_hl(0, { name = group }).bg == mixed[group]
    mixed[group] = tint(source[1], source[3] or 0.16)
    vim.api.nvim_set_hl(
      0,
      group,
      { default = not is_ours, bg = mixed[group], ctermbg = plain.ctermbg, ctermfg = plain.ctermfg }
    )
  end
end

return M
