from crawler.analysis.estimates import from_sample
from crawler.sampling.bfs import bfs
from tests.support.messy import MessyNetwork
from tests.support.methods import draw, star, undirected

# Account n has the children 3n + 1 to 3n + 3.
TREE = undirected(((child - 1) // 3, child) for child in range(1, 121))


def test_it_lists_each_layer_before_the_next_and_reads_little():
    drawn = draw(bfs, TREE, 40)
    layers = [range(1), range(1, 4), range(4, 13), range(13, 40)]
    assert [sorted(drawn.accounts[r.start : r.stop]) for r in layers] == list(map(list, layers))
    assert drawn.view.accounts_read == 13


def test_it_is_labelled_biased_and_gets_no_intervals():
    drawn = draw(bfs, TREE, 100)
    estimates = from_sample(drawn.profiles, None, drawn.facts)
    assert "Biased" in drawn.facts["caveat"]
    assert not estimates.figures
    assert "biased" in estimates.refused["followers_mean"]


def test_it_stops_when_the_component_is_used_up():
    assert sorted(draw(bfs, star(4), 50).accounts) == [0, 1, 2, 3, 4]


def test_neither_deliveries_nor_restarts_change_the_rows():
    network = MessyNetwork.random(5, 60, density=3)
    whole = draw(bfs, network, 40)
    first = draw(bfs, network, 15, dribble=1)
    rest = draw(bfs, network, 40, checkpoint=first.batches[-1].checkpoint, dribble=2)
    assert first.accounts + rest.accounts == whole.accounts
    assert len(set(whole.accounts) - network.unreadable) == 40
