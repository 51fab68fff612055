-- The start of every script on a partition.
local live, index = KEYS[1], KEYS[2]
local ARGV, call, unpack, min = ARGV, redis.call, unpack, math.min

-- The most arguments to give one command: unpack fails near 8,000. It is even, to keep pairs together.
local SLICE = 2000

-- A head is four numbers of 8 bytes: generation, checkpoint, rules, position; and then a seal. These are their last bytes.
local GENERATION, CHECKPOINT, POSITION = 8, 16, 32

-- The stored head, or nil unless the live hash is whole. ZSCORE, unlike
-- EXISTS, counts as a use, which keeps the index from being evicted as idle.
local function whole_head()
  local head = call('HGET', live, '')
  if head and #head >= POSITION and call('ZSCORE', index, '') then return head end
  return nil
end

-- What comes before a cell's name in its cache key.
local function cache_prefix(head)
  return live:sub(1, -#'live' - 1) .. head:sub(1, GENERATION)
end

-- Calls visit(first, last) on each slice of the list whose length is ARGV[at], and returns where the list ends.
local function each_slice(at, visit)
  local stop = at + tonumber(ARGV[at])
  for first = at + 1, stop, SLICE do
    visit(first, min(first + SLICE - 1, stop))
  end
  return stop + 1
end
