netspec: 1
name: given
layers:
  x: {size: 2, initial: 0.0, level: x}
  y:
    size: 2
    activation: {kind: linear, gain: 1.0}
    flat_spot: 0.0
    bias: false
    initial: 0.0
    dt: 1.0
    integrate: output
    level: y
projections:
  x -> y:
    init: {values: [[1.0, 0.0], [0.0, 1.0]]}
    frozen: false
    kind: full
    pattern: all
    delay: 0
data:
  items: {file: data/items.csv, shuffle: false}
  eeg:
    file: ~/eeg.csv
    sha256: 6773f3ef7070118edf5bad29d318267efb5cbe6251d534f9ade6968163694179
    shuffle: false
tests:
  given:
    data: items
    inputs: {x: {columns: [a, b], only_active: false}}
    loss: {}
    zero_error_radius: 0.0
    target_radius: 0.0
    ticks: 1
    grace: 0
    reset: true
    after: start
    repeats: 1
    measures:
      a: {formula: 'y[0]', at: every, per: tick}
      b: {formula: 'y[1]', at: every, per: tick}
fits:
  waves:
    data: eeg
    observed: voltage
    match: {name: word}
    predictors: [given.a, given.b]
    covariates: [length]
    per: [time]
    subject: subject
    windows: {n400: {time: [200, 300]}}
claims:
  n400:
    of: [waves]
    expect: [given.a < 0]
    where: {window: [n400]}
    alpha: 0.05
    holds: true
variants:
  blurred:
    set:
      tests.given:
        data: items
        inputs: {x: {columns: [a, b], only_active: false}}
        loss: {}
        zero_error_radius: 0.0
        target_radius: 0.0
        ticks: 1
        grace: 0
        reset: true
        after: start
        repeats: 1
        measures:
          a: {formula: 'y[0] + y[1] ** 2', at: every, per: tick}
          b: {formula: 'y[1]', at: every, per: tick}
provenance:
  format: 2
  backend: numpy
  dtype: float64
  versions:
    netspec: 0.5.0
    python: 3.11.7
    numpy: 2.4.6
    scipy: 1.17.1
    numba: 0.68.1
    llvmlite: 0.50.0
  sha256: {data/items.csv: e563c7e395d0326e519f28c3dd22b92a30ed5a733c0bbffe85c1ed58351ae757}
  conditions: {base: {variant: base}, blurred: {variant: blurred}}
  seeds: 0
