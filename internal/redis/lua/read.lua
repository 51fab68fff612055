-- ARGV: a list of names; then from, to and a count for each span.
-- Returns the head, a value or nil for each name, and each span's names and values in turn.
local head = whole_head()
if not head then return nil end
local reply, size = {head}, 1

local spans = each_slice(1, function(first, last)
  local values = call('HMGET', live, unpack(ARGV, first, last))
  local prefix, keys, places, misses = nil, {}, {}, 0
  for i = 1, #values do
    reply[size + i] = values[i]
    if not values[i] then
      prefix = prefix or cache_prefix(head)
      misses = misses + 1
      keys[misses], places[misses] = prefix .. ARGV[first + i - 1], size + i
    end
  end
  size = size + #values
  if misses > 0 then
    local cached = call('MGET', unpack(keys))
    for i = 1, misses do reply[places[i]] = cached[i] end
  end
end)

for at = spans, #ARGV, 3 do
  local from = ARGV[at] == '' and '(' or '[' .. ARGV[at] -- the empty member is no cell
  local names = call('ZRANGEBYLEX', index, from, '(' .. ARGV[at + 1], 'LIMIT', '0', ARGV[at + 2])
  local page = {}
  for first = 1, #names, SLICE do
    local values = call('HMGET', live, unpack(names, first, min(first + SLICE - 1, #names)))
    for i = 1, #values do
      local n = first + i - 1
      page[2 * n - 1], page[2 * n] = names[n], values[i]
    end
  end
  size = size + 1
  reply[size] = page
end
return reply
