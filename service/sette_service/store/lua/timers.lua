local FORGET_PER_LEASE = 2048

local function forget_requests(requests, expiries, now)
  local old = redis.call('ZRANGE', expiries, 0, now, 'BYSCORE', 'LIMIT', 0, FORGET_PER_LEASE)
  if #old > 0 then
    redis.call('ZREM', expiries, unpack(old))
    redis.call('HDEL', requests, unpack(old))
  end
end

-- Gives the books that are due, and puts them off rather than removing them, so that they come
-- due again if the worker dies. Wake times are counted from each of the origins given.
register_for_shards('lease', function(keys, args)
  local wakes, requests, expiries = unpack(keys)
  local now, lease_ms, most, leased = now_ms(), args[1], args[2], {}
  forget_requests(requests, expiries, now)
  for n = 3, #args do
    local due = redis.call('ZRANGE', wakes, args[n], args[n] + now, 'BYSCORE', 'LIMIT', 0, most)
    for _, name in ipairs(due) do
      redis.call('ZADD', wakes, args[n] + now + lease_ms, name)
      table.insert(leased, name)
    end
  end
  return leased
end, 'allow-oom')
