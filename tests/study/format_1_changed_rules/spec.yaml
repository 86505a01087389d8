netspec: 1
name: changed_rules
layers:
  input: {size: 4, initial: 0.0, level: input}
  hidden:
    size: 3
    activation: {kind: logistic, gain: 1.0}
    flat_spot: 0.0
    bias: {init: {range: 0.1}, frozen: false}
    initial: 0.1
    dt: 0.3
    integrate: input
    level: hidden
  output:
    size: 4
    activation: {kind: logistic, gain: 1.0}
    flat_spot: 0.0
    bias: {init: {range: 0.1}, frozen: false}
    initial: 0.5
    dt: 1.0
    integrate: output
    level: output
projections:
  input -> hidden:
    init: {file: data/w.csv}
    frozen: false
    kind: full
    pattern: {density: 0.5}
    delay: 0
  hidden -> output: {init: {range: 1.0}, frozen: false, kind: full, pattern: all, delay: 0}
data:
  words: {file: data/words.tsv, where: {kind: [a, b, misspelt]}, shuffle: false}
  clamped: {rows: [{word: fox fox, h: [[1, 0, 1], null]}], shuffle: false}
codes:
  words: {localist: words.word}
stages:
  learn:
    data: words
    inputs:
      input:
        column: word
        code: words
        split: words
        as: events
        ahead: 0
        only_active: false
    targets:
      output:
        column: word
        code: words
        split: words
        as: events
        ahead: 0
        only_active: false
    loss: {output: {kind: cross_entropy, scale: 1.0}}
    zero_error_radius: 0.0
    target_radius: 0.0
    ticks: 4
    grace: 2
    reset: true
    bptt: full
    updates: 10
    batch: all
    order: permuted
    optimizer: {kind: momentum, rate: 0.2, momentum: 0.0, weight_decay: 0.0}
tests:
  recall:
    data: words
    inputs:
      input:
        column: word
        code: words
        split: words
        as: events
        ahead: 0
        only_active: false
    targets:
      output:
        column: word
        code: words
        split: words
        as: events
        ahead: 0
        only_active: false
    loss: {output: {kind: cross_entropy, scale: 1.0}}
    zero_error_radius: 0.0
    target_radius: 0.0
    ticks: 4
    grace: 2
    reset: true
    lesion: {input -> hidden: {noise: [0.5]}}
    after: learn
    repeats: 1
    measures: {error: {kind: error, layer: output, at: [1, 4], pool: mean}}
  released:
    data: clamped
    inputs:
      input:
        column: word
        code: words
        split: words
        as: events
        ahead: 0
        only_active: false
      hidden: {column: h, only_active: false}
    loss: {}
    zero_error_radius: 0.0
    target_radius: 0.0
    ticks: 4
    grace: 2
    reset: true
    after: learn
    repeats: 1
    measures: {mean: {kind: mean, layer: hidden, at: every}}
claims:
  c:
    of: [recall.error]
    expect: [a > b]
    by: kind
    test: t
    sphericity: huynh_feldt
    adjust: bonferroni
    alpha: 0.05
    holds: true
provenance:
  backend: numpy
  dtype: float64
  versions:
    netspec: 0.3.0
    python: 3.11.7
    numpy: 2.4.6
    scipy: 1.17.1
    numba: 0.68.1
    llvmlite: 0.50.0
  sha256:
    data/w.csv: cc3e0f8f1e8ded1eb289deb0df69045573d940b30c3238bf6ab7eb38ce61a9bb
    data/words.tsv: afe76370f4499cf369d3b97e33730e48e13e0a666e8feb53a1a64e0669d44ad0
