from webhook.server.limits import MAX_SERIES
from webhook.server.metrics.shared import SharedMetrics, total


def test_workers_are_summed_by_key():
    first, second = SharedMetrics(), SharedMetrics()
    first.add(("a", 'line\nbreak "quoted"'))
    first.add(("b",), 0.5)
    second.set(("b",), 7)
    second.set(("b",), 2)
    assert total([first, second]) == {("a", 'line\nbreak "quoted"'): 1, ("b",): 2.5}


def test_series_beyond_the_limit_are_dropped_and_the_rest_go_on():
    metrics = SharedMetrics()
    for number in range(MAX_SERIES + 10):
        metrics.add((str(number),))
    metrics.add(("0",))
    sums = total([metrics])
    assert (len(sums), sums["0",], sums[str(MAX_SERIES - 1),]) == (MAX_SERIES, 2, 1)
