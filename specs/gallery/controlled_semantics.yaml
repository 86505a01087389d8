netspec: 1
name: controlled_semantics
description: >
  After Jackson, Rogers and Lambon Ralph (2021). A control signal says which modality to produce. Training stops when
  every unit is within .2, and the hub is scored by how well it mirrors the concepts' whole structure.

defaults:
  layer: {dt: 0.25, bias: {init: {constant: -2}}}
  projection: {delay: 1, init: {range: 0.5}}

layers:
  control: {size: 2}
  sight:   {size: 6}
  sound:   {size: 6}
  shallow: {size: 16}
  hub:     {size: 8}

projections:
  control -> shallow: full
  sight -> shallow: full
  sound -> shallow: full
  shallow -> sight: full
  shallow -> sound: full
  shallow -> hub: full
  hub -> shallow: full

data:
  concepts:
    rows:
      - {name: robin,  sight: 1 0 1 0 0 0, sound: 1 0 1 0 0 0, all: 1 0 1 0 0 0 1 0 1 0 0 0}
      - {name: canary, sight: 1 0 0 1 0 0, sound: 1 0 0 1 0 0, all: 1 0 0 1 0 0 1 0 0 1 0 0}
      - {name: car,    sight: 0 1 0 0 1 0, sound: 0 1 1 0 1 0, all: 0 1 0 0 1 0 0 1 1 0 1 0}
      - {name: bus,    sight: 0 1 0 0 0 1, sound: 0 1 0 0 0 1, all: 0 1 0 0 0 1 0 1 0 0 0 1}
  tasks: {from: concepts, each: [{given: sight, wanted: sound}, {given: sound, wanted: sight}]}

codes:
  modalities: {localist: [sight, sound]}

stages:
  learn:
    <<: &tasks
      data: tasks
      inputs:
        control: {column: wanted, code: modalities}
        sight: {column: sight, where: {given: sight}}
        sound: {column: sound, where: {given: sound}}
      targets:
        sight: {column: sight, where: {wanted: sight}}
        sound: {column: sound, where: {wanted: sound}}
    ticks: 24
    grace: 20
    optimizer: {kind: adam, rate: 0.02}
    updates: 2000

tests:
  progress:
    <<: *tasks
    every: 20
    stop_when: seen >= 1 and heard >= 1
    measures:
      seen:  {formula: max(abs(sight - target(sight))) < 0.2, at: last}
      heard: {formula: max(abs(sound - target(sound))) < 0.2, at: last}
  structure:
    <<: *tasks
    measures:
      score: {kind: representational_similarity, layer: hub, binding: all, average_by: name, at: last}

claims:
  learns: {of: [progress.seen, progress.heard], by: measure, expect: mean >= 1}
