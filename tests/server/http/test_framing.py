"""However a stream of requests is split on the way, it is cut at the end of each request."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from webhook.server.http.framing import FramingError, RequestFramer, Stage
from webhook.server.limits import MAX_HEAD_BYTES

HEAD = b"POST / HTTP/1.1\r\nHost: lab\r\n\r\n"

# Bodies are made of what could be mistaken for the end of a request.
data = st.lists(st.sampled_from([b"\r\n", b"\r", b"0", b"a", HEAD]), max_size=5).map(b"".join)


def chunked(chunks, trailer):
    sized = b"".join(b"%X;a=b\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks if chunk)
    return None, HEAD + sized + b"0\r\n" + trailer + b"\r\n"


requests = data.map(lambda body: (len(body), HEAD + body)) | st.builds(
    chunked, st.lists(data, max_size=3), st.sampled_from([b"", b"A: b\r\n"])
)


@given(st.lists(requests, max_size=4), st.sampled_from([b"", b"\r\n\r\n"]), st.integers(1, 200))
def test_each_request_is_released_whole_and_alone(sent, between, step):
    stream = between.join(text for _, text in sent)
    framer, found, current = RequestFramer(), [], b""
    for start in range(0, len(stream), step):
        framer.add(stream[start : start + step])
        while piece := framer.release():
            current += piece
            if framer.stage is Stage.UNKNOWN:
                assert current == HEAD
                framer.expect_body(sent[len(found)][0])
            if framer.stage is Stage.DONE:
                found.append(current)
                current = b""
                framer.next_request()
    assert (found, framer.held_bytes) == ([text for _, text in sent], 0)


def test_a_head_may_be_as_large_as_the_limit_and_no_larger():
    largest = HEAD.rjust(MAX_HEAD_BYTES, b"A")
    framer = RequestFramer()
    framer.add(largest + b"A" + largest)
    assert framer.release() == largest
    framer.next_request()
    with pytest.raises(FramingError):
        framer.release()
