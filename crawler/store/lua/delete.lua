-- KEYS: the scope's records, the scopes. ARGV: scope, then pairs of an address and a date.
-- HDEL comes first because a full server lets a script go on only after it has freed something.
for i = 2, #ARGV, 2 do
  local history = redis.call('HGET', KEYS[1], ARGV[i]) or ''
  local kept, at = '', 1
  while at <= #history do
    local date, length, body_at = struct.unpack('>dI4', history, at)
    if date ~= tonumber(ARGV[i + 1]) then
      kept = kept .. string.sub(history, at, body_at + length - 1)
    end
    at = body_at + length
  end
  redis.call('HDEL', KEYS[1], ARGV[i])
  if kept ~= '' then
    redis.call('HSET', KEYS[1], ARGV[i], kept)
  end
end
if redis.call('EXISTS', KEYS[1]) == 0 then
  redis.call('SREM', KEYS[2], ARGV[1])
end
