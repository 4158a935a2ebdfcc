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

-- Gives when a player's present interval began, and starts one if none runs or if told to.
register('interval', function(keys, args)
  local restarts, life_ms = unpack(args)
  local began = restarts == '0' and redis.call('GET', keys[1]) or string.format('%d', now_ms())
  redis.call('SET', keys[1], began, 'PX', life_ms)
  return began
end, 'allow-oom')
