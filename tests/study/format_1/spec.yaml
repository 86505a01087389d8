netspec: 1
name: stored
layers:
  input: {size: 3, initial: 0.0, level: input}
  hidden:
    size: 4
    activation: {kind: logistic, gain: 1.0}
    flat_spot: 0.0
    bias: {init: {range: 0.1}, frozen: false}
    initial: 0.5
    dt: 0.5
    integrate: output
    level: hidden
  context: {size: 4, initial: 0.5, level: context}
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
    init: {range: 0.1}
    frozen: false
    kind: excitatory
    pattern: {density: 0.75}
    delay: 0
  context -> hidden: {init: {range: 0.1}, frozen: false, kind: full, pattern: all, delay: 0}
  hidden -> context: {kind: copy}
  hidden -> output: {init: {normal: [0.0, 0.5]}, frozen: false, kind: full, pattern: all, delay: 0}
data:
  items: {file: data/items.csv, shuffle: true}
codes:
  forms: {localist: items.words}
  meanings: {random: items.words, size: 4, active: 0.5}
stages:
  first:
    data: items
    inputs:
      input:
        column: words
        code: forms
        split: words
        as: events
        ahead: 0
        only_active: false
    targets:
      output:
        column: words
        code: meanings
        split: words
        as: events
        ahead: 1
        only_active: false
    loss: {output: {kind: cross_entropy, scale: 1.0}}
    zero_error_radius: 0.0
    target_radius: 0.0
    ticks: 1
    grace: 0
    reset: true
    bptt: 1
    updates: 8
    batch: 3
    order: permuted
    frequency: count
    optimizer: {kind: bounded, rate: 0.2, count_frozen: false, momentum: 0.9, weight_decay: 0.0}
  second:
    data: items
    inputs:
      input:
        column: words
        code: forms
        split: words
        as: events
        ahead: 0
        only_active: false
    targets:
      output:
        column: words
        code: meanings
        split: words
        as: events
        ahead: 1
        only_active: false
    loss: {output: {kind: cross_entropy, scale: 1.0}}
    zero_error_radius: 0.0
    target_radius: 0.0
    ticks: 1
    grace: 0
    reset: true
    bptt: 1
    freeze: [hidden]
    updates: 8
    batch: 3
    order: sampled
    frequency: count
    optimizer: {kind: adam, rate: 0.05, beta1: 0.9, beta2: 0.999, epsilon: 1e-08, weight_decay: 0.0}
tests:
  look:
    data: items
    inputs:
      input:
        column: words
        code: forms
        split: words
        as: events
        ahead: 0
        only_active: false
    targets:
      output:
        column: words
        code: meanings
        split: words
        as: events
        ahead: 1
        only_active: false
    loss: {output: {kind: cross_entropy, scale: 1.0}}
    zero_error_radius: 0.0
    target_radius: 0.0
    ticks: 1
    grace: 0
    reset: true
    lesion: {hidden: {remove: [0.0, 0.5]}}
    after: second
    repeats: 1
    measures: {error: {kind: error, layer: output, at: mean}}
claims:
  worse:
    of: [look.error]
    expect: [rises with severity, mean >= 0]
    test: t
    sphericity: huynh_feldt
    adjust: bonferroni
    alpha: 0.05
    holds: true
variants:
  noisy:
    set:
      stages.first:
        data: items
        inputs:
          input:
            column: words
            code: forms
            split: words
            as: events
            ahead: 0
            only_active: false
        targets:
          output:
            column: words
            code: meanings
            split: words
            as: events
            ahead: 1
            only_active: false
        loss: {output: {kind: cross_entropy, scale: 1.0}}
        zero_error_radius: 0.0
        target_radius: 0.0
        ticks: 1
        grace: 0
        reset: true
        noise: {hidden: 0.1}
        bptt: 1
        updates: 8
        batch: 3
        order: permuted
        frequency: count
        optimizer: {kind: bounded, rate: 0.2, count_frozen: false, momentum: 0.9, weight_decay: 0.0}
provenance:
  backend: numpy
  dtype: float64
  versions:
    netspec: 0.1.0
    python: 3.11.7
    numpy: 2.4.6
    scipy: 1.17.1
    numba: 0.68.1
    llvmlite: 0.50.0
  sha256: {data/items.csv: 0820b016fc03edc3b5517187fe78838c2886160ca719c0f9c6b9a303bbeb622b}
