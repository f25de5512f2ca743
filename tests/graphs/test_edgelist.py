import bz2
import csv
import gzip
import io
import lzma
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import BadInput
from crawler.graphs import unpack
from crawler.graphs.edgelist import load_edges

NUMBERS = {("1", "2"), ("2", "3"), ("3", "10")}
NAMES = {("Ann Lee", "Bo"), ("Bo", "Zoë"), ("Zoë", "Ann Lee")}


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "edges"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_edges(path, **options)

    return load


def follows(loaded):
    graph = loaded.graph
    return {
        (graph.ids[tail], graph.ids[head])
        for tail in range(len(graph))
        for head in graph.following[tail]
    }


def zipped(files):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return body.getvalue()


@pytest.mark.parametrize(
    ("name", "accounts", "links", "directed"),
    [
        ("email-Enron.txt.gz", 36_692, 183_831, False),
        ("com-dblp.ungraph.txt.gz", 317_080, 1_049_866, False),
        ("soc-Epinions1.txt.gz", 75_879, 508_837, True),
        ("loc-gowalla.txt.gz", 196_591, 950_327, False),
        ("wiki-Vote.txt", 7_115, 103_689, True),
        ("facebook_combined.txt", 4_039, 88_234, False),
        ("dialects/CA-GrQc.txt", 5_242, 14_496 - 12, False),
        ("dialects/ca-GrQc.mtx", 4_158, 13_422, False),
        ("dialects/ENGB_edges.csv", 7_126, 35_324, False),
        ("dialects/out.opsahl-ucsocial", 1_899, 20_296, True),
        ("dialects/quaker-edges.csv", 96, 162, False),
    ],
)
def test_real_files_have_their_published_counts(real_graphs, name, accounts, links, directed):
    graph = load_edges(real_graphs / name).graph
    assert (len(graph), graph.edge_count, graph.directed) == (accounts, links, directed)


def test_a_cut_off_download_is_refused_by_name(real_graphs):
    with pytest.raises(BadInput, match=r"TRUNCATED-soc-Epinions1\.txt\.gz: it is cut off"):
        load_edges(real_graphs / "dialects" / "TRUNCATED-soc-Epinions1.txt.gz")


@pytest.mark.parametrize(
    "content",
    [
        "1 2\n2 3\n3 10",
        "1\t2\r\n2\t3\r\n3\t10\r\n",
        "1,2\r2,3\r3,10\r",
        "  1   2 \n\n2\t3\n 3  10\n\n",
        "1, 2\n2, 3\n3, 10\n",
        "1|2\n2|3\n3|10\n",
        "1;2;0,5\n2;3;1,5\n3;10;2,5\n",
        "1 2 0,5\n2 3 1,5\n3 10 2,5\n",
        "1 2 {}\n2 3 {'weight': 2, 'kind': 'a'}\n3 10 {}\n",
        "# links\n1 2 # first\n% more\n2 3\n#9 9\n// last\n3 10\n",
        "\ufeffsource,target\n1,2\n2,3\n3,10\n",
        "sep=;\nMy network;\n;\nperson;friend\n1;2\n2;3\n3;10\n;\n",
        "Who follows whom, 2024\nExported,2024\n\nFrom,To,Weight\n1,2,5\n2,3\n3,10,\n",
        "Links of the club\n1 2\n2 3\n3 10\n",
        "user_id,follower_id\n2,1\n3,2\n10,3\n",
        "id,follower_id\n2,1\n3,2\n10,3\n",
        "account,followed_by\n2,1\n3,2\n10,3\n",
        "user,followers\n2,1\n3,2\n10,3\n",
        "followee,did\n2,1\n3,2\n10,3\n",
        "user,friend,followers\n1,2,7\n2,3,8\n3,10,9\n",
        '"V1" "V2"\n"1" 1 2\n"2" 2 3\n"5" 3 10\n',
        '"from"\t"to"\t"weight"\n"1"\t1\t2\t5\n"2"\t2\t3\t5\n"3"\t3\t10\t5\n',
        '"","V1","V2"\n"1",1,2\n"2",2,3\n"3",3,10\n',
        "1 2 5\n2 3 7\n3 10 4\n",
        "a b\n1 2\n2 3\n3 10\n",
        '"","from","to"\n"1",1,2\n"2",2,3\n"3",3,10\n',
        "Id,Target,Source\n0,2,1\n1,3,2\n2,10,3\n",
        "# time dst src\n5 2 1\n6 3 2\n7 10 3\n",
        "from,to\n1,2\n2,3\n\ufefffrom,to\n3,10\n",
        "from,to\n1,2\n2,3\nfrom,to\n3,10\n",
        'from,to,text\n1,2,"two\n# lines, 4"\n2,3,x\n3,10,"say ""hi"""\n',
        "%%MatrixMarket matrix coordinate real general\n% note\n10 10 3\n1 2 .5\n2 3 1\n3 10 2\n",
        "1 2\n2 3\n3 10\n".encode("utf-16"),
        gzip.compress(b"1 2\n2 3\n") + gzip.compress(b"3 10\n"),
        bz2.compress(b"1 2\n2 3\n3 10\n"),
        lzma.compress(b"1 2\n2 3\n3 10\n"),
        zipped({"a/g.txt": "1 2\n2 3\n3 10\n", "__MACOSX/._g.txt": "x", "README": "4 5"}),
        zipped({"nodes.csv": "1,a\n", "edges.csv": "1,2\n2,3\n3,10\n"}),
    ],
    ids=lambda content: repr(content)[:30] if isinstance(content, str) else "bytes",
)
def test_every_layout_gives_the_same_graph(load, content):
    loaded = load(content, directed=True)
    assert follows(loaded) == NUMBERS
    assert loaded.checksum == load("3 10\n1 2\n2 3\n", directed=True).checksum


@pytest.mark.parametrize(
    "content",
    [
        "Ann Lee,Bo\nBo,Zoë\nZoë,Ann Lee\n",
        "Ann Lee\tBo\nBo\tZoë\nZoë\tAnn Lee\n",
        '"Ann Lee" Bo\nBo Zoë\nZoë "Ann Lee"\n',
        'Source;Target;Weight\n"Ann Lee";"Bo";0,5\nBo ; Zoë;1,5\nZoë;Ann Lee;2,5\n',
        "user,friend\nAnn Lee,Bo\nBo,Zoë\nZoë,Ann Lee\n",
        "Letters, 1650\nnode_1,node_2\nAnn Lee,Bo\nBo,Zoë\nZoë,Ann Lee\n",
    ],
)
def test_names_are_ids(load, content):
    assert follows(load(content, directed=True)) == NAMES


@pytest.mark.parametrize(
    "links",
    [
        [("user1", "user2"), ("user2", "user3")],
        [("node3", "node1"), ("node1", "node2"), ("node4", "node5")],
        [("start", "end"), ("end", "middle")],
    ],
)
def test_a_link_is_not_taken_for_a_header(load, links):
    assert follows(load("\n".join(map(",".join, links)), directed=True)) == set(links)


def test_ids_stay_as_spelled(load):
    ids = ["007", "NA", "7", "null", "1e3", "9223372036854775809", "9223372036854775808", "-1"]
    ring = list(zip(ids, [*ids[1:], ids[0]], strict=True))
    assert follows(load("".join(f"{a},{b}\n" for a, b in ring), directed=True)) == set(ring)
    assert list(load("7 007\n007 10\n").graph.ids) == ["7", "10", "007"]
    assert len(load("ann bo\nbo 1\n1 2\n").graph) == 4


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("edges") / "edges.csv"


@given(
    links=st.lists(
        st.tuples(*[st.text("ab01 ,;\"'", max_size=3).map("x{}y".format)] * 2),
        max_size=8,
    ),
    separator=st.sampled_from(",;\t "),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_is_read_back(scratch, links, separator, quoting):
    links = [("x", "y"), *links]
    with scratch.open("w", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([("from", "to"), *links])
    assert follows(load_edges(scratch, directed=True)) == {(a, b) for a, b in links if a != b}


@pytest.mark.parametrize(
    ("content", "directed", "links", "reason"),
    [
        ("1 2\n2 3\n", False, 2, "no link is listed both ways"),
        ("1 2\n2 1\n2 3\n", True, 3, "only some links"),
        ("# Directed graph\n1 2\n2 1\n", False, 1, "every link is listed both ways"),
        ("# Directed graph\n1 2\n2 3\n", True, 2, "declares"),
        ("# Undirected graph\n1 2\n2 1\n2 3\n", False, 2, "declares"),
        ("% asym unweighted\n1 2\n2 3\n", True, 2, "declares"),
        ("% sym unweighted\n1 2\n2 1\n2 3\n", False, 2, "declares"),
        ("follower,followee\n1,2\n2,3\n", True, 2, "declares"),
        ("Source,Target,Type\n1,2,Directed\n2,3,Directed\n", True, 2, "declares"),
        ("Source,Target,Type\n1,2,Undirected\n2,3,Directed\n", True, 3, "declares"),
        ("Source,Target,Type\n1,2,friend\n2,3,kin\n", False, 2, "no link is listed both ways"),
    ],
)
def test_direction_and_its_reason(load, content, directed, links, reason):
    loaded = load(content)
    assert (loaded.graph.directed, loaded.graph.edge_count) == (directed, links)
    assert reason in loaded.summary
    assert load(content, directed=not directed).graph.directed is not directed


def test_the_summary_says_what_was_dropped(load):
    assert load("Club\nfrom,to\n1,2\n1,2\n2,3\n4,4\n", directed=False).summary == (
        "edges: 4 accounts, 2 links, undirected (as asked);"
        " dropped 1 self-loop, 1 repeat, 1 title line"
    )


def test_the_checksum_tells_graphs_apart(load):
    contents = ["1 2\n2 3\n", "1 2\n1 3\n", "1 2\n2 4\n", "# Directed\n1 2\n2 3\n"]
    assert len({load(content).checksum for content in contents}) == len(contents)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no links"),
        ("source,target\n", "no links"),
        ("1 1\n", "no link between two different accounts"),
        ("1 2\n2 3\n3\n", "line 3 does not hold two accounts"),
        ("1\t2\t9\n2\t\t9\n3\t4\t9\n", "line 2 does not hold two accounts"),
        ("1 2 5\n2 3 5\n3 4", "line 3 has 2 columns"),
        ("1 2\n2 3\n3 4 5 6\n", "line 3 has 4 columns"),
        ("from,to\nLee, Ann,Bo\nBo,Cy\n", "line 2 has 3 columns"),
        ('from,to\n1,2\n2,"3\n3,4\n', "line 3 has a stray or unclosed quote"),
        ("writer,reader\nAnn,Bo\nBo,Cy\n", "line 1 could be a link or a heading"),
        ("Nodes 3\n1 2\n2 3\n", "line 1 could be a link or a heading"),
        ("1,2\nfrom,to\n2,3\n", "line 1 could be a link or a heading"),
        ("7 6\n1 2\n2 3\n3 4\n4 5\n5 6\n6 7\n", "line 1 could be a link or a heading"),
        ("id,person,friend\n0,1,2\n1,2,3\n", "line 1 does not say which columns"),
        ("from,to\nann,bo\n#python,ann\n", "line 3 could be a comment or a link"),
        ("from,to\n#DIV/0!,9\n1,2\n", "line 2 could be a comment or a link"),
        ("from,to\nAnn Lee,Bo\nAnn\xa0Lee,Cy\n", "line 3 .* looks like another id"),
        ("from,to\nZo\xeb,Bo\nZoe\u0308,Cy\n", "line 3 .* looks like another id"),
        ("from,to\n1,2\n2,3\nTotal,2\n", "seems to be a total"),
        ("1,2\n2,1.23457E+18\n", r"line 2 has the id '1.23457E\+18'"),
        ("from,to\n1e+05,2\n2,100000\n", r"line 2 has the id '1e\+05'"),
        ("0,10,20\n1,20,30\n2,30,10\n", "which of its 3 columns"),
        ("".join(f"{row},0,{row + 1}\n" for row in range(30)), "which of its 3 columns"),
        (",0,1\n0,10,20\n1,20,30\n2,30,10\n", "line 1 does not hold two accounts"),
        ("1,2.0\n2,3.0\n", "has the id '2.0'"),
        ("(1, 2)\n(2, 3)\n(1, 3)\n", r"has the id '\(1'"),
        ("1 -> 2\n2 -> 3\n", "which of its 3 columns"),
        ("2 -> 3\n1 -> 2\n", "has the id '->'"),
        ("ann likes bo\nbo knows cy\n", "which of its 3 columns"),
        ("from,to\n1,2\n2,3\nExported by,Gephi\n", "total or a footer"),
        ("%%MatrixMarket matrix array real general\n2 2\n1\n0\n0\n1\n", "line 3"),
        ("0,1,0,0,0,0,0,0,1\n" * 9, "9 columns"),
        ("% bip unweighted\n1 1\n1 2\n", "different kinds"),
        ("# Nodes: 4 Edges: 3\n1 2\n2 3\n", "declares 3 links and holds 2"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 2\n2 3\n", "cut off"),
        ("<!DOCTYPE html>\n<p>Not found</p>\n", "HTML"),
        ("from,to\nZoë,Bo\n".encode("cp1252"), "line 2 is not UTF-8"),
        (b"1 2\n\0\0\0", "zero bytes"),
        (gzip.compress(b"1 2\n" * 100)[:-6], "cut off"),
        (zipped({"g.txt": "1 2\n"})[:-10], "cut off"),
        (zipped({"a.txt": "1 2\n", "b.txt": "2 3\n"}), "holds 2 files"),
        (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "workbook"),
        ("1 " + "2" * 200_000, "line 1 is over the limit"),
    ],
    ids=lambda value: repr(value)[:30] if isinstance(value, str) else "bytes",
)
def test_damage_and_doubt_are_named(load, content, message):
    with pytest.raises(BadInput, match=message):
        load(content)


PIECES = ["1", "2", "a", "to", "from", "type", "# ", "#", "%%MatrixMarket", '"', "{", "\xa0"]


@given(st.lists(st.sampled_from([*PIECES, *",,;\t  \r\n\n\n"]), max_size=25))
@settings(max_examples=500)
def test_any_text_is_loaded_or_refused_in_one_line(scratch, pieces):
    scratch.write_bytes("".join(pieces).encode())
    try:
        said = load_edges(scratch).summary
    except BadInput as error:
        said = str(error)
    assert len(said.splitlines()) == 1


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "missing.txt", tmp_path):
        with pytest.raises(BadInput, match="cannot be read"):
            load_edges(path)


def test_a_bomb_is_refused_before_it_is_unpacked(load):
    with pytest.raises(BadInput, match="expands past the limit"):
        load(gzip.compress(b"1 2\n" * 2**20) * 5_000)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(unpack.MAX_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 2 GiB"):
        load_edges(tmp_path / "huge")
