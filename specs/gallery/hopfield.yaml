netspec: 1
name: hopfield
description: >
  After Hopfield (1982). One Hebbian update stores the patterns, and a corrupted cue falls back to its own. The units
  update together, not one at a time.

layers:
  memory: {size: 12, unit: {equations: {y: sign(net)}}, bias: false}

projections:
  memory -> memory: {delay: 1, pattern: no_self, init: {constant: 0}}

data:
  patterns:
    rows:
      - {whole: 1 1 1 1 1 1 -1 -1 -1 -1 -1 -1, cue: -1 1 1 1 1 1 -1 -1 -1 -1 -1 1}
      - {whole: 1 -1 1 -1 1 -1 1 -1 1 -1 1 -1, cue: 1 -1 1 1 1 -1 1 -1 -1 -1 1 -1}

stages:
  store:
    data: patterns
    inputs: {memory: whole}
    rule: hebb
    optimizer: {kind: momentum, rate: 1}
    updates: 1

tests:
  recall:
    data: patterns
    inputs: {memory: {column: cue, during: [1, 1]}}
    targets: {memory: whole}
    ticks: 5
    measures: {overlap: {kind: similarity, layer: memory, at: last}}

claims:
  completes: {of: recall.overlap, expect: mean >= 0.999}
