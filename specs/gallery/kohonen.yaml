netspec: 1
name: kohonen
description: >
  After Kohonen (1982), in the form that finds its winner by dot products. The winner and its neighbours move towards
  each input, so that a row of units comes to map a range of directions in order.

layers:
  input: {size: 2}
  map:
    size: 6
    bias: false
    unit: {nets: [match, nearness], equations: {won: winner(match), y: nearness}}

projections:
  input -> map.match: {init: {uniform: [0.6, 0.8]}}
  map.won -> map.nearness: {links: {data: neighbours, from: a.unit, to: b.unit, weight: exp(-(a.unit - b.unit) ** 2 / 2)}}

data:
  units: {rows: [{unit: 0 1 2 3 4 5}], unroll: unit}
  neighbours: {cross: {a: units, b: units}}
  directions: {rows: [{step: 0 1 2 3 4 5 6 7 8 9 10}], unroll: step}
  points: {from: directions, compute: {east: (1 - step / 10) / sqrt((1 - step / 10) ** 2 + (step / 10) ** 2), north: sqrt(1 - east ** 2)}}

stages:
  organise:
    <<: &shown {data: points, inputs: {input: {columns: [east, north]}}}
    rule: post * (pre - w)
    batch: 1
    passes: 100
    optimizer: {kind: momentum, rate: 0.2, schedule: {every: 10%, factor: 0.7}}

tests:
  mapping: {<<: *shown, measures: {order: {kind: representational_similarity, layer: map, binding: step, metric: euclidean}}}

claims:
  keeps_order: {of: mapping.order, expect: mean >= 0.6}
