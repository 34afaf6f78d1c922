-- Runs the health check on standard input against each kind of status.
local check = assert(loadstring(io.read("*a")))

local function expect(wanted, status)
  obj = {status = status}
  local got = check().status
  assert(got == wanted, "expected " .. wanted .. ", got " .. got)
end

local function conditions(ready, stalled)
  return {conditions = {{type = "Ready", status = ready}, {type = "Stalled", status = stalled}}}
end

expect("Progressing", nil)
expect("Progressing", {observedGeneration = -1})
expect("Progressing", conditions("False", "False"))
expect("Healthy", conditions("True", "False"))
expect("Degraded", conditions("False", "True"))
