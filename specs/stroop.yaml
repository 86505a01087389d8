netspec: 1
name: stroop
description: >
  Cohen, Dunbar and McClelland's (1990) model of the Stroop task. A strong pathway reads words, a weaker one names
  inks, and attention favours one. Noisy evidence builds up until a response is made.

units:
  accumulator:                                  # it runs while there is a stimulus
    nets: [lead, stimulus]
    parameters: {rate: 0.1}
    equations:
      y: previous(y) + rate * lead if stimulus > 0.5 else 0

defaults:
  layer: {dt: 0.1, integrate: input, bias: false}
  projection: {frozen: true}

layers:                                         # red, then green
  ink:      {size: 2}
  word:     {size: 2}
  task:     {size: 2}                           # name the ink, or read the word
  naming:   {size: 2, bias: &resting {init: {constant: -4}, frozen: true}}
  reading:  {size: 2, bias: *resting}
  response: {size: 2}
  lead:     {size: 2, activation: linear, dt: 1}
  evidence: {size: 2, unit: accumulator}

projections:
  ink -> naming:       {init: {values: [[2.2, -2.2], [-2.2, 2.2]]}}
  word -> reading:     {init: {values: [[2.6, -2.6], [-2.6, 2.6]]}}
  task -> naming:      {init: {values: [[4, 4], [0, 0]]}}
  task -> reading:     {init: {values: [[0, 0], [4, 4]]}}
  naming -> response:  {init: {values: [[1.3, -1.3], [-1.3, 1.3]]}}
  reading -> response: {init: {values: [[2.5, -2.5], [-2.5, 2.5]]}}
  response -> lead:    {init: {values: [[1, -1], [-1, 1]]}}
  lead -> evidence.lead: {pattern: one_to_one, init: {constant: 1}}
  ink -> evidence.stimulus:  {init: {constant: 1}}
  word -> evidence.stimulus: {init: {constant: 1}}

data:
  colours: {rows: [{this: red, other: green}, {this: green, other: red}]}
  stimuli:                                      # first the task alone, and then the stimulus too
    from: colours
    each:
      - {task: naming,  condition: control,   ink: _ $this,  word: _ _}
      - {task: naming,  condition: conflict,  ink: _ $this,  word: _ $other}
      - {task: naming,  condition: congruent, ink: _ $this,  word: _ $this}
      - {task: reading, condition: control,   ink: _ _,      word: _ $this}
      - {task: reading, condition: conflict,  ink: _ $other, word: _ $this}
      - {task: reading, condition: congruent, ink: _ $this,  word: _ $this}
  digits: {rows: [{digit: 0 1 2 3 4 5 6 7 8 9}], unroll: digit}
  trials:                                       # each stimulus 100 times, with noise of its own
    cross: {s: stimuli, tens: digits, ones: digits}
    each: {task: $s.task, condition: $s.condition, cell: $s.task $s.condition, lasts: 100 400}

codes:
  colours: {localist: [red, green]}
  tasks:   {localist: [naming, reading]}

tests:
  stroop:
    data: trials
    inputs:
      ink:  {column: s.ink, code: colours}
      word: {column: s.word, code: colours}
      task: {columns: [task], code: tasks}
    ticks: {column: lasts}
    noise: {lead: 1}                            # so the evidence gains noise of SD 0.1 on each tick
    measures:
      rt: {when: max(evidence) >= 1, event: 2, title: Cycles to respond, plot_by: cell}

claims:
  reading_is_faster: {of: stroop.rt, where: {condition: control}, by: task, expect: [naming > reading]}
  words_affect_naming: {of: stroop.rt, where: {task: naming}, by: condition, expect: [conflict > control, control > congruent]}
  inks_barely_affect_reading: {of: stroop.rt, where: {task: reading}, by: condition, expect: [conflict ~ control], margin: 5}
