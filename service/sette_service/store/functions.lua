-- Lua has no rollback, so each function checks everything before its first write.
-- It never does arithmetic on money: it prints only 14 digits.

local MAX_SKEW_MS = 2000
local REQUEST_LIFE_MS = 150000
local FORGET_PER_COMMIT = 4
local REFUSALS_PER_SEAT_AND_DRAW = 8
local DIVERGED = 'Redis and the archive differ'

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

-- Bounded by seat, so that no player can crowd out another's.
local function keep_refusal(book, side_records, seat, draw, side_record, now)
  local field = 'refused:' .. seat
  local kept_draw, count = string.match(redis.call('HGET', book, field) or '', '(%d+):(%d+)')
  count = kept_draw == draw and tonumber(count) or 0
  if count < REFUSALS_PER_SEAT_AND_DRAW then
    redis.call('HSET', book, field, draw .. ':' .. count + 1)
    redis.call('ZADD', side_records, now, side_record)
  end
end

local function stop(book, wakes, stopped, name, why)
  redis.call('HSET', book, 'quarantined', why)
  redis.call('HSET', stopped, name, why)
  redis.call('ZREM', wakes, name)
end

-- Commits one decision on one book: a record with its snapshot, or a refusal alone.
local function commit(keys, args)
  local book, chain, requests, expiries, wakes, books, lobby, backlog, rounds, side_records =
    unpack(keys)
  local name, channel, expected_head, stamp_ms, not_before_ms, request_id, permanent_id,
    is_permanent, outcome, record, head, sequence, snapshot, wake_ms, listing, round, round_ms,
    seat, draw, side_record = unpack(args)

  if redis.call('HEXISTS', requests, 'checked') == 0 then
    return { 'lost' }
  end
  local stored = redis.call('HMGET', book, 'head', 'quarantined', 'id:' .. permanent_id)
  local repeated = request_id ~= '' and redis.call('HGET', requests, request_id)
  if repeated or stored[3] then
    local under = repeated and 'request' or 'permanent'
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
    redis.call('XADD', chain, sequence .. '-0', 'r', record, 'h', head)
    redis.call('ZADD', backlog, 'NX', stamp_ms, name)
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
    if round ~= '' then
      redis.call('ZADD', rounds, round_ms, round)
    end
  elseif side_record ~= '' then
    keep_refusal(book, side_records, seat, draw, side_record, now)
  end
  if request_id ~= '' then
    remember_request(requests, expiries, request_id, outcome, now)
  end
  if is_permanent == '1' then
    redis.call('HSET', book, 'id:' .. permanent_id, outcome)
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
  stop(book, wakes, stopped, name, why)
  return 1
end

-- Lifts a quarantine. Only recovery may restart a book that differs from the archive.
local function release(keys, args)
  local book, wakes, stopped = unpack(keys)
  local why = redis.call('HGET', book, 'quarantined')
  if not why or why == DIVERGED then
    return 0
  end
  redis.call('HDEL', book, 'quarantined')
  redis.call('HDEL', stopped, args[1])
  redis.call('ZADD', wakes, now_ms(), args[1])
  return 1
end

local function oldest_ms(backlog)
  return tonumber(redis.call('ZRANGE', backlog, 0, '(inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')[2])
end

local function read_backlog(keys, args)
  local requests, backlog, side_records = unpack(keys)
  local checked = redis.call('HGET', requests, 'checked')
  if not checked then
    return redis.error_reply('LOST this Redis has lost its data; run sette recover')
  end
  return {
    redis.call('ZRANGE', backlog, 0, now_ms() - args[1], 'BYSCORE', 'LIMIT', 0, args[2]),
    redis.call('ZRANGE', side_records, 0, '(inf', 'BYSCORE', 'LIMIT', 0, args[2]),
    tonumber(checked),
    redis.call('ZCARD', backlog) - 1,
    oldest_ms(backlog) or 0,
  }
end

-- Drops the records that the archive has, if the last of them is the very same here.
local function trim(keys, args)
  local book, chain, backlog, wakes, stopped = unpack(keys)
  local name, last, head, last_ms = unpack(args)
  local trimmed, sequence = unpack(redis.call('HMGET', book, 'trimmed', 'sequence'))
  if tonumber(trimmed or 0) >= tonumber(last) then
    return 1
  end
  local entry = redis.call('XRANGE', chain, last, last)[1]
  if not entry or entry[2][4] ~= head then
    stop(book, wakes, stopped, name, DIVERGED)
    redis.call('ZREM', backlog, name)
    return 0
  end
  redis.call('XTRIM', chain, 'MINID', last .. '-1')
  redis.call('HSET', book, 'trimmed', last)
  if sequence == last then
    redis.call('ZREM', backlog, name)
  else
    redis.call('ZADD', backlog, 'XX', last_ms, name)
  end
  return 1
end

local function settle(keys, args)
  local requests, backlog, side_records, rounds = unpack(keys)
  local checked = redis.call('HGET', requests, 'checked')
  if checked and tonumber(checked) < tonumber(args[1]) then
    redis.call('HSET', requests, 'checked', args[1])
  end
  if #args > 1 then
    redis.call('ZREM', side_records, unpack(args, 2))
  end
  -- A round older than every record that waits is in the archive.
  redis.call('ZREMRANGEBYSCORE', rounds, 0, string.format('(%d', oldest_ms(backlog) or now_ms()))
  return 1
end

local function rescore(keys, args)
  for n = 2, #args do
    redis.call('ZADD', keys[1], 'XX', args[1], args[n])
  end
  return 1
end

local function claim(keys, args)
  if (redis.call('GET', keys[1]) or args[1]) ~= args[1] then
    return 0
  end
  redis.call('SET', keys[1], args[1], 'PX', args[2])
  return 1
end

local function put(keys, args)
  redis.call('SET', keys[1], args[1])
  return 1
end

-- A write for WAIT to wait on. It leaves no key to be in the way when its slot moves.
local function mark(keys)
  redis.call('SET', keys[1], 1)
  return redis.call('DEL', keys[1])
end

local function register(name, callback, ...)
  redis.register_function({ function_name = 'LIBRARY_' .. name, callback = callback, flags = { ... } })
end

register('commit', commit)
register('lease', lease)
register('quarantine', quarantine)
register('release', release)
-- Archiving is what frees memory, so it must work when there is none.
register('backlog', read_backlog, 'no-writes')
register('trim', trim, 'allow-oom')
register('settle', settle, 'allow-oom')
register('rescore', rescore, 'allow-oom')
register('claim', claim, 'allow-oom')
register('put', put, 'allow-oom')
register('mark', mark, 'allow-oom')
