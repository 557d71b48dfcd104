# The globals that selene accepts: Lua 5.1, plus what Neovim adds.
base: lua51
globals:
  vim:
    any: true
  # selene's lua51 library does not know these files' methods.
  io.stdout:
    any: true
  io.stderr:
    any: true
