-- Lua has no rollback, so each function checks everything before its first write.
-- It never does arithmetic on money: it prints only 14 digits.

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Whatever frees memory or tells of its lack must work when there is none, and is 'allow-oom'.
local function register(name, callback, ...)
  redis.register_function({ function_name = 'LIBRARY_' .. name, callback = callback, flags = { ... } })
end

-- One of several jobs in a call. Its error is its own reply, and stops none of the others.
local function attempt(job, ...)
  local ok, reply = pcall(job, ...)
  if ok then
    return reply
  end
  return redis.error_reply(type(reply) == 'table' and reply.err or tostring(reply))
end

-- A function that is called for `args[1]` shards at once, each with an equal share of the keys.
local function register_for_shards(name, callback, ...)
  register(name, function(keys, args)
    local shards, replies = tonumber(table.remove(args, 1)), {}
    local share = #keys / shards
    for n = 1, shards do
      replies[n] = attempt(callback, { unpack(keys, (n - 1) * share + 1, n * share) }, args)
    end
    return replies
  end, ...)
end

register_for_shards('read', function(keys, args)
  return redis.call(args[1], keys[1], unpack(args, 2))
end, 'no-writes')

-- Takes or renews a lease.
register('claim', function(keys, args)
  if (redis.call('GET', keys[1]) or args[1]) ~= args[1] then
    return 0
  end
  redis.call('SET', keys[1], args[1], 'PX', args[2])
  return 1
end, 'allow-oom')

-- One small write, which a full Redis would otherwise refuse.
register('write', function(keys, args)
  return redis.call(args[1], keys[1], unpack(args, 2))
end, 'allow-oom')

-- A write for WAIT to wait on. It leaves no key to be in the way when its slot moves.
register('mark', function(keys)
  redis.call('SET', keys[1], 1)
  return redis.call('DEL', keys[1])
end, 'allow-oom')
