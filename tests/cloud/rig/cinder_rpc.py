"""Cinder's message queue, inside one thread.

The API, scheduler and volume manager take turns, so SQLite never has two writers, nobody polls,
and Cinder is idle whenever it is not answering a request.
"""

import collections
import logging
from types import SimpleNamespace
from unittest import mock

import oslo_messaging
import webob.dec
from cinder import rpc
from cinder.common.constants import BACKUP_TOPIC
from oslo_messaging.rpc.dispatcher import DefaultRPCAccessPolicy
from oslo_serialization import jsonutils


class InlineQueue:
    def __init__(self):
        self._dispatchers = {}  # by topic
        self._casts = collections.deque()

    def install(self):
        rpc.get_server = self._listen
        oslo_messaging.Transport._send = self._send

    def drain(self):
        """Deliver the messages that want no reply, and those that they lead to."""
        while self._casts:
            try:
                self._deliver(*self._casts.popleft())
            except Exception:
                logging.exception("A cast failed")

    def draining_after(self, app):
        """A WSGI application that finishes each request's background work before it answers."""

        @webob.dec.wsgify
        def draining(request):
            response = request.get_response(app)
            self.drain()
            return response

        return draining

    def _listen(self, target, endpoints, serializer=None):
        self._dispatchers[target.topic] = oslo_messaging.RPCDispatcher(
            endpoints, rpc.RequestContextSerializer(serializer), DefaultRPCAccessPolicy
        )
        return mock.Mock()  # a server with nothing to start or stop

    def _send(self, target, context, message, wait_for_reply=False, **_):
        sent = jsonutils.dumps({"ctxt": context, "message": message})
        if wait_for_reply:
            return self._deliver(target.topic, sent)
        if target.topic != BACKUP_TOPIC:  # no backup service runs
            self._casts.append((target.topic, sent))
        return None

    def _deliver(self, topic, sent):
        incoming = SimpleNamespace(**jsonutils.loads(sent), client_timeout=0)
        try:
            return self._dispatchers[topic].dispatch(incoming)
        except oslo_messaging.ExpectedException as wrapper:
            raise wrapper.exc_info[1] from None
