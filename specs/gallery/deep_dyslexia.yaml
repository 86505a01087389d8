netspec: 1
name: deep_dyslexia
description: >
  After Plaut and Shallice (1993). An attractor network maps spellings to meanings. Under damage, the word that it
  settles nearest to is classed as a semantic or a visual error.

defaults:
  projection: {delay: 1, init: {range: 0.3}}

layers:
  spelling: {size: 30}
  hidden:   {size: 12}
  meaning:  {size: 14}
  clean_up: {size: 10}

projections:
  spelling -> hidden: full
  hidden -> meaning: full
  meaning -> clean_up: full
  clean_up -> meaning: full

data:
  words:
    rows:
      - {word: cat, rime: at, kind: animal,    has: animal furry pet small}
      - {word: cot, rime: ot, kind: furniture, has: made furniture soft small}
      - {word: dog, rime: og, kind: animal,    has: animal furry pet loud}
      - {word: log, rime: og, kind: wood,      has: plant wooden hard heavy}
      - {word: hog, rime: og, kind: animal,    has: animal farm loud heavy}
      - {word: hat, rime: at, kind: clothing,  has: made worn soft small}
      - {word: bed, rime: ed, kind: furniture, has: made furniture soft heavy}
      - {word: bat, rime: at, kind: wood,      has: made wooden hard small}

codes:
  letters:  {localist: [a, b, c, d, e, g, h, l, o, t]}
  meanings: {features: words.has, of: word}

stages:
  learn:
    data: words
    inputs: &print {spelling: {column: word, code: letters, split: letters, as: slots}}
    targets: {meaning: {column: word, code: meanings}}
    ticks: 8
    grace: 5
    optimizer: {kind: adam, rate: 0.03}
    updates: 300

tests:
  reading:
    data: words
    inputs: *print
    lesion: {spelling -> hidden: {remove: [0, 0.3, 0.6]}}
    repeats: 20
    measures:                                   # a response needs a cosine of .8, and a lead of .05
      right:    {<<: &said {kind: response, layer: meaning, limit: 0.2, gap: 0.05, at: last}, value: response == word}
      semantic: {<<: *said, value: response != word and response.kind == kind}
      visual:   {<<: *said, value: response != word and response.rime == rime}

claims:
  damage_hurts: {of: reading.right, expect: falls with severity}
