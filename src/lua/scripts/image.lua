-- A function and all that it can reach as a string, from which other Lua states make copies.
--
-- The string is a sequence of values, each a letter, a length, a colon and that many bytes. It has
-- the count of objects, each one's bytecode or nil for a table, their contents, the function,
-- the slots that are scratch space, and whether the function can write to tables at all.
local builtins, captures, watch = import("builtins"), import("captures"), import("watch")

local image = {}

local table_writers = { [rawset] = true, [table.insert] = true, [table.remove] = true, [table.sort] = true, [table.move] = true }

function image.encode(record, root, scratch)
  local pieces, writes_table = {}, record.traits.writes_table or false

  local function describe(value, holder, key)
    local kind, part = type(value), builtins.parts[value]
    if kind == "nil" then
      return "0", ""
    elseif kind == "boolean" then
      return value and "T" or "F", ""
    elseif kind == "number" then
      return "n", ("%.17g"):format(value)
    elseif kind == "string" then
      return "s", value
    elseif part and part.inner then
      return describe(part.inner, holder, key)
    elseif part then
      return "d", native.address(part.handle)
    elseif record.holder_of[value] then
      return "o", tostring(record.holder_of[value].number)
    elseif builtins.name_of[value] then
      return "b", builtins.name_of[value]
    elseif builtins.is_integer(value) then
      return ffi.istype("int64_t", value) and "i" or "u", ffi.string(ffi.new("uint64_t[1]", value), 8)
    end
    return "w", kind .. " " .. (holder and captures.name(holder, key) or "?")
  end

  local function put(value, holder, key)
    local letter, bytes = describe(value, holder, key)
    pieces[#pieces + 1] = letter .. #bytes .. ":" .. bytes
  end

  put(#record.holders)
  for _, holder in ipairs(record.holders) do
    put(holder.is_function and string.dump(holder.object) or nil)
  end
  for _, holder in ipairs(record.holders) do
    put(holder.is_environment or false)
    put((holder.is_function and debug.getfenv or debug.getmetatable)(holder.object))
    for key, value in pairs(holder.values) do
      put(key)
      put(value, holder, key)
      writes_table = writes_table or table_writers[value] or false
    end
    put(nil)
    for index, owner in pairs(holder.shared or {}) do
      put(index)
      put(owner[1].object)
      put(owner[2])
    end
    put(nil)
  end
  put(root)
  for holder, keys in pairs(scratch) do
    for key in pairs(keys) do
      put(holder.object)
      put(key)
    end
  end
  put(nil)
  put(writes_table)
  return table.concat(pieces)
end

local function integer_reader(ctype)
  return function(bytes)
    return ffi.cast(ctype, bytes)[0]
  end
end

-- Makes a function that undoes what calls have left outside scratch space, and says whether they
-- left anything. A list that is scratch space may be used to any length.
local function state_remover(record, scratch)
  return function()
    local has_state = false
    for _, change in ipairs(captures.restore(record)) do
      local holder, key = change[1], change[2]
      local keys = scratch[holder.object] or {}
      has_state = has_state or not (keys[key] or (keys[1] and type(key) == "number" and not holder.is_function))
    end
    return has_state
  end
end

-- Returns the copy, and a state_remover() for it.
function image.decode(text)
  local objects, position = {}, 1
  local readers = {
    ["0"] = function() end,
    T = function() return true end,
    F = function() return false end,
    n = tonumber,
    s = tostring,
    i = integer_reader("const int64_t *"),
    u = integer_reader("const uint64_t *"),
    o = function(number) return objects[tonumber(number)] end,
    b = function(name) return watch.replacements[name] or assert(builtins.by_name[name]) end,
    d = function(address)
      return function(...) return watch.look_up(address, "?", ...) end
    end,
    w = function(words)
      local kind, name = words:match("(%a+) (.*)")
      return watch.foreign_tripwire(name, kind)
    end,
  }

  local function take()
    local letter, length, start = text:match("^(.)(%d+):()", position)
    position = start + length
    return (readers[letter](text:sub(start, position - 1)))
  end

  for number = 1, take() do
    local code = take()
    objects[number] = code and assert(loadstring(code)) or {}
  end
  local holders = {}
  for number, object in ipairs(objects) do
    local is_function = type(object) == "function"
    local holder = { object = object, is_function = is_function, is_whole = true, keys = {}, values = {} }
    holders[number], holder.is_environment = holder, take()
    local outer = take()
    for key in take do
      holder.keys[key], holder.values[key] = true, take()
      captures.set(holder, key, holder.values[key])
    end
    for index in take do
      debug.upvaluejoin(object, index, take(), take())
    end
    (is_function and debug.setfenv or debug.setmetatable)(object, outer)
  end
  local root, scratch = take(), {}
  for object in take do
    scratch[object] = scratch[object] or {}
    scratch[object][take()] = true
  end
  local writes_table, writable = take(), {}
  for _, holder in ipairs(holders) do
    if writes_table or holder.is_function or holder.is_environment then
      writable[#writable + 1] = holder
    end
  end
  return root, state_remover({ holders = writable }, scratch)
end

return image
