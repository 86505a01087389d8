# Kinds of unit that any spec can name. A spec's own `units` are written in the same way.

# Long short-term memory, with a forget gate (Gers, Schmidhuber and Cummins, 2000).
lstm:
  nets: [i, f, g, o]
  state: {c: 0}
  equations:
    c: logistic(f) * previous(c) + logistic(i) * tanh(g)
    y: logistic(o) * tanh(c)
  range: [-1, 1]

# The gated recurrent unit (Cho et al., 2014). As in PyTorch, the reset gate acts after the recurrent weights, so the
# candidate has two nets: `n` from other layers, and `h` from the layer itself.
gru:
  nets: [r, z, n, h]
  only_from: {n: others, h: self}
  equations:
    kept: logistic(z)
    y: (1 - kept) * tanh(n + logistic(r) * h) + kept * previous(y)
  range: [-1, 1]

# McClelland and Rumelhart (1981). A unit's activation is `a`, and it sends only what is above 0.
interactive_activation:
  state: {a: rest}
  parameters: {rest: 0, decay: 0.07, floor: -0.2, ceiling: 1}
  equations:
    effect: net * (ceiling - previous(a) if net > 0 else previous(a) - floor)
    a: clip(previous(a) + effect - decay * (previous(a) - rest), floor, ceiling)
    y: max(a, 0)
  range: [0, null]
