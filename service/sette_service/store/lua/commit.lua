local MAX_SKEW_MS = 2000
local REQUEST_LIFE_MS = 150000
local REFUSALS_PER_SEAT_AND_DRAW = 8
-- Most commits bring only the first of their fields and keys, as `commits.py` lists them.
local USUAL_FIELDS = 13
local USUAL_KEYS, ALL_KEYS = 8, 13

local function is_set(field)
  return field and field ~= ''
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

-- `before` and `after` are the book's tags, parted by spaces.
local function retag(book, tags, name, before, after)
  for tag in string.gmatch(before or '', '%S+') do
    redis.call('ZREM', tags, tag .. ' ' .. name)
  end
  for tag in string.gmatch(after, '%S+') do
    redis.call('ZADD', tags, 0, tag .. ' ' .. name)
  end
  redis.call('HSET', book, 'tags', after)
end

-- Commits one decision on one book: a record with its snapshot, or a refusal alone. The arguments
-- are the fields of `Commit`. From `permanent_id` on they are nil if none of them is set.
local function commit(keys, first_key, last_key, now, expiry_ms,
  name, expected_head, stamp_ms, exposure, request_id, outcome, record, head, checksum, sequence,
  snapshot, wake_ms, new_tags, permanent_id, is_permanent, not_before_ms, looked_up, archived_head,
  repairs, listing, is_retirable, round, round_ms, seat, draw, side_record, summary)
  local book, chain, requests, expiries, wakes, backlog, tags, filter, books, lobby, rounds,
    side_records, retiring = unpack(keys, first_key, last_key)

  local checked, rewound, outrun, retirements, repeated =
    unpack(redis.call('HMGET', requests, 'segments', 'rewound', 'outrun', 'retirements', request_id))
  if not checked then
    return { 'lost' }
  end
  local old_head, quarantined, old_tags, trimmed =
    unpack(redis.call('HMGET', book, 'head', 'quarantined', 'tags', 'trimmed'))
  local has_id = is_set(permanent_id)
  local first = repeated or has_id and redis.call('HGET', book, 'id:' .. permanent_id)
  if first then
    local under = repeated and 'request' or 'permanent'
    return { 'known', redis.call('HGET', book, 'snapshot'), first, under }
  end
  if quarantined and repairs ~= '1' then
    return { 'quarantined' }
  end
  -- What the archive said holds only if nothing has retired from this shard since.
  local is_looked_up = looked_up == retirements
  if (not old_head or has_id) and not is_looked_up
    and may_be_retired(requests, filter, name)
    and (not old_head or may_be_retired(requests, filter, name .. permanent_id))
  then
    return { 'retired', redis.call('HGET', book, 'snapshot'), retirements }
  end
  if (rewound and exposure ~= '') or (outrun and exposure == 'risk') then
    return { 'halted', rewound and 'rewound' or 'outrun' }
  end
  -- The hash and not the sequence number, which can recur after a failover.
  if (old_head or is_looked_up and archived_head or '') ~= expected_head
    or (repairs == '1' and not quarantined)
  then
    return { 'stale', redis.call('HGET', book, 'snapshot') }
  end
  if math.abs(now - stamp_ms) > MAX_SKEW_MS or now < tonumber(not_before_ms or 0) then
    return { 'skewed', now }
  end

  if record ~= '' then
    -- First, as it is the one write that can fail: on a chain that is ahead of its book.
    redis.call('XADD', chain, sequence .. '-0', 'r', record, 'h', head, 'c', checksum)
    -- A table with older records here is listed already. The end of a round makes sure of that.
    if new_tags == '' or is_set(round)
      or (tonumber(trimmed) or math.huge) + 1 >= tonumber(sequence)
    then
      redis.call('ZADD', backlog, 'NX', stamp_ms, name)
    end
    if not old_head then
      redis.call('ZADD', books, 0, name)
      redis.call('HSET', book, 'trimmed', sequence - 1)
    end
    if is_set(round) then
      redis.call('ZADD', rounds, round_ms, round)
    end
  elseif is_set(side_record) then
    keep_refusal(book, side_records, seat, draw, side_record, now)
  end
  if snapshot ~= '' then
    redis.call('HSET', book, 'head', head, 'sequence', sequence, 'snapshot', snapshot)
    if wake_ms == '0' then
      redis.call('ZREM', wakes, name)
    else
      redis.call('ZADD', wakes, wake_ms, name)
    end
    if listing == 'list' then
      redis.call('ZADD', lobby, 0, name)
    elseif listing == 'unlist' then
      redis.call('ZREM', lobby, name)
    end
    if new_tags ~= (old_tags or '') then
      retag(book, tags, name, old_tags, new_tags)
    end
    if is_set(summary) then
      redis.call('HSET', book, 'summary', summary)
    end
    if exposure == '' then
      redis.call('HSET', requests, 'controls', head)
    end
  end
  if request_id ~= '' and outcome ~= '' then
    redis.call('HSET', requests, request_id, outcome)
    redis.call('ZADD', expiries, expiry_ms, request_id)
  end
  if is_permanent == '1' then
    redis.call('HSET', book, 'id:' .. permanent_id, outcome)
  end
  if is_permanent == '1' or is_retirable == '1' then
    redis.call('ZADD', retiring, 'NX', now, name)
  end
  return false
end

-- A batch. Each commit is its book's channel, the count of its fields, and those fields. Its reply
-- is why it was not made, or else how many workers listen on that channel. The worker publishes,
-- and only past the gate: from here it would outrun the replicas.
register('commit', function(keys, args)
  local now, replies, channels, last_key, last_arg = now_ms(), {}, {}, 0, 0
  local expiry_ms = string.format('%d', now + REQUEST_LIFE_MS)
  while last_arg < #args do
    local n, fields = #channels + 1, tonumber(args[last_arg + 2])
    channels[n] = args[last_arg + 1]
    local first_key, first_arg = last_key + 1, last_arg + 3
    last_key = last_key + (fields == USUAL_FIELDS and USUAL_KEYS or ALL_KEYS)
    last_arg = first_arg + fields - 1
    replies[n] =
      attempt(commit, keys, first_key, last_key, now, expiry_ms, unpack(args, first_arg, last_arg))
  end
  local listeners = redis.call('PUBSUB', 'SHARDNUMSUB', unpack(channels))
  for n = 1, #channels do
    replies[n] = replies[n] or listeners[2 * n]
  end
  return replies
end)

-- Tags and summarises a book outside a commit, unless one has come since it was read.
register('tag', function(keys, args)
  local book, tags = unpack(keys)
  local name, expected_head, new_tags, summary = unpack(args)
  local head, old_tags = unpack(redis.call('HMGET', book, 'head', 'tags'))
  if (head or '') ~= expected_head then
    return 1
  end
  if new_tags ~= (old_tags or '') then
    retag(book, tags, name, old_tags, new_tags)
  end
  if is_set(summary) then
    redis.call('HSET', book, 'summary', summary)
  end
  return 1
end, 'allow-oom')
