netspec: 1
name: refractory
description: >
  After Laszlo and Armstrong (2014). Once a unit passes a threshold, a timer starts, and an alpha function of it lowers
  the unit's ceiling.

units:
  tiring:
    state: {timer: 0}
    parameters: {threshold: 0.6, slowest: 20, depth: 0.7}
    equations:
      timer: previous(timer) + 1 if previous(timer) > 0 else previous(y) > threshold
      ceiling: 1 - depth * timer / slowest * exp(1 - timer / slowest)
      y: min(previous(y) + 0.5 * (logistic(net) - previous(y)), ceiling)
    range: [0, 1]

layers:
  word:    {size: 8}
  meaning: {size: 14, unit: tiring, bias: {init: {constant: -2}}}

projections:
  word -> meaning: full

data:
  words:
    rows:
      - {word: cat, sound: k a t, has: animal furry pet small}
      - {word: cot, sound: k o t, has: made furniture soft small}
      - {word: dog, sound: d o g, has: animal furry pet loud}
      - {word: log, sound: l o g, has: plant wooden hard heavy}
      - {word: hog, sound: h o g, has: animal farm loud heavy}
      - {word: hat, sound: h a t, has: made worn soft small}
      - {word: bed, sound: b e d, has: made furniture soft heavy}
      - {word: bat, sound: b a t, has: made wooden hard small}
  pairs: {cross: {prime: words, target: words}, each: {word: $target.word, words: $prime.word _ $target.word}}
  repeated:  {from: pairs, where: {prime.word: $word}, each: {condition: repeated}}
  unrelated: {from: pairs, where: {prime.word: log}, each: {condition: unrelated}}
  trials: {from: [repeated, unrelated], where: {word: [cat, cot, dog, hat, bed]}}

codes:
  forms:    {localist: words.word}
  meanings: {features: words.has, of: word}

stages:
  learn:
    data: words
    inputs: {word: {column: word, code: forms}}
    targets: {meaning: {column: word, code: meanings}}
    ticks: 10
    grace: 2
    optimizer: {kind: adam, rate: 0.1}
    updates: 200

tests:
  erp:
    data: trials
    inputs: {word: {column: words, code: forms}}
    measures: {n400: {kind: mean, layer: meaning, event: last, at: mean}}

claims:
  repetition: {of: erp.n400, by: condition, within: word, expect: unrelated > repeated}
