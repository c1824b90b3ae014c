-- For wrk: sends the requests in a file for some seconds, then waits for every answer, so that a short run neither
-- loses a slow request nor leaves work behind. Prints the number of answers. Arguments: the file and the seconds.
local ffi = require("ffi")
ffi.cdef("typedef struct { long s, ns; } moment; int clock_gettime(int, moment *);")
local moment = ffi.new("moment")
local requests, sent, answered, seconds, first = {}, -1, 0, nil, nil

local function now()
  ffi.C.clock_gettime(1, moment)
  return tonumber(moment.s) + tonumber(moment.ns) / 1e9
end

local function finish(text, status)
  print(text)
  io.stdout:flush()
  os.exit(status)
end

function init(args)
  for line in io.lines(args[1]) do
    local method, target, body = line:match("^(%S+) (%S+) (.*)$")
    local posted = method == "POST"
    local headers = { ["Content-Type"] = posted and "application/json" or nil }
    requests[#requests + 1] = wrk.format(method, target, headers, posted and body or nil)
  end
  seconds = tonumber(args[2])
end

function request()
  if sent < 0 then -- wrk asks for one before it starts, only to inspect it
    sent = 0
    return requests[1]
  end
  first = first or now()
  if now() - first > seconds and sent > answered then return "" end
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status, _, body)
  local fault = body:find('{"error"', 1, true) or (status ~= 200 and 1)
  if fault then finish("Status " .. status .. ": " .. body:sub(fault, fault + 300), 1) end
  answered = answered + 1
  if answered == sent and now() - first > seconds then finish(answered, 0) end
end

function done()
  finish("A request was not answered.", 1)
end
