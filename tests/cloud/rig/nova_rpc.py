"""Count Nova's messages, since the database shows nothing of a cast that is still on its way."""

import oslo_messaging
from oslo_messaging.rpc.server import RPCServer


class MessageCount:
    """`pending` is the number of messages that were sent and are not yet fully handled."""

    def __init__(self):
        self.pending = 0
        send, handle = oslo_messaging.Transport._send, RPCServer._process_incoming

        def sending(*args, **kwargs):
            self.pending += 1
            return send(*args, **kwargs)

        def handling(*args, **kwargs):
            try:
                return handle(*args, **kwargs)
            finally:
                self.pending -= 1

        oslo_messaging.Transport._send, RPCServer._process_incoming = sending, handling
