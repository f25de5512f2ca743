-- KEYS: writes, documents, their names, the caller's receipt. ARGV: writes seen, the number of this
-- call, how many documents are expected, then pairs of a name and a body: the expected ones, then
-- those to write. A body is '' for none, or else starts with one extra byte.
if (tonumber(redis.call('GET', KEYS[4])) or 0) >= tonumber(ARGV[2]) then
  return {writes, 1} -- It was done before, and the answer was lost.
end

local first_written = 4 + 2 * tonumber(ARGV[3])
for i = 4, first_written - 1, 2 do
  if (redis.call('HGET', KEYS[2], ARGV[i]) or '') ~= ARGV[i + 1] then
    return {writes, 0}
  end
end
for i = first_written, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', KEYS[2], ARGV[i])
    redis.call('ZREM', KEYS[3], ARGV[i])
  else
    redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1])
    redis.call('ZADD', KEYS[3], 0, ARGV[i])
  end
end
redis.call('SET', KEYS[4], ARGV[2], 'EX', 7 * 86400)
return {writes, 1}
