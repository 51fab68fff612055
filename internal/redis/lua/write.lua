-- Shared by the scripts that write the live hash.
--
-- A script that fails keeps its earlier writes, so each blanks the head first
-- and stores the new one last. Blanking is an HSET, not an HDEL, because Redis
-- holds only a script's first write to maxmemory, and only if that can add data.

-- Sets the cells in the three lists of names and values from ARGV[at] on:
-- those that are not listed, those that enter the index, and those that leave it.
local function set_cells(at)
  local function set(first, last)
    call('HSET', live, unpack(ARGV, first, last))
  end
  local args = {}
  at = each_slice(at, set)
  at = each_slice(at, function(first, last)
    set(first, last)
    for i = first, last, 2 do
      args[i - first + 1], args[i - first + 2] = '0', ARGV[i]
    end
    call('ZADD', index, unpack(args, 1, last - first + 1))
  end)
  each_slice(at, function(first, last)
    set(first, last)
    local count = (last - first + 1) / 2
    for i = 1, count do args[i] = ARGV[first + 2 * i - 2] end
    call('ZREM', index, unpack(args, 1, count))
  end)
end
