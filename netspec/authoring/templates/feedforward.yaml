netspec: 1
name: NAME
description: A feed-forward network that learns whether most of its three inputs are on.

layers:                           # logistic units with a bias, unless you say otherwise
  input:  {size: 3}               # nothing leads to it, so it is an input layer
  hidden: {size: 4}
  output: {size: 1}

projections:
  input -> hidden: full
  hidden -> output: full

data:
  items:                          # or read a spreadsheet: {file: items.xlsx}
    rows:
      - {name: a, type: few,  x: [0, 0, 0], y: [0]}
      - {name: b, type: few,  x: [0, 0, 1], y: [0]}
      - {name: c, type: few,  x: [0, 1, 0], y: [0]}
      - {name: d, type: few,  x: [1, 0, 0], y: [0]}
      - {name: e, type: most, x: [0, 1, 1], y: [1]}
      - {name: f, type: most, x: [1, 0, 1], y: [1]}
      - {name: g, type: most, x: [1, 1, 0], y: [1]}
      - {name: h, type: most, x: [1, 1, 1], y: [1]}

stages:
  learn:
    data: items
    inputs: {input: x}            # layer: column. For a column per unit, write {columns: first..last}
    targets: {output: y}
    optimizer: {kind: momentum, rate: 0.1, momentum: 0.9}
    updates: 300                  # each on all the items; `batch: 1` would update after every item

tests:                            # they run after the last stage
  recall:
    data: items
    inputs: {input: x}
    measures:
      response: {kind: mean, layer: output}

claims:                           # what you expect to find, judged on every run
  tells_them_apart: {of: recall.response, by: type, expect: [most > few]}

variants:                         # netspec run THIS.yaml --variant all --seeds 10
  narrow: {set: {layers.hidden.size: 1}}
