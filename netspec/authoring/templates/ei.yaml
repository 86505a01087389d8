netspec: 1
name: NAME
description: A network that keeps excitation and inhibition apart, so that activity overshoots before it settles.

defaults:
  layer: {initial: 0, dt: 0.8}
  projection: {delay: 1}

layers:
  input:  {size: 6}
  output: {size: 20, bias: {init: {constant: -3}, frozen: true}}
  # Inhibition comes from a bank of its own, at the level of the layer that it inhibits. This one is slower.
  bank:   {size: 2, level: output, dt: 0.3, bias: {init: {constant: -3}, frozen: true}}

projections:                      # by Dale's law, a layer sends one kind; weights keep their sign as they learn
  input -> output: {kind: excitatory, init: {uniform: [4, 6]}}
  output -> bank:  {kind: excitatory, init: {uniform: [0.5, 1]}}
  bank -> output:  {kind: inhibitory, init: {uniform: [-4, -2]}}

data:
  words:
    rows: [{word: cat}, {word: dog}, {word: cow}, {word: yak}, {word: emu}, {word: newt}]

codes:
  forms:    {localist: words.word}
  meanings: {random: words.word, size: 20, active: 0.15}

stages:
  learn:
    data: words
    inputs: &form {input: {column: word, code: forms}}
    targets: {output: {column: word, code: meanings}}
    ticks: 16
    grace: 12
    optimizer: {kind: bounded, rate: 0.05, momentum: 0.9}
    updates: 100

tests:
  erp:
    data: words
    inputs: *form
    measures:
      wave: {kind: mean, layer: output}                              # on every tick
      peak: {kind: mean, layer: output, at: [1, 12], pool: max}
      late: {kind: mean, layer: output, at: [13, 16]}

claims:
  overshoots: {of: [erp.peak, erp.late], by: measure, expect: [peak > late]}

variants:
  unconstrained: {set: {projections.*.kind: full}}
