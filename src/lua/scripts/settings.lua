-- Running an input file with some of its variables held at given values.
local captures, code, keys = import("captures"), import("code"), import("keys")

local settings = {}

local function refuse(path, name, reason)
  error(("%s: cannot set '%s': %s"):format(path, name, reason), 0)
end

-- Makes a function that checks the value that the file itself gives to a held variable.
local function assignment_checker(path, values)
  local is_assigned = {}
  return function(name, own)
    if own == nil or (is_assigned[name] and captures.is_same(own, values[name])) then
      return
    elseif is_assigned[name] then
      -- After `Te = 40; Te = Te * eV`, a setting could be meant for either.
      refuse(path, name, "the file assigns to it twice, so give the second value another name")
    elseif type(own) == "boolean" then
      if values[name] ~= 0 and values[name] ~= 1 then
        refuse(path, name, "it is true or false in the file, so give 1 or 0")
      end
      values[name] = values[name] == 1 -- To Lua, the number 0 is true.
    elseif type(own) ~= "number" then
      refuse(path, name, ("it is a %s in the file, not a number"):format(type(own)))
    end
    is_assigned[name] = true
  end
end

-- Holds the chunk's own locals, by setting them again before each instruction that it executes.
local function hold_locals(chunk, values, used, check_assignment)
  debug.sethook(function()
    if debug.getinfo(2, "f").func ~= chunk then
      return
    end
    for index = 1, math.huge do
      local name, own = debug.getlocal(2, index)
      -- Temporaries, and all that is declared in a loop, follow a name in parentheses.
      if not name or name:find("^%(") then
        return
      elseif values[name] ~= nil then
        if not (used[name] == "as a local" and captures.is_same(own, values[name])) then
          check_assignment(name, own)
        end
        debug.setlocal(2, index, values[name])
        used[name] = "as a local"
      end
    end
  end, "", 1)
end

local function may_have_local(source, values)
  for names in source:gmatch("%f[%w_]local%s+([%w_,%s]+)") do
    for name in names:gmatch("[%w_]+") do
      if values[name] then
        return true
      end
    end
  end
  return false
end

-- Returns what the chunk returns. A setting that nothing reads is an error.
function settings.run(chunk, source, path, values)
  if not next(values) then
    return chunk()
  end
  local used, check_assignment = code.scan(chunk, {}, { assigned = {} }), assignment_checker(path, values)
  local holding = {
    __index = function(_, name)
      used[name] = used[name] or values[name] ~= nil
      return values[name]
    end,
    __newindex = function(_, name, value)
      if values[name] == nil then
        rawset(globals, name, value)
      else
        check_assignment(name, value)
      end
    end,
  }
  for name in pairs(values) do
    rawset(globals, name, nil)
  end
  setmetatable(globals, holding)
  if may_have_local(source, values) then
    jit.off(chunk)
    hold_locals(chunk, values, used, check_assignment)
  end
  local ok, result = pcall(chunk)
  debug.sethook()
  if getmetatable(globals) == holding then
    setmetatable(globals, nil)
  end
  if not ok then
    error(result, 0)
  end

  local assigned = captures.record(result, true).traits.assigned
  for _, name in ipairs(keys.sorted(values)) do
    if used[name] == "as a local" and select(2, source:gsub("%f[%w_]" .. name .. "%f[^%w_]", "")) == 1 then
      used[name] = false
    end
    if assigned[name] then
      refuse(path, name, "one of the functions assigns to it, so move that line out of the function")
    elseif not used[name] then
      local candidates = {}
      for other, is_read in pairs(used) do
        if is_read and type(rawget(globals, other)) == "number" then
          candidates[#candidates + 1] = other
        end
      end
      for other in source:gmatch("%f[%w_]local%s+([%a_][%w_]*)%s*=") do
        if other ~= name then
          candidates[#candidates + 1] = other
        end
      end
      table.sort(candidates)
      refuse(path, name, "the file uses no global or top-level local of that name" .. (keys.suggestion(name, candidates) or ""))
    end
    rawset(globals, name, values[name])
  end
  return result
end

return settings
