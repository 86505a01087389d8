netspec: 1
name: contrastive
description: >
  After Hinton (1989) and O'Reilly (1996). Units with symmetric weights settle without and then with the answer, and a
  local rule learns XOR from the difference.

defaults:
  layer: {dt: 0.4}
  projection: {init: {range: 0.5}}

layers:
  input:  {size: 2}
  hidden: {size: 4}
  output: {size: 1}

projections:
  input -> hidden: full
  hidden -> output: full
  output -> hidden: {tied: hidden -> output, delay: 1}

data:
  items: {rows: [{x: 0 0, t: 0}, {x: 0 1, t: 1}, {x: 1 0, t: 1}, {x: 1 1, t: 0}]}

stages:
  learn:
    <<: &shown {data: items, inputs: {input: x}, targets: {output: t}}
    ticks: 25
    grace: 24
    phases:
      minus: {}
      plus:  {inputs: {output: t}}
    rule: contrastive_hebbian
    optimizer: {kind: momentum, rate: 0.7}
    updates: 300

tests:
  recall: {<<: *shown, measures: {miss: {formula: abs(output - target(output)), at: last}}}

claims:
  solves_xor: {of: recall.miss, expect: mean <= 0.3}

variants:
  generec: {set: {stages.learn.rule: generec}}
