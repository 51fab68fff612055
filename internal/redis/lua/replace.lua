-- ARGV: the new head, and the lists of set_cells.
local head = ARGV[1]

-- Compares rules, then position, byte by byte: Lua's < on strings follows the locale.
local function is_ahead(present)
  for i = CHECKPOINT + 1, POSITION do
    local theirs, ours = present:byte(i), head:byte(i)
    if theirs ~= ours then return theirs > ours end
  end
  return false
end

local present = whole_head()
if present and is_ahead(present) then return nil end

-- The old hash goes even if Redis is too full for a new one. It may be what fills Redis, and nothing else would shrink it.
local blanked = redis.pcall('HSET', live, '', '')
call('UNLINK', live, index)
if type(blanked) == 'table' then return blanked end

call('ZADD', index, '0', '')
set_cells(2)
call('HSET', live, '', head)
return 1
