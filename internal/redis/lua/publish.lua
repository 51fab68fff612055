-- ARGV: the previous head, the next one, the unlisted names to trim, the listed ones, and the lists of set_cells.
local prev, head = ARGV[1], ARGV[2]
if whole_head() ~= prev then return nil end
if head == prev and #ARGV == 7 then return 1 end -- all five lists are empty

local prefix = cache_prefix(head)
local function trim(first, last)
  -- The bare prefix names no key. While a Redis Cluster moves the slot, it makes
  -- this DEL fail, where it could have missed a lone key that is yet to arrive.
  local keys = {prefix}
  for i = first, last do keys[i - first + 2] = prefix .. ARGV[i] end
  call('DEL', unpack(keys))
  call('HDEL', live, unpack(ARGV, first, last))
end

call('HSET', live, '', '')
local at = each_slice(3, trim)
at = each_slice(at, function(first, last)
  trim(first, last)
  call('ZREM', index, unpack(ARGV, first, last))
end)
set_cells(at)
call('HSET', live, '', head)
return 1
