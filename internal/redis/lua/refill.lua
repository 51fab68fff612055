-- ARGV: the head that the reader saw; then a name, a value and a TTL for each cell.
local head = whole_head()
if not head or head:sub(1, CHECKPOINT) ~= ARGV[1]:sub(1, CHECKPOINT) then return nil end

local prefix = cache_prefix(head)
for at = 2, #ARGV, 3 do
  call('SET', prefix .. ARGV[at], ARGV[at + 1], 'EX', ARGV[at + 2])
end
return 1
