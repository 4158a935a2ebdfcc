-- Lua has no rollback, so each function checks everything before its first write.
-- It never does arithmetic on money: it prints only 14 digits.

local MAX_SKEW_MS = 2000
local REQUEST_LIFE_MS = 150000
local FORGET_PER_COMMIT = 4

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function remember_request(requests, expiries, id, outcome, now)
  local old = redis.call('ZRANGE', expiries, 0, now, 'BYSCORE', 'LIMIT', 0, FORGET_PER_COMMIT)
  if #old > 0 then
    redis.call('ZREM', expiries, unpack(old))
    redis.call('HDEL', requests, unpack(old))
  end
  redis.call('HSET', requests, id, outcome)
  redis.call('ZADD', expiries, now + REQUEST_LIFE_MS, id)
end

-- Commits one decision on one book: a record with its snapshot, or a refusal alone.
local function commit(keys, args)
  local book, chain, requests, expiries, wakes, books, lobby = unpack(keys)
  local name, channel, expected_head, stamp_ms, not_before_ms, request_id, lasting_id, lasts,
    outcome, record, head, sequence, snapshot, wake_ms, listing = unpack(args)

  local stored = redis.call('HMGET', book, 'head', 'quarantined', 'id:' .. lasting_id)
  local repeated = request_id ~= '' and redis.call('HGET', requests, request_id)
  if repeated or stored[3] then
    local under = repeated and 'request' or 'lasting'
    return { 'known', redis.call('HGET', book, 'snapshot'), repeated or stored[3], under }
  end
  if stored[2] then
    return { 'quarantined' }
  end
  -- The hash and not the sequence number, which can recur after a failover.
  if (stored[1] or '') ~= expected_head then
    return { 'stale', redis.call('HGET', book, 'snapshot') }
  end
  local now = now_ms()
  if math.abs(now - tonumber(stamp_ms)) > MAX_SKEW_MS or now < tonumber(not_before_ms) then
    return { 'skewed', now }
  end

  if record ~= '' then
    -- First, as it is the one write that can fail: on a chain that is ahead of its book.
    redis.call('XADD', chain, sequence .. '-0', 'r', record)
    redis.call('HSET', book, 'head', head, 'sequence', sequence, 'snapshot', snapshot)
    if wake_ms == '0' then
      redis.call('ZREM', wakes, name)
    else
      redis.call('ZADD', wakes, wake_ms, name)
    end
    if sequence == '1' then
      redis.call('ZADD', books, 0, name)
    end
    if listing == 'list' then
      redis.call('ZADD', lobby, 0, name)
    elseif listing == 'unlist' then
      redis.call('ZREM', lobby, name)
    end
  end
  if request_id ~= '' then
    remember_request(requests, expiries, request_id, outcome, now)
  end
  if lasts == '1' then
    redis.call('HSET', book, 'id:' .. lasting_id, outcome)
  end
  -- The worker publishes, and only past the gate: from here it would outrun the replicas.
  return { 'done', redis.call('PUBSUB', 'SHARDNUMSUB', channel)[2] }
end

-- Gives the books that are due, and puts them off rather than removing them, so that they come
-- due again if the worker dies.
local function lease(keys, args)
  local now = now_ms()
  local due = redis.call('ZRANGE', keys[1], 0, now, 'BYSCORE', 'LIMIT', 0, args[2])
  for _, name in ipairs(due) do
    redis.call('ZADD', keys[1], now + args[1], name)
  end
  return due
end

-- Stops a book, unless it has moved on since the worker met the fault.
local function quarantine(keys, args)
  local book, wakes, stopped = unpack(keys)
  local name, expected_head, why = unpack(args)
  if (redis.call('HGET', book, 'head') or '') ~= expected_head then
    return 0
  end
  redis.call('HSET', book, 'quarantined', why)
  redis.call('HSET', stopped, name, why)
  redis.call('ZREM', wakes, name)
  return 1
end

redis.register_function('LIBRARY_commit', commit)
redis.register_function('LIBRARY_lease', lease)
redis.register_function('LIBRARY_quarantine', quarantine)
