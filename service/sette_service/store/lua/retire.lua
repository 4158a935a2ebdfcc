-- If the archive may have all of these names: how many retirements it must have seen.
register('is_retired', function(keys, names)
  for _, name in ipairs(names) do
    if not may_be_retired(keys[1], keys[2], name) then
      return false
    end
  end
  return tonumber(redis.call('HGET', keys[1], 'retirements'))
end, 'no-writes')

register('inspect', function(keys, args)
  local book = keys[1]
  local some = redis.call('HRANDFIELD', book, args[1], 'WITHVALUES')
  local fields = redis.call('HMGET', book, 'head', 'snapshot', 'trimmed', 'quarantined')
  return { some, redis.call('HLEN', book), unpack(fields) }
end, 'no-writes')

local function remember(requests, filter, retirement, name, ids)
  add_retired(requests, filter, name)
  for _, id in ipairs(ids) do
    add_retired(requests, filter, name .. id)
  end
  if (tonumber(redis.call('HGET', requests, 'retirements')) or 0) < tonumber(retirement) then
    redis.call('HSET', requests, 'retirements', retirement)
  end
end

register('remember', function(keys, args)
  remember(keys[1], keys[2], args[1], args[2], { unpack(args, 3) })
  return 1
end, 'allow-oom')

-- Drops ids that the archive has. Given the position of the book's last segment, it drops the
-- book too, unless that has changed since it was inspected.
register('retire', function(keys, args)
  local requests, filter, book, chain, books, retiring = unpack(keys)
  local retirement, name, expected_head, field_count, position, again_ms = unpack(args)
  local ids = { unpack(args, 7) }
  local checked = tonumber(redis.call('HGET', requests, 'segments'))
  if not checked then
    return 0
  end
  local is_same = (redis.call('HGET', book, 'head') or '') == expected_head
    and redis.call('HLEN', book) == tonumber(field_count)
  local goes = is_same and position ~= '' and tonumber(position) < checked
  if goes or #ids > 0 then
    remember(requests, filter, retirement, name, ids)
  end
  for _, id in ipairs(ids) do
    redis.call('HDEL', book, 'id:' .. id)
  end
  if goes then
    redis.call('DEL', book, chain)
    redis.call('ZREM', books, name)
  end
  if goes or (is_same and again_ms == '') then
    redis.call('ZREM', retiring, name)
  else
    redis.call('ZADD', retiring, again_ms == '' and now_ms() or again_ms, name)
  end
  return goes and 1 or 0
end, 'allow-oom')

-- A sorted set that was once large keeps its large encoding, until it is stored anew.
register_for_shards('compact', function(keys)
  for _, key in ipairs(keys) do
    if redis.call('ZCARD', key) < 16 and redis.call('OBJECT', 'ENCODING', key) == 'skiplist' then
      redis.call('ZUNIONSTORE', key, 1, key)
    end
  end
  return 1
end, 'allow-oom')

-- From format 1. Its workers commit nothing to a shard that lacks `checked`.
register('upgrade', function(keys)
  local requests, books, retiring = unpack(keys)
  local checked = redis.call('HGET', requests, 'checked')
  if checked then
    redis.call('ZUNIONSTORE', retiring, 2, retiring, books, 'AGGREGATE', 'MAX')
    redis.call('HSET', requests, 'segments', checked)
    redis.call('HDEL', requests, 'checked')
  end
  return 1
end, 'allow-oom')
