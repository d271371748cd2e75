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
--- The loop is Lua, so that the JIT sees it; all else is <weir/bench.h>. The parts in bench/ are
--- loaded by path, so that the module loads under any name.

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

  weir_suite* weir_suite_open_sized(int*, char**, const weir_defaults*, size_t);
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

local file = debug.getinfo(1, 'S').source:sub(2)
local path_buffer = ffi.new('char[4096]')
local real_file = ffi.C.weir_realpath(file, path_buffer)
local folder = (real_file ~= nil and ffi.string(real_file) or file):gsub('[^/]*$', '')

--- By its path alone, so that it is never another version from the system's search path.
local function load_library()
  local path = folder .. '@library_from_module@' -- CMake fills it in.
  local loaded, library = pcall(ffi.load, path)
  if loaded then return library end
  error(('weir: %s cannot load its library; use the module where Weir was built or installed, '
    .. 'in share/lua/5.1, or a symbolic link to it (%s)'):format(file, library), 0)
end

local C = load_library()
local rules = assert(loadfile(folder .. 'bench/case.lua'))(C)
local measure = assert(loadfile(folder .. 'bench/loop.lua'))(C, rules.is_int64)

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
    local problem = rules.check_field(key, count)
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
  if type(case) ~= 'table' then
    error('weir: a case must be a table, not ' .. rules.show(case), 2)
  end
  local problem = self.started and 'it comes after run()' or rules.check_case(case)
  if problem then
    local name = type(case.name) == 'string' and rules.show(case.name) or #self.cases + 1
    error(('weir: case %s: %s'):format(name, problem), 2)
  end
  local handle = C.weir_suite_add(self.handle, case.name, nil, nil)
  rules.set_parameters(handle, case.parameters or {})
  if case.iterations then
    C.weir_case_iterations(handle, case.iterations)
  elseif case.min_time then
    C.weir_case_min_time(handle, case.min_time)
  end
  raise_error(self.handle)

  -- A copy, so that the caller may fill in the same table for the next case.
  local copy = { given = case }
  for key in pairs(rules.fields) do copy[key] = case[key] end
  table.insert(self.cases, copy)
end

for _, when in ipairs { 'before', 'after' } do
  --- `bench:before_loop(hook)` and `bench:after_loop(hook)`: the hook runs immediately before, or
  --- after, each case's measured loop, which has exactly `iterations`.
  ---@param hook fun(name: string, iterations: integer)
  Suite[when .. '_loop'] = function(self, hook)
    expect_suite(self, when .. '_loop')
    if not rules.is_callable(hook) then error('weir: a hook must be a function', 2) end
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
  local handle = C.weir_suite_open_sized(argc, argv, ffi.new('weir_defaults', {
    min_time = 4,
    -- Each sample includes a call through the FFI from the interpreter, and an entry to the trace.
    sample_time = 0.2e-3,
    silent_with_file = true,
    fork_worker = true,
  }), ffi.sizeof('weir_defaults'))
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
