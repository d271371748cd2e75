--- What a case may hold, and how it is described to the library.

local C = ...
local ffi = require('ffi')

jit.off(true, true) -- As in bench.lua.

---@class weir.Case
---@field name string
---@field payload fun(): ... What is timed.
---@field checker? fun(...): boolean Gets the results of a first, untimed call.
---@field skip_check? boolean Leaves out that call. A case needs this or a checker.
---@field setup? fun() Runs once, first.
---@field teardown? fun() Runs once, last, also after a failure.
---@field reset? fun() Runs before each call, untimed.
---@field items? number In one call. It is read after the teardown, so any step may set it.
---@field bytes? number Likewise.
---@field iterations? integer Exactly so many timed calls. It beats `min_time`.
---@field min_time? number In seconds. It beats the command line; by default 4.
---@field parameters? table<string, number|string|boolean> They join the name as "/key:value".

local function is_int64(value)
  return type(value) == 'cdata' and (ffi.istype('int64_t', value) or ffi.istype('uint64_t', value))
end

--- Nil unless `value` is a finite number.
local function finite(value)
  if is_int64(value) then return tonumber(value) end
  return type(value) == 'number' and math.abs(value) < math.huge and value or nil
end

local function is_whole(value) return finite(value) and value % 1 == 0 and value < 2 ^ 53 end
local function is_text(value) return type(value) == 'string' and not value:find('%z') end

local function is_callable(value)
  local kind, meta = type(value), getmetatable(value)
  return kind == 'function' or kind == 'cdata' or type(meta) == 'table' and meta.__call
end

local function are_parameters(parameters)
  if type(parameters) ~= 'table' then return false end
  for key, value in pairs(parameters) do
    if not (is_text(key) and (finite(value) or is_text(value) or type(value) == 'boolean')) then
      return false
    end
  end
  return true
end

local step = { 'a function', is_callable }
local amount = { 'a number, 0 or more', function(value) return finite(value) and value >= 0 end }

--- For each field: what it must be, and the test of that.
local fields = {
  name = { 'a string, not empty', function(value) return is_text(value) and value ~= '' end },
  payload = step,
  checker = step,
  setup = step,
  teardown = step,
  reset = step,
  skip_check = { 'true or false', function(value) return type(value) == 'boolean' end },
  items = amount,
  bytes = amount,
  iterations = { 'a whole number above 0', function(n) return is_whole(n) and n > 0 end },
  min_time = { 'seconds, above 0', function(value) return finite(value) and value > 0 end },
  parameters = { 'a table from names to numbers, strings or booleans', are_parameters },
}

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

local function show(value)
  return type(value) == 'string' and ('%q'):format(value) or tostring(value)
end

---@return string? problem
local function check_field(key, value)
  local wanted, accepts = unpack(fields[key])
  if value == nil or accepts(value) then return nil end
  return ('%s must be %s, not %s'):format(key, wanted, show(value))
end

---@return string? problem
local function check_case(case)
  for key in pairs(case) do
    if not fields[key] then
      local known = table.concat(sorted_keys(fields), ', ')
      return ('unknown field %s; the fields are %s'):format(show(key), known)
    end
  end
  for _, key in ipairs(sorted_keys(fields)) do
    local problem = check_field(key, case[key])
    if problem then return problem end
  end
  if not case.name then return 'it needs a name' end
  if not case.payload then return 'it needs a payload' end
  if not case.checker and not case.skip_check then
    return 'it needs a checker, or an explicit skip_check = true'
  end
end

local function set_parameters(handle, parameters)
  for _, key in ipairs(sorted_keys(parameters)) do
    local value = parameters[key]
    if is_int64(value) or is_whole(value) and value > -2 ^ 53 then
      C.weir_case_integer_parameter(handle, key, value)
    elseif finite(value) then
      C.weir_case_real_parameter(handle, key, value)
    else
      C.weir_case_text_parameter(handle, key, tostring(value))
    end
  end
end

return {
  fields = fields,
  check_case = check_case,
  check_field = check_field,
  set_parameters = set_parameters,
  is_callable = is_callable,
  is_int64 = is_int64,
  show = show,
}
