netspec: 1
name: earshot
description: >
  After Magnuson et al. (2020). An LSTM maps speech to meaning. A word is recognised on the first tick on which its
  cosine with the output leads every other word's by .05.

layers:
  speech:  {size: 10}
  memory:  {size: 16, unit: lstm}
  meaning: {size: 14}
  lexicon: {size: 8, activation: linear, bias: false}   # the output's overlap with each word's four features

projections:
  speech -> memory: full
  memory -> memory: {delay: 1}
  memory -> meaning: full
  meaning -> lexicon:
    links: {data: words, from: {column: word, code: meanings}, to: {column: word, code: words}, weight: 1 / sqrt(4)}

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

codes:
  phonemes: {localist: words.sound}
  words:    {localist: words.word}
  meanings: {features: words.has, of: word}

stages:
  learn:
    data: words
    inputs: &hear {speech: {column: sound, code: phonemes}}
    targets: {meaning: {columns: [word], code: meanings}}
    ticks: 3
    noise: {speech: 0.1}
    optimizer: {kind: adam, rate: 0.03}
    updates: 400

tests:
  listening:
    data: words
    inputs: *hear
    targets: {lexicon: {columns: [word], code: words}}
    measures:
      recognised:
        when: sum(lexicon * target(lexicon)) - max(lexicon * (1 - target(lexicon))) > 0.05 * sqrt(sum(meaning ** 2))

claims:
  before_the_end: {of: listening.recognised, expect: mean <= 7}
