netspec: 1
name: NAME
description: A network in continuous time that settles on the meaning of a word.

defaults:
  layer: {dt: 0.25}               # each tick, a layer moves a quarter of the way to where its input points
  projection: {delay: 1}          # every layer reads the previous tick, as in Lens, so loops are allowed

layers:
  form:    {size: 6}
  hidden:  {size: 15}
  meaning: {size: 20}

projections:
  form -> hidden: full
  hidden -> meaning: full
  meaning -> meaning: {pattern: no_self}

data:
  words:
    rows:
      - {word: cat,  frequency: high, count: 8}
      - {word: dog,  frequency: high, count: 8}
      - {word: cow,  frequency: high, count: 8}
      - {word: yak,  frequency: low,  count: 1}
      - {word: emu,  frequency: low,  count: 1}
      - {word: newt, frequency: low,  count: 1}

codes:
  forms:    {localist: words.word}
  meanings: {random: words.word, size: 20, active: 0.25}

stages:
  learn:
    data: words
    frequency: count              # each row counts this many times
    inputs: &form {form: {column: word, code: forms}}
    targets: &meaning {meaning: {column: word, code: meanings}}
    ticks: 20                     # the word stays on for 20 ticks,
    grace: 12                     # and the first 12 carry no error
    optimizer: {kind: adam, rate: 0.02}
    updates: 400

tests:
  recognition:                    # it takes ticks and grace from the stage
    data: words
    inputs: *form
    targets: *meaning
    measures:
      approach: {kind: similarity, layer: meaning, average_by: frequency}   # on every tick
      time:     {kind: settle, layer: meaning, below: 0.01}
      correct:  {kind: correct, layer: meaning, at: last}

claims:
  knows_the_words: {of: recognition.correct, expect: [mean >= 1]}
