netspec: 1
name: dales_law
description: >
  After Song, Yang and Wang (2016), without their regulariser of vanishing gradients. Excitatory and inhibitory units
  with a learned initial state weigh noisy evidence, under an L1 penalty.

units:
  rate:
    state: {x: start}
    parameters: {start: {init: {constant: 0.1}}}
    equations:
      x: 0.8 * previous(x) + 0.2 * net
      y: relu(x)

layers:
  evidence:   {size: 2}
  excitatory: {size: 16, unit: rate, level: cortex}
  inhibitory: {size: 4, unit: rate, level: cortex}
  choice:     {size: 2}

projections:
  evidence -> excitatory: {kind: excitatory, init: {range: 0.5}}
  evidence -> inhibitory: {kind: excitatory, init: {range: 0.5}}
  excitatory -> excitatory: {kind: excitatory, delay: 1, pattern: no_self}
  excitatory -> inhibitory: {kind: excitatory, delay: 1}
  inhibitory -> excitatory: {kind: inhibitory, delay: 1, init: {range: 0.4}}
  inhibitory -> inhibitory: {kind: inhibitory, delay: 1, pattern: no_self}
  excitatory -> choice: excitatory

data:
  trials:
    rows:
      - {coherence: 0.4, seen: 0.7 0.3,   answer: 1 0}
      - {coherence: 0.4, seen: 0.3 0.7,   answer: 0 1}
      - {coherence: 0.05, seen: 0.525 0.475, answer: 1 0}
      - {coherence: 0.05, seen: 0.475 0.525, answer: 0 1}

stages:
  learn:
    <<: &shown {data: trials, inputs: {evidence: seen}, targets: {choice: answer}, noise: {evidence: 0.2}}
    ticks: 20
    grace: 15
    batch: 16
    penalties: {excitatory -> excitatory: 0.01 * abs(w)}
    optimizer: {kind: adam, rate: 0.01, clip: {norm: 1}}
    updates: 600

tests:
  deciding: {<<: *shown, repeats: 50, measures: {right: {kind: correct, layer: choice, at: last}}}

claims:
  psychometric: {of: deciding.right, by: coherence, within: repeat, expect: 0.4 > 0.05}
