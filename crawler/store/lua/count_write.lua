-- Opens every script that writes. KEYS[1] counts writes, and ARGV[1] is the highest count that the
-- caller has seen: a lower one means that the server came back without some of them.
if (tonumber(redis.call('GET', KEYS[1])) or 0) < tonumber(ARGV[1]) then
  return redis.error_reply('ROLLEDBACK writes were lost')
end
local writes = redis.call('INCR', KEYS[1])
