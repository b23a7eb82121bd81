"""One small network, written in many ways."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer as ex
from explorer.datasets import as_table, parse_table
from explorer.datasets.networks import read_network
from explorer.errors import InputError
from explorer.storage.data import changes_on_disk

#: Each is a path through the first four nodes, and a fifth node with no ties.
WORDS = {
    "plain": "source,target\na,b\nb,c\nc,d\ne,\n",
    "no heading": "a,b\nb,c\nc,d\ne,NA\n",
    "no heading, and a gap first": "e,NA\na,b\nb,c\nc,d\n",
    "from R": '"","V1","V2"\n"1","a","b"\n"2","b","c"\n"3","c","d"\n"4","e",NA\n',
    "reordered, with weights": "weight;To;From\n1;a;b\n2;b;c\n1;d;c\n0;e;a\n",
    "loops and returns": "x\ty\na\tb\nb\ta\nb\tc\nc\td\ne\te\n",
    "one cell": "source,target\na,b\nb,c\nc,d\ne\n",
    "square": ",a,b,c,d,e\na,0,1,0,0,0\nb,1,0,1,0,0\nc,0,1,0,1,0\nd,0,0,1,0,0\ne,0,0,0,0,0\n",
    "no side": "a,b,c,d,e\n0,1,0,0,0\n1,0,1,0,0\n0,1,0,1,0\n0,0,1,0,0\n0,0,0,0,0\n",
    "columns in another order": "id,e,a,b,c,d\na,0,0,1,0,0\nb,0,1,0,1,0\nc,0,0,1,0,1\nd,0,0,0,1,0\ne,0,0,0,0,0\n",
    "more columns": "a,b,c,d,e,id,age\n0,1,0,0,0,a,3\n1,0,1,0,0,b,4\n0,1,0,1,0,c,5\n0,0,1,0,0,d,6\n0,0,0,0,0,e,7\n",
    "half": ",a,b,c,d,e\na,,1,0,0,0\nb,,,1,0,0\nc,,,,1,0\nd,,,,,0\ne,,,,,\n",
}
NUMBERS = {
    "spaces": "# source target\n1 2\n2 3\n3 4\n5 5\n",
    "bare spaces": "1 2\n2 3\n3 4\n5 5\n",
    "bare commas": "1,2\n2,3\n3,4\n5,5\n",
    "bare commas, and a gap": "5,\n1,2\n2,3\n3,4\n",
    "bare commas, and one cell": "1,2\n2,3\n3,4\n5\n",
    "pandas, with no names": ",0,1\n0,1,2\n1,2,3\n2,3,4\n3,5,5\n",
    "commas": "i,j\n1,2\n2,3\n3,4\n5,\n",
    "bare square": "0 1 0 0 0\n1 0 1 0 0\n0 1 0 1 0\n0 0 1 0 0\n0 0 0 0 0\n",
    "numbered": ",1,2,3,4,5\n1,0,1,0,0,0\n2,1,0,1,0,0\n3,0,1,0,1,0\n4,0,0,1,0,0\n5,0,0,0,0,0\n",
    "named corner": "node,1,2,3,4,5\n1,0,1,0,0,0\n2,1,0,1,0,0\n3,0,1,0,1,0\n4,0,0,1,0,0\n5,0,0,0,0,0\n",
    "numbered top": "1,2,3,4,5\n0,1,0,0,0\n1,0,1,0,0\n0,1,0,1,0\n0,0,1,0,0\n0,0,0,0,0\n",
}


def read(text, nodes=None):
    return read_network(parse_table(text, "ties.csv", several_columns=True), nodes and parse_table(nodes, "nodes.csv"))


@pytest.mark.parametrize("form", WORDS | NUMBERS)
def test_every_form_gives_the_same_network(form):
    network = read((WORDS | NUMBERS)[form])
    assert "".join(network.names) == ("abcde" if form in WORDS else "12345")
    assert network.edges.tolist() == [[0, 1], [1, 2], [2, 3]]


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.integers(3, 8), st.integers(0, 2**28), st.booleans(), st.booleans())
def test_any_table_that_pandas_writes_is_read_back(size, bits, index, header):
    tied = np.zeros((size, size), int)
    tied[np.triu_indices(size, 1)] = (bits >> np.arange(size * (size - 1) // 2)) & 1
    tied += tied.T
    frame = pd.DataFrame(tied)
    assert (read_network(as_table(frame)).adjacency() == tied).all()
    assert (read(frame.to_csv(index=index, header=header, sep="\t")).adjacency() == tied).all()


@pytest.mark.parametrize("separator", ", \t;")
@pytest.mark.parametrize("name", ["{}", "10{}", "0{}", "n{}"])
def test_a_file_with_no_heading_keeps_its_first_edge(tmp_path, separator, name):
    edges = [[0, 1], [2, 3], [2, 4], [3, 4]]
    (path := tmp_path / "ties.csv").write_text("\n".join(separator.join(map(name.format, edge)) for edge in edges))
    problem = ex.ERGM(data=path)
    assert problem.network.edges.tolist() == edges
    assert changes_on_disk(problem.data) == []


def test_what_is_changed_or_left_out_is_said():
    assert [note.split()[0] for note in read(WORDS["loops and returns"]).notes] == ["The", "Left", "The"]
    assert read(WORDS["plain"]).notes == read(WORDS["square"]).notes == read(WORDS["half"]).notes == ()
    assert "1 one-way tie" in read("a,b,c\n0,1,1\n1,0,0\n0,0,0\n").notes[0]
    assert "'4?'" in read("i,j\n1,2\n2,3\n3,4?\n").notes[0]
    assert "set nodes to 5" in read("i,j\n1,2\n2,5\n").notes[0]


def test_a_table_of_nodes_or_their_number_adds_the_isolated_ones():
    network = read("source,target\na,b\nb,c\n", "age,who\n3,z\n4,c\n5,b\n6,a\n")
    assert network.names == ("z", "c", "b", "a") and sorted(network.edges.tolist()) == [[1, 2], [2, 3]]
    for count in (9, "9"):
        assert ex.ERGM(data="six-friends", nodes=count).replace(jumps=False).size == 9
    with pytest.raises(InputError, match="name 6"):
        ex.ERGM(data="six-friends", nodes=5).check()


@pytest.mark.parametrize(
    ("text", "nodes", "words"),
    [
        ("x\n1\n2\n3\n", None, "two columns"),
        ("from,to\na,b\n", None, "needs 3"),
        ("a,b,c\n0,NA,1\nNA,0,0\n1,0,0\n", None, "between a and b"),
        ("a,b,c\n0,-1,1\n-1,0,0\n1,0,0\n", None, "between a and b"),
        ("a,b,c,d,e,f\n0,1,0,0,0,1\n1,0,1,0,0,0\n0,1,0,1,0,0\n", None, "Make it square"),
        ("id,a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\nd,0,0,1\n", None, "Make it square"),
        (",a,b,x\na,0,1,0\nb,1,0,1\nc,0,1,0\n", None, "different nodes"),
        ("from,to\na,b\nb,c\n", "node,age\na,1\nb,2\n", "lacks c"),
        ("from,to\na,b\nb,c\n", "node,age\na,1\nb,2\nc,3\nc,4\n", "more than once"),
        pytest.param("from,to\n" + "".join(f"a{n},b{n}\n" for n in range(1001)), None, "limit is 2,000", id="large"),
    ],
)
def test_what_is_no_network_is_refused(text, nodes, words):
    with pytest.raises(InputError, match=words):
        read(text, nodes)
