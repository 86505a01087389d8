"""The benchmarks' networks in JAX and in PyTorch, tuned by hand."""

from benchmarks.peers import continuous, ei, feedforward, simple_recurrent

MODELS = {
    "ri": simple_recurrent.ri,
    "ei": ei.ei,
    "continuous": continuous.continuous,
    "feedforward": feedforward.one_hidden_layer,
    "online": simple_recurrent.next_word,
    "elman": simple_recurrent.next_word,
    "rumelhart": feedforward.rumelhart,
    "reading": feedforward.one_hidden_layer,
    "attractor": continuous.attractor,
}
