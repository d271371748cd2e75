--- Benchmarks LuaJIT functions, and checks that they are still right. See docs/c-and-lua.md.
---
---     local bench = require('weir.bench').new(arg)
---     bench:add{
---       name = 'upper',
---       payload = function() return text:upper() end,
---       checker = function(result) return result == 'HELLO' end,
---     }
---     bench:run_and_report()
---
--- The loop is Lua, so that the JIT sees it; all else is <weir/bench.h>. This is one file, so that
--- it loads under any name.

local ffi = require('ffi')

-- Only the generated loops are compiled. A trace of this file would be recorded in the middle of a
-- measurement, and compiled code may not call C that calls back.
jit.off(true, true)

-- The library ------------------------------------------------------------------------------------

-- A struct can be declared only once, and this file may be loaded under both of its names.
if not pcall(ffi.typeof, 'weir_defaults') then
  ffi.cdef [[
    typedef struct weir_defaults {
      double min_time; double sample_time; int silent_with_file; int fork_worker;
    } weir_defaults;
  ]]
end

ffi.cdef [[
  typedef struct weir_suite weir_suite;
  typedef struct weir_case weir_case;
  typedef void weir_function(weir_case*, void*);
  typedef void weir_hook(const char*, uint64_t, void*);

  weir_suite* weir_suite_open_with(int*, char**, const weir_defaults*);
  weir_case* weir_suite_add(weir_suite*, const char*, weir_function*, void*);
  void weir_suite_hooks(weir_suite*, weir_hook*, weir_hook*, void*);
  void weir_suite_context_text(weir_suite*, const char*, const char*);
  void weir_suite_context_boolean(weir_suite*, const char*, int);
  weir_case* weir_suite_next(weir_suite*);
  int weir_suite_report(weir_suite*);
  int weir_suite_metric(weir_suite*, const char*, const char*, double*);
  int weir_suite_status(const weir_suite*);
  const char* weir_suite_error(const weir_suite*);
  void weir_suite_close(weir_suite*);

  void weir_case_integer_parameter(weir_case*, const char*, int64_t);
  void weir_case_real_parameter(weir_case*, const char*, double);
  void weir_case_text_parameter(weir_case*, const char*, const char*);
  void weir_case_iterations(weir_case*, uint64_t);
  void weir_case_min_time(weir_case*, double);
  void weir_case_items(weir_case*, double);
  void weir_case_bytes(weir_case*, double);
  uint64_t weir_case_index(const weir_case*);
  void weir_case_check(weir_case*, int);
  void weir_case_skip_check(weir_case*);
  void weir_case_fail(weir_case*, const char*);
  uint64_t weir_case_next(weir_case*);
  void weir_case_pause(weir_case*);
  void weir_case_resume(weir_case*);
  void weir_case_time_empty_loop(weir_case*, void (*)(uint64_t));

  char* weir_realpath(const char*, char*) __asm__("realpath");
]]

--- By its path alone, so that it is never another version from the system's search path.
local function load_library()
  local from_here = '@library_from_module@' -- CMake fills it in.
  local file = debug.getinfo(1, 'S').source:sub(2)
  local real = ffi.C.weir_realpath(file, ffi.new('char[4096]'))
  local path = (real ~= nil and ffi.string(real) or file):gsub('[^/]*$', '') .. from_here
  local loaded, library = pcall(ffi.load, path)
  if loaded then return library end
  error(('weir: %s cannot load its library; use the module where Weir was built or installed, '
    .. 'in share/lua/5.1, or a symbolic link to it (%s)'):format(file, library), 0)
end

local C = load_library()

--- An object that calls `action` when it is collected, or the script ends.
local function finaliser(action)
  local proxy = newproxy(true)
  getmetatable(proxy).__gc = action
  return proxy
end

-- A failed case lets the script go on to its end, and only then sets the exit status.
local exit_status = 0
debug.getregistry()[finaliser(function()
  if exit_status ~= 0 then os.exit(exit_status) end
end)] = true

local function pack(...) return { n = select('#', ...), ... } end

-- What a case may hold ---------------------------------------------------------------------------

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

-- The measured loop ------------------------------------------------------------------------------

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

-- Running a case ---------------------------------------------------------------------------------

--- An error in `action` fails the case. Returns whether it was the interpreter's answer to Ctrl-C.
local function attempt(handle, who, action, ...)
  local succeeded, problem = pcall(action, ...)
  if succeeded then return false end
  local _, message = pcall(tostring, problem)
  message = tostring(message):gsub('%z', '?')
  C.weir_case_fail(handle, ('%s raised an error: %s'):format(who, message))
  return message:find('interrupted!$') ~= nil
end

local function run_case(case, handle)
  local interrupted = attempt(handle, 'It', measure, case, handle)
  if case.teardown then attempt(handle, 'Its teardown', case.teardown) end
  if interrupted then error('interrupted!', 0) end
  for _, key in ipairs { 'items', 'bytes' } do
    local count = case.given[key]
    local problem = check_field(key, count)
    if problem then
      C.weir_case_fail(handle, ('Its %s.'):format(problem))
    else
      C['weir_case_' .. key](handle, count or 0)
    end
  end
end

--- Returns a function that puts the JIT and the collector back as they are set now, with no traces
--- and no garbage.
local function save_machine()
  local switch_jit = jit.status() and jit.on or jit.off
  local collecting = collectgarbage('isrunning')
  local pause, step_size = collectgarbage('setpause', 200), collectgarbage('setstepmul', 200)
  return function()
    jit.flush()
    switch_jit()
    collectgarbage('setpause', pause)
    collectgarbage('setstepmul', step_size)
    -- What has a finaliser is freed only by the second cycle.
    collectgarbage()
    collectgarbage()
    collectgarbage(collecting and 'restart' or 'stop')
  end
end

-- The suite --------------------------------------------------------------------------------------

---@class weir.Suite
---@field private handle ffi.cdata*
---@field private cases table[]
---@field private hooks { before?: function, after?: function }
---@field private running? ffi.cdata*
---@field private started? boolean
local Suite = {}
Suite.__index = Suite

local function expect_suite(self, method)
  if getmetatable(self) ~= Suite then
    error(('weir: call it with a colon, as bench:%s(...)'):format(method), 3)
  end
end

--- Raises the library's error, if it has one, at the caller's caller.
local function raise_error(handle)
  local message = C.weir_suite_error(handle)
  if message ~= nil then error('weir: ' .. ffi.string(message), 3) end
end

---@return boolean passed
local function settle(handle)
  local passed = C.weir_suite_status(handle) == 0
  if not passed then exit_status = 1 end
  return passed
end

--- Cases run in the order added.
---@param case weir.Case
function Suite:add(case)
  expect_suite(self, 'add')
  if type(case) ~= 'table' then error('weir: a case must be a table, not ' .. show(case), 2) end
  local problem = self.started and 'it comes after run()' or check_case(case)
  if problem then
    local name = type(case.name) == 'string' and show(case.name) or #self.cases + 1
    error(('weir: case %s: %s'):format(name, problem), 2)
  end
  local handle = C.weir_suite_add(self.handle, case.name, nil, nil)
  set_parameters(handle, case.parameters or {})
  if case.iterations then
    C.weir_case_iterations(handle, case.iterations)
  elseif case.min_time then
    C.weir_case_min_time(handle, case.min_time)
  end
  raise_error(self.handle)

  -- A copy, so that the caller may fill in the same table for the next case.
  local copy = { given = case }
  for key in pairs(fields) do copy[key] = case[key] end
  table.insert(self.cases, copy)
end

for _, when in ipairs { 'before', 'after' } do
  --- `bench:before_loop(hook)` and `bench:after_loop(hook)`: the hook runs immediately before, or
  --- after, each case's measured loop, which has exactly `iterations`.
  ---@param hook fun(name: string, iterations: integer)
  Suite[when .. '_loop'] = function(self, hook)
    expect_suite(self, when .. '_loop')
    if not is_callable(hook) then error('weir: a hook must be a function', 2) end
    if self.started then error('weir: a hook must be given before run()', 2) end
    self.hooks[when] = hook
  end
end

local function hook_callback(self, hook)
  return hook and ffi.cast('weir_hook*', function(name, iterations)
    attempt(self.running, 'A hook', hook, ffi.string(name), tonumber(iterations))
  end)
end

--- Measures the cases. One that fails does not stop the others, or the script, but the script's
--- exit status will be 1.
---@return boolean passed Whether some case was chosen, and none failed.
function Suite:run()
  expect_suite(self, 'run')
  if self.started then error('weir: this suite has already run; make another with new()', 2) end
  self.started = true
  local handle = self.handle
  C.weir_suite_context_text(handle, 'arch', jit.arch)
  C.weir_suite_context_boolean(handle, 'gc64', ffi.abi('gc64'))
  C.weir_suite_context_boolean(handle, 'jit', (jit.status()))
  local before = hook_callback(self, self.hooks.before)
  local after = hook_callback(self, self.hooks.after)
  C.weir_suite_hooks(handle, before, after, nil)

  local reset_machine = save_machine()
  while true do
    reset_machine()
    self.running = C.weir_suite_next(handle)
    if self.running == nil then break end
    run_case(self.cases[tonumber(C.weir_case_index(self.running)) + 1], self.running)
  end
  if before then before:free() end
  if after then after:free() end
  raise_error(handle)
  return settle(handle)
end

--- Writes the outputs, after run().
---@return boolean passed As from run().
function Suite:report()
  expect_suite(self, 'report')
  if not self.started then error('weir: call run() before report()', 2) end
  C.weir_suite_report(self.handle)
  raise_error(self.handle)
  return settle(self.handle)
end

---@return boolean passed As from run().
function Suite:run_and_report()
  expect_suite(self, 'run_and_report')
  self:run()
  return self:report()
end

--- A figure of the latest run with this name, after run().
---@param name string With its parameters.
---@param metric string Such as "real_time_ns".
---@return number? value Nil if there is no such run or figure.
function Suite:metric(name, metric)
  expect_suite(self, 'metric')
  local value = ffi.new('double[1]')
  return C.weir_suite_metric(self.handle, name, metric, value) ~= 0 and value[0] or nil
end

--- Splits off -jon and -joff. Returns the rest, after the program's name, and the last switch.
local function take_jit_flags(arguments)
  local switches = { ['-jon'] = jit.on, ['-joff'] = jit.off }
  local rest, switch = { tostring(arguments[0] or 'luajit') }, nil
  for _, argument in ipairs(arguments) do
    if argument == '--' then switches = {} end
    if switches[argument] then
      switch = switches[argument]
    else
      rest[#rest + 1] = tostring(argument)
    end
  end
  return rest, switch
end

--- Takes the options out of `arguments` and leaves the rest, from index 1. An unknown option is an
--- error. Unless --in-process is given, the script goes on from here in a worker process.
---@param arguments? string[] The script's `arg`.
---@return weir.Suite
local function new(arguments)
  if arguments == nil then arguments = {} end
  if type(arguments) ~= 'table' or rawget(arguments, 'new') == new then
    error("weir: new() takes the script's arguments, as in require('weir.bench').new(arg)", 2)
  end
  local words, switch_jit = take_jit_flags(arguments)
  local argc, argv = ffi.new('int[1]', #words), ffi.new('char*[?]', #words + 1)
  for index, word in ipairs(words) do argv[index - 1] = ffi.cast('char*', word) end
  local handle = C.weir_suite_open_with(argc, argv, ffi.new('weir_defaults', {
    min_time = 4,
    -- Each sample includes a call through the FFI from the interpreter, and an entry to the trace.
    sample_time = 0.2e-3,
    silent_with_file = true,
    fork_worker = true,
  }))
  local closer = finaliser(function() C.weir_suite_close(handle) end)
  raise_error(handle)

  for index = 1, #arguments do
    arguments[index] = index < argc[0] and ffi.string(argv[index]) or nil
  end
  if switch_jit then switch_jit() end
  -- `words` holds the strings that `argv` points into.
  return setmetatable({ handle = handle, closer = closer, words = words, cases = {}, hooks = {} },
    Suite)
end

return { new = new }
