from functools import cache

from crawler.graphs.edgelist import load_edges

_FILES = {"enron": "email-Enron.txt.gz", "dblp": "com-dblp.ungraph.txt.gz"}


@cache
def real_graph(folder, name):
    return load_edges(folder / _FILES[name]).graph
