-- The action `lua.admit URL` of haproxy.cfg, for HAProxy 2.5 or later. It asks nova-admission about
-- the request, as a call to the service that txn.service names. It then either sets txn.admitted, or
-- answers the client with the denial.

local TIMEOUT_MS = 40000 -- more than all the tries of `listen nova_admission` take
local SECRET = os.getenv("ADMISSION_SECRET")
assert(SECRET and SECRET ~= "", "set ADMISSION_SECRET to the webhook's shared secret")

local NOT_SENT = {
  -- These describe the client's connection, not ours.
  ["connection"] = true, ["content-length"] = true, ["expect"] = true, ["host"] = true,
  ["te"] = true, ["transfer-encoding"] = true, ["upgrade"] = true,
  -- With --trust-identity the webhook believes these, so drop a client's own.
  ["x-user-id"] = true, ["x-user-name"] = true, ["x-project-id"] = true,
  ["x-project-name"] = true, ["x-project-domain-id"] = true, ["x-domain-id"] = true,
  ["x-roles"] = true, ["openstack-system-scope"] = true,
}

-- The headers of a denial that go on to the client.
local FAULT_HEADERS = {
  "content-type", "openstack-api-version", "retry-after", "vary", "www-authenticate",
  "x-admission-warning", "x-compute-request-id", "x-openstack-nova-api-version",
  "x-openstack-request-id",
}

local function headers_for_webhook(txn, body)
  local headers = {}
  for name, values in pairs(txn.http:req_get_headers()) do
    if not NOT_SENT[name] then
      -- HAProxy counts a header's values from 0. Join them in order, as a WSGI server does.
      headers[name] = { table.concat(values, ",", 0, #values) }
    end
  end
  -- The HTTP client knows only a few methods, so the call's own go in headers.
  headers["x-forwarded-method"] = { txn.f:method() }
  headers["x-forwarded-uri"] = { txn.f:pathq() }
  -- With this id, a call that two replicas judge counts once. It replaces a client's own.
  headers["x-admission-call-id"] = { txn.f:uuid() }
  headers["x-admission-secret"] = { SECRET }
  headers["content-length"] = { tostring(#body) }
  return headers
end

local function header(answer, name)
  return answer.headers[name] and answer.headers[name][0]
end

local function admit(txn, url)
  local body = txn.f:req_body() or ""
  local answer = core.httpclient():post({
    url = url .. "/v1/" .. txn:get_var("txn.service") .. "/with-id/forward",
    headers = headers_for_webhook(txn, body),
    body = body,
    timeout = TIMEOUT_MS,
  })
  local id = answer and answer.headers and header(answer, "x-openstack-request-id")
  if not id then
    return -- no answer, or not the webhook's: haproxy.cfg refuses the request
  end

  if answer.status == 200 then
    local warning = header(answer, "x-admission-warning")
    if warning then
      txn:set_var("txn.admission_warning", warning)
    end
    txn:set_var("txn.admission_id", id)
    txn:set_var("txn.admitted", true)
    return
  end

  local reply = txn:reply({ status = answer.status, body = answer.body })
  for _, name in ipairs(FAULT_HEADERS) do
    local values = answer.headers[name]
    for index = 0, values and #values or -1 do
      reply:add_header(name, values[index])
    end
  end
  txn:done(reply)
end

core.register_action("admit", { "http-req" }, admit, 1)
