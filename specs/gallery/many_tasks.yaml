netspec: 1
name: many_tasks
description: >
  After Yang, Joglekar, Song, Newsome and Wang (2019). One noisy recurrent network does the task that a rule names.
  Errors count five times during the response, and twice on fixation. A unit's task variance is its mean square less its
  squared mean.

layers:
  senses:   {size: 4}
  rule:     {size: 2}
  go:       {size: 1}
  cortex:   {size: 24, activation: softplus, dt: 0.2}
  movement: {size: 2}
  fixation: {size: 1}

projections:
  senses -> cortex: {init: {range: 2}}
  rule -> cortex: {init: {range: 2}}
  go -> cortex: full
  cortex -> cortex: {delay: 1}
  cortex -> movement: full
  cortex -> fixation: full

data:
  trials:                                       # two senses, on three events: fixate, look, respond
    rows:
      - {task: first,  seen: [[0, 0, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0]], choice: left}
      - {task: first,  seen: [[0, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0]], choice: right}
      - {task: second, seen: [[0, 0, 0, 0], [1, 0, 0, 1], [0, 0, 0, 0]], choice: right}
      - {task: second, seen: [[0, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0]], choice: left}
    each: {moves: _ _ $choice, holds: [[1], [1], [0]]}

codes:
  tasks: {localist: trials.task}
  sides: {localist: trials.choice}

defaults:
  projection: {init: {range: 0.3}}
  test: &shown
    data: trials
    inputs: {senses: seen, rule: {columns: [task], code: tasks}, go: holds}
    targets: {movement: {column: moves, code: sides}, fixation: holds}

stages:
  learn:
    <<: *shown
    ticks: 4
    noise: {senses: 0.03, cortex: 0.15}
    loss:
      movement: {kind: cross_entropy, scale: 5 if event == 3 else 1}
      fixation: {kind: cross_entropy, scale: 10 if event == 3 else 2}
    optimizer: {kind: adam, rate: 0.01, clip: {value: 1}}
    updates: 1000

tests:
  whole:
    measures:
      right: &right {kind: correct, layer: movement, at: last}
      mean:        {formula: cortex, event: 2, average_by: task}
      mean_square: {formula: cortex ** 2, event: 2, average_by: task}
  lesioned: {lesion: {cortex: {units: [0, 1, 2, 3]}}, measures: {right: *right}}

claims:
  does_both: {of: whole.right, expect: mean >= 1}
