import pytest


@pytest.fixture
def cut(tiny_encoder):
    from tokenizers import Tokenizer

    from textjury.methods.encoder.windows import Cutter

    def pieces(text, window=32, max_tokens=100):
        tokenizer = Tokenizer.from_file(f"{tiny_encoder()}/tokenizer.json")
        windows = Cutter(tokenizer, window, max_tokens).windows(text)
        return [" ".join(map(tokenizer.id_to_token, tokens)) for tokens in windows]

    return pieces


def test_a_text_is_spread_evenly_over_windows(cut):
    assert cut("a b c d e f", window=7) == ["[CLS] a b c [SEP]", "[CLS] d e f [SEP]"]


@pytest.mark.parametrize("middle", [5, 1_000_000])
def test_a_long_text_keeps_both_ends(middle, cut):
    assert cut(f"a b {'x ' * middle} c d e", max_tokens=5) == ["[CLS] a b c d e [SEP]"]


def test_odd_texts(cut):
    assert cut("") == ["[CLS] [SEP]"]
    assert cut("a \ud800") == ["[CLS] a [UNK] [SEP]"]
    assert cut("cafe\u0301") == cut("caf\u00e9") == ["[CLS] c ##a ##f ##é [SEP]"]
    assert cut("[SEP]") == ["[CLS] [ [UNK] ] [SEP]"]
