-- Calling a user's function under watch. For a while, what it can reach is replaced: builtins by
-- ones that accept symbols, and compiled code by tripwires. Each call starts from the same state.
local builtins, captures = import("builtins"), import("captures")
local Lookups, symbols, watch = import("lookups"), import("symbols"), import("watch")

-- After looking at this many slots without finding a change, a session looks only at its end.
local MOST_CLEAN_WORK = 2 ^ 20

local Session = {}
Session.__index = Session

function Session:replace_surroundings(replacements)
  self.lookups = Lookups.new(self.record)
  local stand_ins = {
    [getmetatable] = function(value)
      return self.lookups:metatable_of(value)
    end,
  }
  for _, holder in ipairs(self.record.holders) do
    for key, value in pairs(holder.values) do
      local name = builtins.name_of[value]
      if name then
        stand_ins[value] = stand_ins[value] or replacements[name]
      elseif builtins.is_foreign(value) and not stand_ins[value] then
        stand_ins[value] = watch.foreign_tripwire(captures.name(holder, key), type(value))
      end
      if stand_ins[value] then
        self.replaced[#self.replaced + 1] = { holder, key, value }
        self.has_upvalues = self.has_upvalues or holder.is_function
        holder.values[key] = stand_ins[value]
        captures.set(holder, key, stand_ins[value])
      end
    end
  end
end

function Session:restore_surroundings()
  local change = captures.restore(self.record)[1]
  if change then
    watch.note(("keeps state between calls in '%s'"):format(captures.name(change[1], change[2])), nil, true)
  end
  for _, slot in ipairs(self.replaced) do
    slot[1].values[slot[2]] = slot[3]
    captures.set(slot[1], slot[2], slot[3])
  end
  if self.lookups then
    self.lookups:uncover()
  end
end

-- The function's own errors come from error() and assert(), or from a nil. Any other may be the
-- fault of a symbol.
local function describe_error(message)
  local raiser = debug.getinfo(2, "f").func
  local text = type(message) == "string" and message or "an error that is not text"
  return { text = text, is_own = raiser == error or raiser == assert or text:find("nil") ~= nil }
end

local function collect(ok, ...)
  return ok and pack(...) or { failure = ..., n = 0 }
end

-- Gives { values... }, or { failure = { text, is_own } }.
local function try(call)
  return collect(xpcall(call, describe_error))
end

-- As try(), and leaves the state as it was. `fill` says what written slots hold beforehand.
function Session:attempt(call, fill)
  for holder, keys in pairs(fill and self.written or {}) do
    for key, slot in pairs(keys) do
      captures.set(holder, key, slot[fill])
    end
  end
  watch.is_seeded = false
  local results = symbols.trace and self.lookups:covering_new_tables(function() return try(call) end) or try(call)
  self.work = self.work + self.record.size
  if self.work > MOST_CLEAN_WORK and not next(self.written) then
    return results
  end
  for _, change in ipairs(captures.restore(self.record)) do
    local holder, key, value = change[1], change[2], change[3]
    self.written[holder] = self.written[holder] or {}
    local slot = self.written[holder][key]
    if not slot then
      slot, self.written_count = { name = captures.name(holder, key) }, self.written_count + 1
    end
    self.written[holder][key] = slot
    slot.tripwire = slot.tripwire or watch.tripwire(("keeps state between calls in '%s'"):format(slot.name))
    if not rawequal(value, slot.tripwire) then
      slot.latest = symbols.is_symbol(value) and slot.tripwire or value
    end
    if self.lookups.captured[holder.object] then
      watch.note("indexes a table that it changes by a value that depends on its arguments")
    end
  end
  return results
end

local function agree(a, b)
  for i = 1, math.max(a.n, b.n) do
    if not captures.is_same(a[i], b[i]) then
      return false
    end
  end
  return not a.failure == not b.failure
end

function Session:note_state()
  local names, seen = {}, {}
  for _, keys in pairs(self.written) do
    for _, slot in pairs(keys) do
      if not seen[slot.name] then
        names[#names + 1], seen[slot.name] = slot.name, true
      end
    end
  end
  table.sort(names)
  local list = table.concat(names, "' or '", 1, math.min(#names, 3))
  watch.note(("keeps state between calls in '%s'"):format(list), nil, true)
end

-- A variable that is only scratch space can hold anything beforehand. So `is_unchanged(fill)` repeats
-- some work with tripwires, and then with the latest values, in all that calls have written to. If
-- the same work then writes to new slots, as when it appends to a list, that is state too.
function Session:check_for_state(is_unchanged)
  local count = self.written_count
  for _, fill in ipairs(next(self.written) and { "tripwire", "latest" } or {}) do
    if not watch.trouble and not (is_unchanged(fill) and self.written_count == count) then
      self:note_state()
    end
  end
end

-- A direct call.
function Session:call(call)
  local results = self:attempt(call)
  self:check_for_state(function(fill)
    return agree(results, self:attempt(call, fill))
  end)
  return results
end

-- Runs `work(session)`, and returns the trouble that was noted, if any, and then its results.
local function run(record, replacements, work)
  ensure(not watch.is_active, "cannot make a function while another is being traced")
  local session = setmetatable({ record = record, replaced = {}, written = {}, written_count = 0, work = 0 }, Session)
  watch.is_active, watch.trouble = true, nil
  local results = pack(pcall(function()
    session:replace_surroundings(replacements)
    -- Compiled code has the values of constant upvalues built in.
    if session.has_upvalues then
      jit.flush()
    end
    return work(session)
  end))
  session:restore_surroundings()
  if session.has_upvalues then
    jit.flush()
  end
  watch.is_active, symbols.trace = false, nil
  ensure(results[1], results[2])
  return watch.trouble, unpack(results, 2, results.n)
end

-- Why copies of `f` cannot stand in for it, judging by these calls of it. If they can, nil and the
-- slots that it uses as scratch space.
local function find_serial_trouble(f, calls)
  return run(captures.record(f, true), watch.replacements, function(session)
    for _, call in ipairs(calls) do
      if not agree(session:call(call), session:attempt(call)) then
        watch.note("gives another result each time it is called", nil, true)
      end
    end
    return session.written
  end)
end

return { run = run, agree = agree, try = try, find_serial_trouble = find_serial_trouble }
