from textjury import Span
from textjury.model.explanation import pieces


def test_pieces_make_up_the_text():
    found = pieces("not very good.", [Span(9, 13, 2.0, "good"), Span(0, 3, -1.0, "not")])
    assert found == [("not", -1, 0.5), (" very ", 0, 0), ("good", 2, 1), (".", 0, 0)]


def test_a_long_text_keeps_its_spans_and_their_surroundings():
    text = "a" * 5000 + "left good right" + "z" * 5000
    shown = "".join(piece.text for piece in pieces(text, [Span(5005, 5009, 1.0, "good")]))
    assert "aleft good rightz" in shown and shown.count("[…]") == 2 and len(shown) < 300
