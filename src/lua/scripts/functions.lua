-- From a Lua function to a function of the library: a trace if possible, or else calls on the host.
local batch, builtins, captures = import("batch"), import("builtins"), import("captures")
local session, symbols, watch = import("session"), import("symbols"), import("watch")

local functions = {}

local TRACED, HOST_PARALLEL, HOST_SERIAL = 0, 1, 2
local FIRST_PROBES, ALL_PROBES = 4, 16
local NAN = 0 / 0

-- `calls` are some calls of `f`, which tell whether threads may use copies of it.
function functions.on_host(f, ndim, components, is_plain, calls, known_trouble)
  local trouble, scratch, record = known_trouble, nil, nil
  if not trouble then
    trouble, scratch = session.find_serial_trouble(f, calls)
  end
  local function refresh_image()
    if not watch.is_active and (not record or captures.find_change(record)) then
      record = captures.record(f, true)
      return import("image").encode(record, f, scratch)
    end
  end
  local loop = batch.make(f, ndim, components, is_plain)
  return native.host(thread, loop, ndim, components, is_plain, not trouble and refresh_image), trouble
end

local function make_call(f, t, point)
  return function()
    return f(t, { unpack(point) })
  end
end

local function busiest_line()
  local best
  for place, count in pairs(symbols.decisions) do
    local lead = best and count - symbols.decisions[best] or 1
    if lead > 0 or (lead == 0 and place < best) then
      best = place
    end
  end
  return best
end

-- Gives a handle and the error of a path that fails, or else nil and the trouble.
local function trace(f, job, record)
  local failure, reads_data, written
  symbols.decisions = {}
  local trouble, handle, reason = session.run(record, symbols.replacements, function(current)
    local fill
    written = current.written
    local function run_path(engine, nodes)
      symbols.trace, symbols.validity = engine, nil
      local point = {}
      for j = 1, job.ndim do
        point[j] = symbols.from_node(native.argument(engine, j))
      end
      local time = symbols.from_node(native.argument(engine, 0))
      current.lookups:cover(point)
      local results = current:attempt(function() return f(time, point) end, fill)
      local fault = results.failure and results.failure.text
        or batch.find_fault(f, results, job.components, symbols.is_symbol)
      if results.failure and not results.failure.is_own then
        watch.note("cannot be traced (" .. fault .. ")")
      end
      failure, reads_data = failure or fault, reads_data or symbols.validity ~= nil
      nodes = ffi.cast("int32_t *", nodes)
      for c = 1, job.components do
        local result = fault and NAN or symbols.validity and results[c] * symbols.validity or results[c]
        nodes[c - 1] = symbols.to_node(result) or 0
      end
      symbols.trace = nil
      return not watch.trouble
    end

    local function call(out, t, ...)
      local results = current:call(make_call(f, t, { ... }))
      if watch.trouble or batch.find_fault(f, results, job.components) then
        return false
      end
      out = ffi.cast("double *", out)
      for c = 1, job.components do
        out[c - 1] = results[c]
      end
      return true
    end

    for i, expected in ipairs(job.first_results or {}) do
      if not session.agree(current:call(job.calls[i]), expected) then
        watch.note("gives another result each time it is called", nil, true)
      end
    end
    if watch.trouble then
      return
    end
    local first, first_reason = native.trace(job.domain, job.components, run_path, call)
    if first then
      current:check_for_state(function(next_fill)
        fill = next_fill
        local again = native.trace(job.domain, job.components, run_path, call)
        return again and native.equal(again, first)
      end)
    end
    return first, first_reason
  end)
  if not trouble and not handle then
    local is_about_paths = reason:find("paths") or reason:find("loops")
    trouble = { reason = reason, place = is_about_paths and busiest_line() or nil }
  end
  for host in pairs(record.hosts) do
    trouble = trouble or host:find_trouble(record, written)
  end
  if trouble then
    return nil, trouble
  elseif reads_data and not failure then
    return handle, watch.definition(f) .. ": a table or field has no value beyond its range"
  end
  return handle, failure
end

-- A changed value is harmless only if the function still gives the same graph.
local function guard_captures(f, job, record, handle)
  local into_hosts = false
  for host in pairs(record.hosts) do
    into_hosts = into_hosts or host.is_captured
  end
  job.first_results, record = nil, into_hosts and captures.record(f, true) or record
  return native.guard(thread, handle, function()
    local change = not watch.is_active and captures.find_change(record)
    if change then
      local retraced = trace(f, job, captures.record(f))
      if not (retraced and native.equal(retraced, handle)) then
        local message = "%s: '%s' has changed since the function was traced; make the function again"
        return message:format(watch.definition(f), change)
      end
      record = captures.record(f, into_hosts)
    end
  end)
end

-- Calls the function as it is, to learn how many values it returns and whether it works at all.
local function probe(f, job, record)
  local points, most = {}, 1
  job.calls, job.first_results = {}, {}
  for i = 1, ALL_PROBES do
    points[i] = { native.sample(job.domain, i - 1) }
    job.calls[i] = make_call(f, job.time, points[i])
  end
  for i = 1, FIRST_PROBES do
    job.first_results[i] = session.try(job.calls[i])
    captures.restore(record)
    most = math.max(most, job.first_results[i].n)
  end
  job.components = job.components > 0 and job.components or most
  for i, results in ipairs(job.first_results) do
    local fault = results.failure and results.failure.text or batch.find_fault(f, results, job.components)
    if fault then
      error(batch.locate(fault, points[i]), 0)
    end
  end
end

-- A table or field stands for its values at xn. function(x) would silently get the time.
local function with_signature(f)
  local name = debug.getlocal(f, 1)
  if builtins.parts[f] and not builtins.parts[f].inner then
    local function at_position(_, xn)
      return f(unpack(xn))
    end
    watch.origins[at_position] = watch.definition(f)
    return at_position
  elseif name and name:find("^[rvxyzRVXYZ]") and debug.getinfo(f, "u").nparams == 1 then
    local message = "%s: the first parameter is the time, not '%s': write function(t, xn), and read xn[1]"
    error(message:format(watch.definition(f), name), 0)
  end
  return f
end

-- Returns a handle, and the mode, note and is_random of a sateen_lua_report. Nothing can change the
-- variables of a frozen function, so its trace needs no guard.
function functions.convert(f, domain, ndim, components, time, is_frozen)
  f = with_signature(f)
  local job = { domain = domain, ndim = ndim, components = components, time = time }
  local record = captures.record(f)
  probe(f, job, record)
  for host in pairs(record.hosts) do
    host:prepare()
  end
  local handle, outcome = trace(f, job, record)
  if handle then
    return is_frozen and handle or guard_captures(f, job, record, handle), TRACED, outcome or ""
  end

  -- Trouble on a branch that the probes miss still rules out threads.
  local trouble
  handle, trouble = functions.on_host(f, ndim, job.components, false, job.calls, outcome.is_serial and outcome)
  local cause = trouble or outcome
  local note = ("%s: the function %s, so it runs on the host, on %s"):format(
    cause.place or watch.definition(f), cause.reason, trouble and "one thread" or "all threads")
  return handle, trouble and HOST_SERIAL or HOST_PARALLEL, note, cause.reason:find(watch.RUNNING_GENERATOR) ~= nil
end

return functions
