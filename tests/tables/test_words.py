import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from robustsvm.tables.preparation import fit_preparation
from robustsvm.tables.words import commonest_words, encode_words, fit_words, words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Lid, LID and box-2", {"lid", "and", "box", "2"}),
        ("डिब्बा मैला था।", {"डिब्बा", "मैला", "था"}),
        ("பெட்டி உடைந்தது", {"பெட்டி", "உடைந்தது"}),
        ("ọ̀rọ̀ àgbà", {"ọ̀rọ̀", "àgbà"}),
        ("نمی\u200cخواهم", {"نمی\u200cخواهم"}),
        ("箱子坏了, box2号", {"箱子", "子坏", "坏了", "box2", "号"}),
        ("fine👍 <5", {"fine", "👍", "<", "5"}),
    ],
)
def test_words_stay_whole(text, words):
    assert words_of(text) == words


@pytest.mark.parametrize(
    ("common", "telling", "space"),
    [
        (["सामान", "आज", "कल", "घर", "डिब्बा", "कपड़ा"], ["मिला", "मैला"], " "),
        (["箱子", "今天", "昨天", "衣服", "快递", "家里"], ["很好", "坏了"], ""),
        (["box", "today", "came", "home", "shirt", "late"], ["👍", "👎"], " "),
    ],
)
def test_the_word_that_decides_is_a_feature(common, telling, space):
    rng = np.random.default_rng(0)
    labels = np.arange(100) % 2
    notes = [space.join([*rng.choice(common, 5), telling[label]]) for label in labels]
    frame = pd.DataFrame({"note": notes})
    preparation = fit_preparation(frame, ["note"])
    feature = preparation.columns[0]["words"].index(telling[1])
    assert_allclose(preparation.transform(frame)[:, feature] > 0, labels)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("lengths", [(1, 4), (2, 3), (5, 6)])
@pytest.mark.parametrize("join", [" ".join, ",".join, "; ".join, "|".join, "/".join, list])
@pytest.mark.parametrize("shape", ["e{}", "e11.{}", "icd-{}", "{}b"])
def test_each_code_in_a_list_is_a_feature(shape, join, lengths):
    rng = np.random.default_rng(0)
    codes = [shape.format(number) for number in range(10, 60)]
    lists = [rng.choice(codes, rng.integers(*lengths), replace=False).tolist() for _ in range(300)]
    frame = pd.DataFrame({"codes": [join(each) for each in lists]})
    preparation = fit_preparation(frame, ["codes"])
    assert preparation.columns[0]["words"] == codes
    assert_allclose(preparation.transform(frame) > 0, [np.isin(codes, each) for each in lists])


@pytest.mark.parametrize(
    ("first", "separator", "length"),
    [(250, " ", 3), (250, ",", 3), (10, ", ", 4), (10, " ", 2), (7200, " ", 2), (250, ";", 2)],
)
def test_a_list_of_numeric_codes_is_not_one_large_number(first, separator, length):
    lists = np.random.default_rng(0).integers(first, first + 30, size=(300, length)).astype(str)
    frame = pd.DataFrame({"codes": [separator.join(each) for each in lists]})
    assert fit_preparation(frame, ["codes"]).columns[0]["words"] == sorted(set(lists.flat))


@pytest.mark.parametrize(
    "form",
    [
        "INV 2020 {small} {row}",
        "{row}/{small}/B",
        "{first} {last}",
        "{last}, {first}",
        "{first}.{last}@example.org",
        "10.0.{small}.{row}",
        "+44 20 79{small} {row:04}",
        "https://example.org/{first}/{row}",
    ],
)
def test_an_identifier_in_parts_is_not_a_list_of_codes(form):
    rng = np.random.default_rng(0)
    names = rng.choice(["".join(rng.choice(list("abcdefg"), 5)) for _ in range(60)], (300, 2))
    cells = [
        form.format(row=row, small=row % 7, first=first, last=last)
        for row, (first, last) in enumerate(names)
    ]
    with pytest.warns(UserWarning, match="'who' .* is ignored"):
        assert not fit_preparation(pd.DataFrame({"who": cells}), ["who"]).columns


def test_a_model_of_version_0_2_still_finds_its_pieces_of_words():
    out = np.zeros((1, 2))
    encode_words("note", ["मिला"], {"words": ["म", "ल"], "weights": [3.0, 4.0]}, out)
    assert_allclose(out, [[0.6, 0.8]])


def test_a_kernel_gets_the_commonest_words():
    column = {"kind": "text"} | fit_words("note", ["box lost"] * 10 + ["box lost lid"] * 10)
    assert column["words"] == ["box", "lid", "lost"]
    assert commonest_words(column, 2)["words"] == ["box", "lost"]
