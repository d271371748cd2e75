--- A case's checked call and its measured loop.

local C, is_int64 = ...
local ffi = require('ffi')

jit.off(true, true) -- As in bench.lua.

local function pack(...) return { n = select('#', ...), ... } end

local most_kept_results = 16

local loop_source = [[
  local payload, reset, pause, resume, handle, sink = ...
  return function(count)
    local payload, sink, $results = payload, sink
    for _ = 1, count do
      $reset
      $results = payload()
      $stores
    end
    return $results
  end
]]

--- Compiles a loop anew, as the JIT's verdicts on a loop are written into its bytecode.
---
--- Results stay in locals that outlive the loop, so the JIT must compute them, at no other cost. It
--- could still skip making an object, so those are also stored. Not so a 64-bit integer or a
--- pointer, which the store itself would force into a new box.
---@param results table Those of one call, from pack().
---@return fun(count: integer)
local function new_loop(results, payload, reset, handle)
  local names, stores, sink = { 'r1' }, {}, {}
  for index = 1, math.min(results.n, most_kept_results) do
    local result = results[index]
    local kind = type(result)
    names[index], sink[index] = 'r' .. index, false
    local is_box = is_int64(result) or kind == 'cdata' and tostring(ffi.typeof(result)):find('%*>$')
    if kind == 'table' or kind == 'cdata' and not is_box then
      stores[#stores + 1] = ('sink[%d] = r%d'):format(index, index)
    end
  end
  local source = loop_source:gsub('%$(%a+)', {
    results = table.concat(names, ', '),
    stores = table.concat(stores, ' '),
    reset = reset and 'pause(handle) reset() resume(handle)' or '',
  })
  local make = assert(loadstring(source, '=(measured loop)'))
  return make(payload, reset, C.weir_case_pause, C.weir_case_resume, handle, sink)
end

--- With a reset, the way out of one FFI call and into the next is timed too: as much as one call.
local function time_empty_loop(case, handle)
  -- From text, as a function written here would not be compiled.
  local source = 'local pause = ... return function() %s end'
  local nothing = loadstring(source:format(case.reset and 'pause(nil)' or ''))(C.weir_case_pause)
  local loop = new_loop(pack(), nothing)
  local callback = ffi.cast('void (*)(uint64_t)', function(count) loop(tonumber(count)) end)
  C.weir_case_time_empty_loop(handle, callback)
  callback:free()
end

--- Returns the results of the checked call, or nil if they are wrong.
local function checked_call(case, handle)
  if case.reset then case.reset() end
  local results = pack(case.payload())
  local verdict = case.checker(unpack(results, 1, results.n))
  if verdict == nil then
    C.weir_case_fail(handle, 'Its check failed: the checker returned nil, and must return true.')
  end
  C.weir_case_check(handle, verdict and 1 or 0)
  return verdict and results or nil
end

--- With no checked call, the first timed one shows what the loop has to keep.
local function first_timed_call(case, handle)
  if case.reset then
    C.weir_case_pause(handle)
    case.reset()
    C.weir_case_resume(handle)
  end
  local results = pack(case.payload())
  C.weir_case_pause(handle)
  local loop = new_loop(results, case.payload, case.reset, handle)
  C.weir_case_resume(handle)
  return loop
end

local function measure(case, handle)
  if case.setup then case.setup() end
  local loop
  if case.skip_check then
    C.weir_case_skip_check(handle)
  else
    local results = checked_call(case, handle)
    if not results then return end
    loop = new_loop(results, case.payload, case.reset, handle)
  end
  local next_batch = C.weir_case_next
  local count = tonumber(next_batch(handle))
  if count > 0 and not loop then
    loop = first_timed_call(case, handle)
    loop(count - 1)
    count = tonumber(next_batch(handle))
  end
  while count > 0 do
    loop(count)
    count = tonumber(next_batch(handle))
  end
  time_empty_loop(case, handle)
end

return measure
