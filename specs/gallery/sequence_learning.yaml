netspec: 1
name: sequence_learning
description: >
  After Cleeremans and McClelland (1991). A simple recurrent network learns a finite-state grammar while it is measured,
  with slow weights and fast ones that decay. Its Luce ratio stands for speed.

units:
  two_speeds: {nets: [slow, fast], equations: {y: logistic(slow + fast)}}

layers:
  light:  {size: 6}
  hidden: {size: 15, unit: two_speeds, initial: 0.5}
  next:   {size: 6, unit: two_speeds}

projections:
  light -> hidden.slow: full
  hidden -> hidden.slow: {delay: 1, init: {range: 0.5}}
  hidden -> next.slow: full
  light -> hidden.fast: &fast {init: {constant: 0}, rate_scale: 1.3, weight_decay: 0.4}
  hidden -> next.fast: *fast

data:
  strings:
    grammar:
      S0: [t S1, p S2]
      S1: [s S1, x S3]
      S2: [t S2, v S4]
      S3: [x S2, s q]
      S4: [p S3, v q]
    sample: 400
  blocks: {rows: [{block: 1 2 3 4}], unroll: block}
  practice: {from: strings, sample: 1}
  session: {cross: {b: blocks, s: strings}, each: {block: $b.block, sentence: $s.sentence}, unroll: sentence}

codes:
  lights: {localist: strings.sentence}

stages:
  practise:
    data: practice
    <<: &shown {inputs: {light: {column: sentence, code: lights}}, targets: {next: {column: sentence, code: lights, ahead: 1}}}
    reset: false
    order: ordered
    batch: event
    passes: 1
    loss: squared_error
    optimizer: {kind: momentum, rate: 0.15, momentum: 0.5}

tests:
  experiment:
    data: session
    <<: *shown
    learn: {like: practise}
    measures: {strength: {formula: sum(next * target(next)) / sum(next), at: last, average_by: block}}

claims:
  speeds_up: {of: experiment.strength, where: {block: 4}, expect: mean >= 0.25}
