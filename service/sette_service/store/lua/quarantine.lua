-- Only a recovery ends these two. `keyspace.py` has the same words.
local DIVERGED = 'Redis and the archive differ'
local DAMAGED = 'its state in Redis is damaged'

local function stop(book, wakes, stopped, name, why)
  if redis.call('HGET', book, 'quarantined') ~= DIVERGED then
    redis.call('HSET', book, 'quarantined', why)
    redis.call('HSET', stopped, name, why)
  end
  redis.call('ZREM', wakes, name)
end

-- Stops a book, unless the field in which the worker met the fault has changed since.
register('quarantine', function(keys, args)
  local book, wakes, stopped = unpack(keys)
  local name, field, expected, why = unpack(args)
  if (redis.call('HGET', book, field) or '') ~= expected then
    return 0
  end
  stop(book, wakes, stopped, name, why)
  return 1
end, 'allow-oom')

register('release', function(keys, args)
  local book, wakes, stopped = unpack(keys)
  local name, is_repaired = args[1], args[2] == '1'
  local why = redis.call('HGET', book, 'quarantined')
  if not why or why == DIVERGED or (why == DAMAGED and not is_repaired) then
    return 0
  end
  redis.call('HDEL', book, 'quarantined')
  redis.call('HDEL', stopped, name)
  if not is_repaired then
    redis.call('ZADD', wakes, now_ms(), name)
  end
  return 1
end)
