#!/usr/bin/env luajit
-- Benchmarks a sieve and a sort from LuaJIT, and checks that each gives the right answer.

local bench = require('weir.bench').new(arg)

local function count_primes(limit)
  local composite, count = {}, 0
  for n = 2, limit do
    if not composite[n] then
      count = count + 1
      for multiple = n * n, limit, n do composite[multiple] = true end
    end
  end
  return count
end

bench:add{
  name = 'sieve',
  payload = function() return count_primes(10000) end,
  checker = function(count) return count == 1229 end,
  items = 10000,
}

local numbers = {}
bench:add{
  name = 'sort',
  parameters = { size = 1000 },
  reset = function()
    for i = 1, 1000 do numbers[i] = i * 7919 % 1000 end
  end,
  payload = function() table.sort(numbers) end,
  checker = function() return numbers[1] == 0 and numbers[1000] == 999 end,
  iterations = 200,
}

bench:run_and_report()
