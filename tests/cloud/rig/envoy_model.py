"""A model of Envoy's HTTP ext_authz filter, after its documentation and source. It is not Envoy.

Neither Debian nor conda-forge has Envoy. This reads envoy.yaml, so a wrong setting there shows.
"""

import contextlib
import http.client
import itertools
import re
import socketserver
import threading
import time
import uuid

from ruamel.yaml import YAML

from tests.support.serving import Answer

from .wire import read_request, send

STATUSES = {"Forbidden": 403, "ServiceUnavailable": 503}
FRAMING = ("connection", "content-length", "transfer-encoding")


def _matches(matcher, name):
    return any(
        name.lower() == pattern["exact"]
        if "exact" in pattern
        else re.fullmatch(pattern["safe_regex"]["regex"], name.lower())
        for pattern in (matcher or {}).get("patterns", [])
    )


def _matching(matcher, headers):
    return {name.lower(): value for name, value in headers.items() if _matches(matcher, name)}


def _address(holder):
    address = holder["address"]["socket_address"]
    return address["address"], address["port_value"]


def _urls(cluster):
    endpoints = cluster["load_assignment"]["endpoints"][0]["lb_endpoints"]
    return ["http://{}:{}".format(*_address(each["endpoint"])) for each in endpoints]


def _seconds(duration):
    return float(duration.removesuffix("s"))


def _tries(service):
    """How many tries a check gets, how long each may take, and which failures are tried again."""
    timeout = _seconds(service["server_uri"]["timeout"])
    if not (policy := service.get("retry_policy")):
        return 1, timeout, []
    # Envoy takes the longest pause between two tries as the time limit of each, too.
    each = min(timeout, _seconds(policy["retry_back_off"]["max_interval"]))
    return 1 + policy.get("num_retries", 1), each, policy["retry_on"].split(",")


class Model(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, config, listener):
        manager = listener["filter_chains"][0]["filters"][0]["typed_config"]
        self.authz = manager["http_filters"][0]["typed_config"]
        self.service = self.authz["http_service"]
        clusters = {cluster["name"]: cluster for cluster in config["static_resources"]["clusters"]}
        (route,) = manager["route_config"]["virtual_hosts"][0]["routes"]
        (self.upstream_url,) = _urls(clusters[route["route"]["cluster"]])
        # Round robin over all replicas, as in the second before a health check sees a stop.
        self.replicas = _urls(clusters[self.service["server_uri"]["cluster"]])
        self.turns = itertools.count()
        super().__init__(_address(listener), Handler)

    def answer(self, request):
        headers = {name: value for name, value in request.headers.items() if name not in FRAMING}
        buffer = self.authz["with_request_body"]
        if len(request.body) > buffer["max_request_bytes"] and not buffer["allow_partial_message"]:
            return Answer(413, {}, b"")
        check = self._check(request, headers, buffer["max_request_bytes"])
        if check is None or check.status >= 500:
            if not self.authz["failure_mode_allow"]:
                return Answer(STATUSES[self.authz["status_on_error"]["code"]], {}, b"")
            check = Answer(200, {}, b"")
        if check.status != 200:
            return check
        passed = self.service["authorization_response"]
        headers |= _matching(passed.get("allowed_upstream_headers"), check.headers)
        answer = send(
            self.upstream_url, request.method, request.target, headers=headers, body=request.body
        )
        more = _matching(passed.get("allowed_client_headers_on_success"), check.headers)
        return answer._replace(headers={**answer.headers, **more})

    def _check(self, request, headers, max_bytes):
        sent = _matching(self.authz.get("allowed_headers"), headers)
        for name in _matching(self.authz.get("disallowed_headers"), headers):
            sent.pop(name, None)
        for added in self.service["authorization_request"]["headers_to_add"]:
            sent[added["key"]] = added["value"].replace("%UNIQUE_ID%", str(uuid.uuid4()))
        sent["x-envoy-auth-partial-body"] = str(len(request.body) > max_bytes).lower()
        tries, seconds, retry_on = _tries(self.service)
        deadline = time.monotonic() + _seconds(self.service["server_uri"]["timeout"])
        first = next(self.turns)
        for turn in range(first, first + tries):
            try:
                return send(
                    self.replicas[turn % len(self.replicas)],
                    request.method,
                    self.service["path_prefix"] + request.target,
                    headers=sent,
                    body=request.body[:max_bytes],
                    timeout=seconds,
                )
            except (OSError, http.client.HTTPException) as error:
                failure = "connect-failure" if type(error) is ConnectionRefusedError else "reset"
            if failure not in retry_on or time.monotonic() >= deadline:
                break
        return None


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        status, headers, body = self.server.answer(read_request(self.rfile))
        lines = [f"HTTP/1.1 {status} -", "Connection: close", f"Content-Length: {len(body)}"]
        lines += [f"{k}: {value}" for k, value in headers.items() if k.lower() not in FRAMING]
        self.wfile.write("\r\n".join([*lines, "", ""]).encode("latin-1") + body)


@contextlib.contextmanager
def running_envoy_model(path):
    config = YAML(typ="safe").load(path)
    with contextlib.ExitStack() as stack:
        for listener in config["static_resources"]["listeners"]:
            model = stack.enter_context(Model(config, listener))
            threading.Thread(target=model.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(model.shutdown)
        yield
