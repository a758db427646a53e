-- Reading an input file into a list of fields, each a table of checked keys.
local keys = import("keys")
local species = import("species")
local splines = import("splines")

local input = {}

local common_keys = {
  lower = "numbers",
  upper = "numbers",
  cells = "counts",
  basis = { "serendipity", "tensor", "hybrid", "gkhybrid", "spline" },
  polyOrder = "count",
  cdim = "count",
  quadrature = { "gauss", "lobatto" },
  numQuad = "count_or_counts",
  nodal = "boolean",
  time = "number",
  times = "numbers",
  init = "function",
  mapc2p = "function",
  species = "text",
  fields = function() return nil, "a field cannot have fields of its own" end,
  -- Gkeyll's inputs have these, and they do not change a projection.
  periodicDirs = "table",
  decompCuts = "table",
}

local MOST_DIRECTIONS = 6

local function overlay(base, top)
  local both = {}
  for _, layer in ipairs({ base, top }) do
    for key, value in pairs(layer) do
      both[key] = value
    end
  end
  return both
end

local function read_source(path, most_bytes)
  local file, reason = io.open(path, "rb")
  if not file then
    error("cannot read " .. reason, 0)
  end
  local source
  source, reason = file:read(most_bytes + 1)
  file:close()
  if reason then
    error(("cannot read %s: %s"):format(path, reason), 0)
  end
  source = source or ""
  if #source > most_bytes then
    error(("%s is larger than %d bytes"):format(path, most_bytes), 0)
  elseif source:find("^\255\254") or source:find("^\254\255") then
    error(path .. " is saved as UTF-16: save it as UTF-8", 0)
  end
  return source
end

-- The file and, if the key is written there after the field's name, its line.
local function place_of(file, key, field_name)
  local function find(name, start)
    return name:find("^[%a_][%w_]*$") and file.code:find("%f[%w_.]" .. name .. "%s*=[^=]", start)
  end
  local start = find(field_name, 1) or file.code:find("\nreturn") or 1
  local position = type(key) == "string" and (find(key, start) or find(key, 1))
  if not position then
    return file.path
  end
  return file.path .. ":" .. 1 + select(2, file.code:sub(1, position):gsub("\n", ""))
end

-- Returns the key at fault and the complaint, or nothing.
local function find_fault(field)
  local is_spline = field.basis == "spline"
  local own_keys = is_spline and splines.keys or field.species and species.keys or {}
  local key, complaint = keys.find_fault(field, overlay(common_keys, own_keys), "")
  if is_spline and not complaint then
    key, complaint = splines.complete(field)
  end
  if complaint and not common_keys[key] and splines.keys[key] and not is_spline then
    return key, ("'%s' needs basis = \"spline\""):format(key)
  elseif complaint and not common_keys[key] and species.keys[key] and not field.species then
    return key, ("'%s' needs the key 'species'"):format(key)
  elseif complaint then
    return key, complaint
  end
  for _, required in ipairs({ "lower", "upper", "cells", not field.species and "init" or nil }) do
    if field[required] == nil then
      return nil, ("the key '%s' is missing, or its value is nil"):format(required)
    end
  end
  local ndim = #field.cells
  if ndim > MOST_DIRECTIONS then
    return "cells", ("cells has %d numbers: a grid has 1 to %d directions"):format(ndim, MOST_DIRECTIONS)
  end
  for _, list in ipairs({ "lower", "upper", "numQuad" }) do
    if type(field[list]) == "table" and #field[list] ~= ndim then
      return list, ("%s has %d numbers, but cells has %d"):format(list, #field[list], ndim)
    end
  end
  if field.time and field.times then
    return "times", "give time or times, not both"
  elseif field.species then
    return species.find_fault(field)
  end
end

local function list_fields(file, top)
  if top.fields == nil then
    return { { name = "", keys = top } }
  end
  local fields, shared = {}, overlay(top, {})
  shared.fields = nil
  if type(top.fields) ~= "table" or not next(top.fields) then
    error(place_of(file, "fields", "") .. ": fields must be a table of named fields", 0)
  end
  for _, name in ipairs(keys.sorted(top.fields)) do
    if type(name) ~= "string" or not name:find("^[%w_+][%w_+.-]*$") then
      local message = "%s: '%s' cannot name a field: use letters, digits and underscores"
      error(message:format(place_of(file, "fields", ""), tostring(name)), 0)
    end
    local own = top.fields[name]
    own = type(own) == "table" and own[1] == nil and own or { init = own }
    local field = overlay(shared, own)
    if own.time or own.times then
      field.time, field.times = own.time, own.times
    end
    local series = name:match("^(.*)_%d+$")
    for _, earlier in ipairs(fields) do
      if earlier.name == series and earlier.keys.times then
        error(("%s: '%s' is also the name of a frame of '%s'"):format(place_of(file, name, ""), name, series), 0)
      end
    end
    fields[#fields + 1] = { name = name, keys = field }
  end
  return fields
end

local fields

-- Returns the number of fields.
function input.open(path, values, most_bytes)
  local source = read_source(path, most_bytes)
  local chunk, reason = load(source, "@" .. path, "t", globals)
  if not chunk then
    error(reason:find("wrong mode") and path .. " is not Lua text" or reason, 0)
  end
  local folder = path:match("^([^;?]*)/")
  package.path = (folder and folder .. "/?.lua;" or "") .. package.path
  globals.sateen = import("module").open()
  package.loaded.sateen = globals.sateen
  local ok, top = pcall(import("settings").run, chunk, source, path, values)
  if not ok and type(top) == "string" and top:find("global 'G0'") then
    error(top .. "; this is a whole Gkeyll simulation: keep its parameters, and return a table with its grid and a function", 0)
  elseif not ok then
    error(top, 0)
  elseif type(top) ~= "table" then
    error(path .. ": an input file must end with `return { ... }`", 0)
  end

  local file = { path = path, code = source:gsub("%-%-[^\n]*", "") }
  fields = list_fields(file, top)
  for _, field in ipairs(fields) do
    field.prefix = field.name == "" and "" or ("field '%s': "):format(field.name)
    field.place = function(key)
      return place_of(file, key, field.name) .. ": " .. field.prefix
    end
    local key, complaint = find_fault(field.keys)
    if complaint then
      error(field.place(key) .. complaint, 0)
    end
    species.join_position_maps(field.keys, place_of(file, "positionMap", field.name))
  end
  return #fields
end

-- These count fields from 0.

function input.name(number)
  return fields[number + 1].name
end

-- How an error about this key begins.
function input.place(number, key)
  return fields[number + 1].place(key:match("[%a_][%w_]*$"))
end

function input.get(number, key)
  local value = fields[number + 1].keys
  for step in key:gmatch("[^.]+") do
    if type(value) ~= "table" then
      return nil
    end
    value = value[tonumber(step) or step]
  end
  return value
end

return input
