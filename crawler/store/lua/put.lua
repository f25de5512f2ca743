-- KEYS: writes, the scope's records, the scopes. ARGV: writes seen, scope, since, and one string of
-- addresses and versions in turn, each behind its length. Answers with the addresses that had a
-- version from `since` on, in pairs with their histories.
local since, packed, next_at, earlier = tonumber(ARGV[3]), ARGV[4], 1, {}
-- Lua passes only a few thousand arguments to one call.
local AT_ONCE = 1000

local function newest_date(history)
  local at, date, length = 1
  while at <= #history do
    date, length, at = struct.unpack('>dI4', history, at)
    at = at + length
  end
  return date
end

redis.call('SADD', KEYS[3], ARGV[2])
while next_at <= #packed do
  local addresses, versions, changes, n = {}, {}, {}, 0
  while next_at <= #packed and n < AT_ONCE do
    n = n + 1
    addresses[n], versions[n], next_at = struct.unpack('>I4c0I4c0', packed, next_at)
  end
  for i, history in ipairs(redis.call('HMGET', KEYS[2], unpack(addresses))) do
    if history and newest_date(history) >= since then
      earlier[#earlier + 1] = {addresses[i], history}
    else
      changes[#changes + 1] = addresses[i]
      changes[#changes + 1] = history and history .. versions[i] or versions[i]
    end
  end
  if #changes > 0 then
    redis.call('HSET', KEYS[2], unpack(changes))
  end
end
return {writes, earlier}
