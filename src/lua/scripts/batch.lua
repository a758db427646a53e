-- The loop that calls a user's function for a batch of points.
local watch = import("watch")

local batch = {}

-- Says what is wrong with the results of a call, or gives nil.
function batch.find_fault(f, results, components, is_number)
  for c = 1, math.max(components, results.n) do
    local value, fault = results[c], nil
    if c > components then
      local plural = components > 1 and "s" or ""
      fault = type(value) ~= "nil" and ("the function returns more than %d value%s"):format(components, plural)
    elseif type(value) == "table" then
      fault = "the function returns a table: return one number for each component, as in `return a, b`"
    elseif type(value) ~= "number" and not (is_number and is_number(value)) then
      fault = ("component %d of the result is %s"):format(c, type(value) == "nil" and "nil" or "a " .. type(value))
    end
    if fault then
      return watch.definition(f) .. ": " .. fault
    end
  end
end

local function repeated(pattern, count, separator)
  local pieces = {}
  for i = 1, count do
    pieces[i] = pattern:gsub("#", i)
  end
  return table.concat(pieces, separator)
end

-- The loop is written out for the function's shape, so that LuaJIT compiles it without any table.
local NARROW_BODY = [[
local $RESULTS, extra = f($ARGUMENTS)
if $FAULTS or extra then check(pack($RESULTS, extra)) end
$STORES]]
local WIDE_BODY = [[
local results = pack(f($ARGUMENTS))
check(results)
for c = 1, $COMPONENTS do out[(c - 1) * stride + i] = results[c] end]]
local MOST_LOCALS = 100
local LOOP = [[
local f, watch, progress, check, pack, type = ...
return function(t, count, stride, x, out)
  for i = 0, count - 1 do
    watch.is_seeded, progress.point = false, i
    %s
  end
end]]

local Doubles = ffi.typeof("double *")

-- Makes a sateen_batch_callback, which returns nothing or the message of its failure. A plain
-- function takes its coordinates as numbers, and no time.
function batch.make(f, ndim, components, is_plain)
  local coordinates = repeated("x[(# - 1) * stride + i]", ndim, ", ")
  local body = (components <= MOST_LOCALS and NARROW_BODY or WIDE_BODY):gsub("%$(%u+)", {
    ARGUMENTS = is_plain and coordinates or "t, {" .. coordinates .. "}",
    COMPONENTS = components,
    RESULTS = repeated("r#", components, ", "),
    FAULTS = repeated('type(r#) ~= "number"', components, " or "),
    STORES = repeated("out[(# - 1) * stride + i] = r#", components, "; "),
  })
  local function check(results)
    local fault = batch.find_fault(f, results, components)
    return fault and error(fault, 0)
  end
  local progress = { point = 0 }
  local loop = assert(loadstring(LOOP:format(body), "=[sateen] loop"))(f, watch, progress, check, pack, type)

  return function(t, count, stride, x, out)
    x = ffi.cast(Doubles, x)
    local ok, message = pcall(loop, t, count, stride, x, ffi.cast(Doubles, out))
    if not ok then
      local point = {}
      for j = 1, ndim do
        point[j] = x[(j - 1) * stride + progress.point]
      end
      return batch.locate(message, point)
    end
  end
end

function batch.locate(message, point)
  local numbers = {}
  for j, x in ipairs(point) do
    numbers[j] = ("%.6g"):format(x)
  end
  local text = type(message) == "string" and message or "an error that is not text"
  return ("%s (at %s)"):format(text, table.concat(numbers, ", "))
end

-- The same for the copy in an image, which also fails if it meets what was not copied, or if
-- it turns out to keep state.
function batch.from_image(text, ndim, components, is_plain)
  local copy, remove_state = import("image").decode(text)
  local call = batch.make(copy, ndim, components, is_plain)
  return function(...)
    watch.trouble = nil
    local failure = call(...) or watch.trouble
    return remove_state() or failure
  end
end

return batch
