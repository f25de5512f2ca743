-- KEYS: writes, the scope's records, the scopes. ARGV: writes seen, scope, since, then pairs of an
-- address and a version. Answers with the addresses that had a version from `since` on, in pairs
-- with their histories.
local since, earlier = tonumber(ARGV[3]), {}

local function newest_date(history)
  local at, date, length = 1
  while at <= #history do
    date, length, at = struct.unpack('>dI4', history, at)
    at = at + length
  end
  return date
end

redis.call('SADD', KEYS[3], ARGV[2])
for i = 4, #ARGV, 2 do
  if redis.call('HSETNX', KEYS[2], ARGV[i], ARGV[i + 1]) == 0 then
    local history = redis.call('HGET', KEYS[2], ARGV[i])
    if newest_date(history) >= since then
      earlier[#earlier + 1] = {ARGV[i], history}
    else
      redis.call('HSET', KEYS[2], ARGV[i], history .. ARGV[i + 1])
    end
  end
end
return {writes, earlier}
