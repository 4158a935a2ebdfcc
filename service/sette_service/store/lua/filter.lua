-- A Bloom filter of the books and permanent ids that have retired from a shard, so that a new one
-- is known to be new without asking the archive. A full layer is followed by one four times its
-- size. When the last is full the filter grows no more, and the archive is asked more often.

local FIRST_LAYER_BITS = 65536
local LAST_LAYER = 3
local BITS_PER_NAME = 12

local function start_of(layer)
  return FIRST_LAYER_BITS * (4 ^ layer - 1) / 3
end

local function top_layer(names)
  local layer = 0
  while layer < LAST_LAYER and names * BITS_PER_NAME >= start_of(layer + 1) do
    layer = layer + 1
  end
  return layer
end

local function bit_of(digest, layer, n)
  return start_of(layer) + tonumber(digest:sub(8 * n - 7, 8 * n), 16) % (FIRST_LAYER_BITS * 4 ^ layer)
end

local function may_be_retired(requests, filter, name)
  local names, digest = tonumber(redis.call('HGET', requests, 'retired')), redis.sha1hex(name)
  for layer = 0, names and top_layer(names) or -1 do
    local n = 1
    while n <= 4 and redis.call('GETBIT', filter, bit_of(digest, layer, n)) == 1 do
      n = n + 1
    end
    if n > 4 then
      return true
    end
  end
  return false
end

local function add_retired(requests, filter, name)
  if not may_be_retired(requests, filter, name) then
    local layer, digest = top_layer(redis.call('HINCRBY', requests, 'retired', 1)), redis.sha1hex(name)
    for n = 1, 4 do
      redis.call('SETBIT', filter, bit_of(digest, layer, n), 1)
    end
  end
end
