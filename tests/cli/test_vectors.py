import pytest

pytest.importorskip("gensim")


def test_vectors_are_learned_and_queried(cli, tickets):
    assert "of size 16" in cli("vectors", "learn", tickets, "-o", "v.bin", "--method", "svd", "--size", 16).out
    lines = cli("vectors", "nearest", "v.bin", "Password", "-k", 3).out.splitlines()
    cosines = [float(line.split()[0]) for line in lines]
    assert len(cosines) == 3 and cosines == sorted(cosines, reverse=True)
    assert len(cli("vectors", "analogy", "v.bin", "password", "my", "the").out.splitlines()) == 10
    assert "no vector for 'zebra'" in cli("vectors", "nearest", "v.bin", "zebra", status=1).err
