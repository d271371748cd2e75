-- Times the kernels of kernels.h through the Lua front or, given "plain", in loops of its own.

local bit = require('bit')
local ffi = require('ffi')

local state = { count = 0, random = bit.tobit(2463534242), root = 2, numbers = {} }
for i = 1, 256 do state.numbers[i] = i end
local wide = ffi.new('uint64_t[1]', 1)

local kernels = {
  { 'increment', function()
    state.count = state.count + 1
    return state.count
  end },
  { 'xorshift', function()
    local x = state.random
    x = bit.bxor(x, bit.lshift(x, 13))
    x = bit.bxor(x, bit.rshift(x, 17))
    state.random = bit.bxor(x, bit.lshift(x, 5))
    return state.random
  end },
  { 'square_root', function()
    state.root = math.sqrt(state.root + 2)
    return state.root
  end },
  { 'sum_256', function()
    local sum, numbers = 0, state.numbers
    for i = 1, 256 do sum = sum + numbers[i] end
    return sum
  end },
  -- Lua only: keeping this result in a table would allocate.
  { 'multiply_64', function()
    wide[0] = wide[0] * 6364136223846793005ULL + 1
    return wide[0]
  end },
}

ffi.cdef [[
  struct timespec { long tv_sec, tv_nsec; };
  int clock_gettime(int, struct timespec*);
]]

local function seconds()
  local monotonic, now = 1, ffi.new('struct timespec')
  ffi.C.clock_gettime(monotonic, now)
  return tonumber(now.tv_sec) + tonumber(now.tv_nsec) * 1e-9
end

local function time_plain_loop(name, kernel)
  jit.flush()
  local loop = loadstring([[
    local kernel, count, result = ...
    for _ = 1, count do result = kernel() end
    return result]])
  local count, times = 1, {}
  while #times < 50 do
    local start = seconds()
    loop(kernel, count)
    local taken = seconds() - start
    if taken < 1e-3 then count = count * 2 else times[#times + 1] = taken / count * 1e9 end
  end
  print(name, table.concat(times, ' '))
end

if arg[1] == 'plain' then
  for _, kernel in ipairs(kernels) do time_plain_loop(unpack(kernel)) end
else
  local bench = require('weir.bench').new(arg)
  for _, kernel in ipairs(kernels) do
    bench:add{ name = kernel[1], payload = kernel[2], skip_check = true }
  end
  bench:run_and_report()
end
