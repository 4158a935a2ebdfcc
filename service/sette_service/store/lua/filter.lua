-- A Bloom filter of the books and permanent ids that have retired from a shard, so that a new one
-- is known to be new without asking the archive. A full layer is followed by one four times its
-- size. When the last is full the filter grows no more, and the archive is asked more often.
--
-- A name that it missed would be paid twice, so it allows for damage: a name counts as there with
-- one of its bits clear, and a filter that has vanished holds every name.

local FIRST_LAYER_BITS = 65536
local LAST_LAYER = 3
local BITS_PER_NAME = 16
local HASHES = 8

local function start_of(layer)
  return FIRST_LAYER_BITS * (4 ^ layer - 1) / 3
end

local function bit_of(digest, layer, n)
  local first, step = tonumber(digest:sub(1, 8), 16), 2 * tonumber(digest:sub(9, 16), 16) + 1
  return start_of(layer) + (first + n * step) % (FIRST_LAYER_BITS * 4 ^ layer)
end

local function has_vanished(requests, filter_bits)
  return filter_bits == 0 and redis.call('HEXISTS', requests, 'retired') == 1
end

local function may_be_retired(requests, filter, name)
  local filter_bits, digest, layer = 8 * redis.call('STRLEN', filter), redis.sha1hex(name), 0
  while start_of(layer) < filter_bits do
    local n, clear = 0, 0
    while n < HASHES and clear < 2 do
      n, clear = n + 1, clear + 1 - redis.call('GETBIT', filter, bit_of(digest, layer, n))
    end
    if clear < 2 then
      return true
    end
    layer = layer + 1
  end
  return has_vanished(requests, filter_bits)
end

local function add_retired(requests, filter, name)
  if has_vanished(requests, redis.call('STRLEN', filter)) then
    return
  end
  local is_new = not may_be_retired(requests, filter, name)
  local names, layer = redis.call('HINCRBY', requests, 'retired', is_new and 1 or 0), 0
  while layer < LAST_LAYER and names * BITS_PER_NAME >= start_of(layer + 1) do
    layer = layer + 1
  end
  local digest = redis.sha1hex(name)
  for n = 0, HASHES - 1 do
    redis.call('SETBIT', filter, bit_of(digest, layer, n), 1)
  end
end
