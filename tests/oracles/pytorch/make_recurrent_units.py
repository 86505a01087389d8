"""Write recurrent_units.json: what PyTorch's LSTM and GRU compute on a few sequences, and their gradients.

Run it in this folder, in an environment that has torch.
"""

import json
from pathlib import Path

import torch

INPUTS, UNITS, LENGTHS = 3, 4, (5, 2, 4)


def case(cell):
    module = cell(INPUTS, UNITS).double()
    inputs = [torch.randn(length, INPUTS, dtype=torch.float64) for length in LENGTHS]
    targets = [torch.randn(length, UNITS, dtype=torch.float64) for length in LENGTHS]
    outputs = [module(sequence)[0] for sequence in inputs]
    loss = sum(0.5 * ((output - target) ** 2).sum() for output, target in zip(outputs, targets, strict=True))
    loss.backward()
    return {
        "inputs": [sequence.tolist() for sequence in inputs],
        "targets": [sequence.tolist() for sequence in targets],
        "outputs": torch.cat(outputs).tolist(),
        "loss": loss.item(),
        "weights": {name: values.tolist() for name, values in module.named_parameters()},
        "gradients": {name: values.grad.tolist() for name, values in module.named_parameters()},
    }


if __name__ == "__main__":
    torch.manual_seed(0)
    cases = {"torch": torch.__version__, "lstm": case(torch.nn.LSTM), "gru": case(torch.nn.GRU)}
    Path("recurrent_units.json").write_text(json.dumps(cases) + "\n", encoding="utf-8")
