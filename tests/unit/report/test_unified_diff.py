import difflib
from random import Random

from runner.report.details import hunks


def test_an_ordinary_diff_is_that_of_difflib():
    random = Random(1)
    for _ in range(200):
        before = [f"{random.randrange(40)}\n" for _ in range(random.choice([0, 1, 5, 300]))]
        after = [line if random.random() < 0.9 else "new\n" for line in before if random.random() < 0.9]
        for sides in ((before, after), (after, before)):
            assert list(hunks(*sides)) == list(difflib.unified_diff(*sides))[2:]


def test_a_costly_diff_is_coarser_but_still_right():
    before = [f"{number}\n" for number in range(20000)]
    after = [line if number % 2 else f"x{line}" for number, line in enumerate(before)]
    _header, *lines = hunks(before, after)
    assert [line[1:] for line in lines if line[0] in " -"] == before
    assert [line[1:] for line in lines if line[0] in " +"] == after
    assert sum(line[0] == "-" for line in lines) > len(before) / 2
