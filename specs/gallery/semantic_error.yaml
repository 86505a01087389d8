netspec: 1
name: semantic_error
description: >
  After Rabovsky and McRae (2014). The N400 is an attractor network's error as it settles on a word's features. Each
  presentation teaches, so repetition can interact with frequency.

layers:
  word:    {size: 8}
  meaning: {size: 14, dt: 0.2, integrate: input, initial: 0.1}

projections:
  word -> meaning: full
  meaning -> meaning: {delay: 1, pattern: no_self}

data:
  words:
    rows:
      - {word: cat, sound: k a t, has: animal furry pet small, frequency: 9}
      - {word: cot, sound: k o t, has: made furniture soft small, frequency: 1}
      - {word: dog, sound: d o g, has: animal furry pet loud, frequency: 9}
      - {word: log, sound: l o g, has: plant wooden hard heavy, frequency: 1}
      - {word: hog, sound: h o g, has: animal farm loud heavy, frequency: 1}
      - {word: hat, sound: h a t, has: made worn soft small, frequency: 9}
      - {word: bed, sound: b e d, has: made furniture soft heavy, frequency: 9}
      - {word: bat, sound: b a t, has: made wooden hard small, frequency: 1}
  blocks: {rows: [{block: first}, {block: second}]}
  twice: {cross: {b: blocks, w: words}, each: {block: $b.block, word: $w.word, frequency: $w.frequency}}

codes:
  forms:    {localist: words.word}
  meanings: {features: words.has, of: word}

stages:
  learn:
    data: words
    frequency: frequency
    <<: &shown {inputs: {word: {column: word, code: forms}}, targets: {meaning: {column: word, code: meanings}}}
    ticks: 20
    grace: 10
    batch: 1
    passes: 5
    optimizer: {kind: momentum, rate: 0.01}

tests:
  erp:
    data: twice
    <<: *shown
    learn: {like: learn}
    measures: {n400: {kind: error, layer: meaning, at: mean}}

claims:
  repetition_helps_rare_words_more:
    of: erp.n400
    by: [frequency, block]
    within: word
    expect: 1/first - 1/second > 9/first - 9/second
