from webhook.server.limits import MAX_SERIES
from webhook.server.tally import Tally, total


def test_tallies_are_summed_by_key():
    first, second = Tally(), Tally()
    first.add(("a", 'line\nbreak "quoted"'))
    first.add(("b",), 0.5)
    second.set(("b",), 7)
    second.set(("b",), 2)
    assert total([first, second]) == {("a", 'line\nbreak "quoted"'): 1, ("b",): 2.5}


def test_series_beyond_the_limit_are_dropped_and_the_rest_go_on():
    tally = Tally()
    for number in range(MAX_SERIES + 10):
        tally.add((str(number),))
    tally.add(("0",))
    sums = total([tally])
    assert (len(sums), sums["0",], sums[str(MAX_SERIES - 1),]) == (MAX_SERIES, 2, 1)
