local function oldest_ms(backlog)
  return tonumber(redis.call('ZRANGE', backlog, 0, '(inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')[2])
end

register_for_shards('backlog', function(keys, args)
  local requests, backlog, side_records = unpack(keys)
  local checked, retirements, rewound, outrun =
    unpack(redis.call('HMGET', requests, 'segments', 'retirements', 'rewound', 'outrun'))
  if not checked then
    return redis.error_reply('LOST this Redis has lost its data; run sette recover')
  end
  return {
    redis.call('ZRANGE', backlog, 0, now_ms() - args[1], 'BYSCORE', 'LIMIT', 0, args[2]),
    redis.call('ZRANGE', side_records, 0, '(inf', 'BYSCORE', 'LIMIT', 0, args[3]),
    tonumber(checked),
    redis.call('ZCARD', backlog) - 1,
    oldest_ms(backlog) or 0,
    tonumber(retirements) or 0,
    rewound and 1 or 0,
    outrun and 1 or 0,
    redis.call('ZCOUNT', side_records, 'inf', 'inf') - 1,
  }
end, 'no-writes')

-- Drops the records that the archive has, if the last of them is the very same here.
register('trim', function(keys, args)
  local book, chain, backlog, wakes, stopped, requests = unpack(keys)
  local name, position, last, head, last_ms = unpack(args)
  local checked = redis.call('HGET', requests, 'segments')
  if not checked then
    return redis.error_reply('LOST this Redis has lost its data; run sette recover')
  end
  local trimmed, sequence = unpack(redis.call('HMGET', book, 'trimmed', 'sequence'))
  -- A book whose segments have all been checked may have retired since.
  if tonumber(position) < tonumber(checked) or (tonumber(trimmed) or 0) >= tonumber(last) then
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
end, 'allow-oom')

register_for_shards('settle', function(keys, args)
  local requests, backlog, rounds = unpack(keys)
  local checked = redis.call('HGET', requests, 'segments')
  if checked and tonumber(checked) < tonumber(args[1]) then
    redis.call('HSET', requests, 'segments', args[1])
  end
  -- A round older than every record that waits is in the archive.
  redis.call('ZREMRANGEBYSCORE', rounds, 0, string.format('(%d', oldest_ms(backlog) or now_ms()))
  return 1
end, 'allow-oom')
