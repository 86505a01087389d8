netspec: 1
name: stored
units:
  lstm:
    nets: [i, f, g, o]
    state: {c: 0.0}
    equations: {c: logistic(f) * previous(c) + logistic(i) * tanh(g), y: logistic(o) * tanh(c)}
    range: [-1.0, 1.0]
layers:
  word: {size: 3, initial: 0.0, level: word}
  memory:
    size: 3
    unit: lstm
    bias: {init: {range: 0.1}, frozen: false}
    initial: 0.0
    level: memory
  next:
    size: 3
    activation: {kind: softmax, gain: 1.0}
    flat_spot: 0.0
    bias: {init: {range: 0.1}, frozen: false}
    initial: 0.3333333333333333
    dt: 1.0
    integrate: output
    level: next
projections:
  word -> memory: {init: {range: 0.1}, frozen: false, kind: full, pattern: all, delay: 0}
  memory -> memory: {init: {range: 0.1}, frozen: false, kind: full, pattern: all, delay: 1}
  memory -> next:
    init: {range: 0.1}
    frozen: false
    rate_scale: 0.5
    kind: full
    pattern: all
    delay: 0
data:
  items:
    rows:
      - {words: a b c, kind: up}
      - {words: c b a, kind: down}
      - {words: a c, kind: up}
      - {words: c a, kind: down}
    shuffle: false
codes:
  words: {localist: items.words}
stages:
  learn:
    data: items
    inputs:
      word:
        column: words
        code: words
        split: words
        as: events
        ahead: 0
        only_active: false
    targets:
      next:
        column: words
        code: words
        split: words
        as: events
        ahead: 1
        only_active: false
    loss: {next: {kind: divergence, scale: 1.0}}
    zero_error_radius: 0.0
    target_radius: 0.0
    ticks: 1
    grace: 0
    reset: true
    noise: {memory: 0.05}
    penalties: {memory: 0.01 * c ** 2}
    bptt: full
    updates: 8
    batch: 2
    order: permuted
    optimizer:
      kind: adam
      rate: 0.05
      clip: {norm: 1.0}
      beta1: 0.9
      beta2: 0.999
      epsilon: 1e-08
      weight_decay: 0.0
tests:
  read:
    data: items
    inputs:
      word:
        column: words
        code: words
        split: words
        as: events
        ahead: 0
        only_active: false
    targets:
      next:
        column: words
        code: words
        split: words
        as: events
        ahead: 1
        only_active: false
    loss: {next: {kind: divergence, scale: 1.0}}
    zero_error_radius: 0.0
    target_radius: 0.0
    ticks: 1
    grace: 0
    reset: true
    lesion: {memory: {units: [1]}}
    after: learn
    repeats: 1
    measures:
      surprisal: {kind: surprisal, layer: next, at: every}
      moved: {formula: sum(abs(memory.c - previous(memory.c))), at: last, per: tick}
claims:
  more:
    of: [read.moved]
    expect: [up > down]
    by: kind
    test: t
    sphericity: huynh_feldt
    adjust: bonferroni
    alpha: 0.05
    holds: true
provenance:
  format: 2
  backend: numpy
  dtype: float64
  versions:
    netspec: 0.4.0
    python: 3.11.7
    numpy: 2.4.6
    scipy: 1.17.1
    numba: 0.68.1
    llvmlite: 0.50.0
  sha256: {}
  conditions: {base: {variant: base}}
  seeds: 0-1
