-- Returns the instance id in KEYS[1], which becomes ARGV[1] if there is none.
-- Reading first lets a claim that stands be confirmed by a Redis that is full.
local owner = redis.call('GET', KEYS[1])
if owner then return owner end
redis.call('SET', KEYS[1], ARGV[1])
return ARGV[1]
