-- KEYS: writes, the scope's records, the scopes. ARGV: writes seen, scope, since, and the records end
-- to end: each is an address behind its length, then a version. Answers with the addresses that had
-- a version from `since` on, in pairs with their histories.
local since, records, earlier = tonumber(ARGV[3]), ARGV[4], {}

local function newest_date(history)
  local at, date, length = 1
  while at <= #history do
    date, length, at = struct.unpack('>dI4', history, at)
    at = at + length
  end
  return date
end

redis.call('SADD', KEYS[3], ARGV[2])
local at = 1
while at <= #records do
  local address, first = struct.unpack('>I4c0', records, at)
  local _, length, body_at = struct.unpack('>dI4', records, first)
  at = body_at + length
  local version = string.sub(records, first, at - 1)
  if redis.call('HSETNX', KEYS[2], address, version) == 0 then
    local history = redis.call('HGET', KEYS[2], address)
    if newest_date(history) >= since then
      earlier[#earlier + 1] = {address, history}
    else
      redis.call('HSET', KEYS[2], address, history .. version)
    end
  end
end
return {writes, earlier}
