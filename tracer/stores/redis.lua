-- Applies edits to one shard, each only if its session's head is still the one that it was made from.
-- Gives the keys of the edits that it passed over. A lifetime is in milliseconds, and -1 is for ever.
local store, heads, sizes, recent, feed = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local SHARED_KEYS = 6

local taken = 0
local function take()
  taken = taken + 1
  return ARGV[taken]
end

local function whole(number)
  return string.format('%.0f', number)
end

local function keep(key, lifetime)
  if lifetime < 0 then redis.call('PERSIST', key) else redis.call('PEXPIRE', key, whole(lifetime)) end
end

local format, lifetime, position = take(), tonumber(take()), tonumber(take())
local left = redis.call('PTTL', store)
if left == -1 or (lifetime >= 0 and left > lifetime) then lifetime = left end

-- A full server refuses only a script's first write, so this comes before any deletion that would hide that.
if take() == 'grows' then redis.call('HSETNX', store, 'format', format) end

local state = redis.call('HMGET', store, 'position', 'sessions', 'size')
local last, sessions, total = tonumber(state[1]) or 0, tonumber(state[2]) or 0, tonumber(state[3]) or 0
position = math.max(last + 1, position)

local conflicts = {}
for at = SHARED_KEYS + 1, #KEYS do
  local pages, key, expected, head = KEYS[at], take(), take(), take()
  local recency, size, own_lifetime = take(), tonumber(take()), tonumber(take())
  local drops, adds = tonumber(take()), tonumber(take())
  if redis.sha1hex(redis.call('HGET', heads, key) or '') ~= expected then
    conflicts[#conflicts + 1] = key
    taken = taken + drops + 2 * adds
  else
    for _ = 1, drops do
      local number = take()
      redis.call('HDEL', pages, number)
      redis.call('ZREM', feed, key .. number)
    end
    for _ = 1, adds do
      local number = take()
      redis.call('HSET', pages, number, take())
      redis.call('ZADD', feed, whole(position), key .. number)
      last, position = position, position + 1
    end
    local old_size = tonumber(redis.call('HGET', sizes, key)) or 0
    sessions, total = sessions + math.min(size, 1) - math.min(old_size, 1), total + size - old_size
    if head == '' then
      for _, number in ipairs(redis.call('HKEYS', pages)) do redis.call('ZREM', feed, key .. number) end
      redis.call('DEL', pages)
      redis.call('HDEL', heads, key)
      redis.call('HDEL', sizes, key)
      redis.call('ZREM', recent, key)
    else
      redis.call('HSET', heads, key, head)
      redis.call('HSET', sizes, key, whole(size))
      redis.call('ZADD', recent, recency, key)
      keep(pages, own_lifetime)
    end
  end
end

redis.call('HSET', store, 'position', whole(last), 'sessions', sessions, 'size', whole(total))
for at = 1, SHARED_KEYS do keep(KEYS[at], lifetime) end
return conflicts
