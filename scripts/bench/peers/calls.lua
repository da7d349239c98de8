-- Lua's side of `calls`. The one argument is how many times to repeat it.
local function paths(x, y)
    if x == 0 or y == 0 then return 1 end
    return paths(x - 1, y) + paths(x, y - 1)
end

local answer, times = paths(12, 12), {}
for i = 1, tonumber(arg[1]) do
    local started = os.clock()
    answer = paths(12, 12)
    times[i] = os.clock() - started
end
table.sort(times)
print(string.format('{"seconds": %f, "answer": [%d]}', times[#times // 2 + 1], answer))
