import numpy as np
import pytest
import torch

from textjury.methods.networks import stock_lstm
from textjury.methods.networks.recurrence import Schedule, run_lstm

LENGTHS = np.array([7, 0, 23, 1, 12, 12, 5, 9, 30])


def problem(units, gates):
    random = torch.Generator().manual_seed(0)
    inputs = torch.randn(11, gates * units, generator=random)
    recurrent = torch.randn(units, gates * units, generator=random) / units**0.5 / 2
    which = np.random.default_rng(0).integers(11, size=LENGTHS.sum())
    return inputs.requires_grad_(), which, recurrent.requires_grad_()


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 3e-2)])
@pytest.mark.parametrize(("units", "gates", "chop"), [(64, 2, 5), (5, 2, None), (32, 4, None), (33, 4, 4)])
@pytest.mark.parametrize("block", [20, 10_000])
def test_the_hand_written_passes_match_autograd(units, gates, chop, dtype, tolerance, block, monkeypatch):
    monkeypatch.setattr(stock_lstm, "_MOST_SLOTS", block)
    inputs, which, recurrent = problem(units, gates)
    schedule = Schedule.of(LENGTHS, chop, backward=False)
    fused = run_lstm(inputs, which, recurrent.to(dtype), schedule)[: len(which)].float()
    plain = stock_lstm.run_stock_lstm(inputs, which[np.argsort(schedule.slots)], recurrent, schedule.bounds)
    direction = torch.randn(plain.shape, generator=torch.Generator().manual_seed(1))
    results = [(hidden, *torch.autograd.grad(hidden, [inputs, recurrent], direction)) for hidden in (fused, plain)]
    for ours, expected in zip(*results, strict=True):
        assert (ours - expected).abs().max() < tolerance * expected.abs().max()


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("chop", [None, 5])
def test_with_gates_it_is_pytorchs_lstm_on_each_piece(backward, chop):
    inputs, which, recurrent = problem(units=8, gates=4)
    schedule = Schedule.of(LENGTHS, chop, backward)
    with torch.no_grad():
        ours = run_lstm(inputs, which, recurrent, schedule)[schedule.slots]
        stock = torch.nn.LSTM(11, 8, bias=False)
        for weight, source in ((stock.weight_ih_l0, inputs), (stock.weight_hh_l0, recurrent)):
            forget, update, admitted, shown = source.T.chunk(4)
            weight.copy_(torch.cat([admitted, forget, update, shown]))
        texts = [text for text in torch.eye(11)[which].split(LENGTHS.tolist()) if len(text)]
        pieces = [piece for text in texts for piece in text.split(chop or 99)]
        expected = [stock(piece.flip(0))[0].flip(0) if backward else stock(piece)[0] for piece in pieces]
    torch.testing.assert_close(ours, torch.cat(expected), atol=1e-4, rtol=0)
