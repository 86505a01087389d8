netspec: 1
name: triangle
description: >
  After Harm and Seidenberg (2004). Sound and meaning are each given in one task and asked for in another, and then
  reading is learned. Error grows with a word's frequency and with time, and the weights are noisy.

defaults:
  layer: {dt: 0.33, integrate: input}
  projection: {delay: 1}
  stage:
    ticks: 12
    grace: 8
    targets: &both {sound: &sound {column: sound, code: phonemes, as: slots}, meaning: &meaning {column: word, code: meanings}}
    loss: {scale: sqrt(frequency) * tick / ticks}
    optimizer: {kind: adam, rate: 0.02}
    updates: 400

layers:
  spelling:   {size: 30}
  sound:      {size: 30}
  meaning:    {size: 14}
  to_sound:   {size: 15}
  to_meaning: {size: 15}
  between:    {size: 15}

projections:
  sound -> between: full
  between -> sound: full
  meaning -> between: full
  between -> meaning: full
  spelling -> to_sound: full
  to_sound -> sound: full
  spelling -> to_meaning: full
  to_meaning -> meaning: full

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
  spoken: {from: words, each: [{given: sound}, {given: meaning}]}

codes:
  letters:  {localist: [a, b, c, d, e, g, h, l, o, t]}
  phonemes: {localist: words.sound}
  meanings: {features: words.has, of: word}

stages:
  speak:
    data: spoken
    inputs:
      spelling: 0
      sound:   {<<: *sound,   during: [1, 8], where: {given: sound}}
      meaning: {<<: *meaning, during: [1, 8], where: {given: meaning}}
    noise: {between -> sound: 0.05, between -> meaning: 0.05}
    freeze: [to_sound, to_meaning, to_sound -> sound, to_meaning -> meaning]
  read:
    data: words
    inputs: &print {spelling: {column: word, code: letters, split: letters, as: slots}}
    freeze: [between, between -> sound, between -> meaning]

tests:
  reading:
    data: words
    inputs: *print
    targets: *both
    measures:
      said: {kind: correct, layer: sound, at: last}
      understood: {kind: correct, layer: meaning, at: last}

claims:
  reads: {of: [reading.said, reading.understood], by: measure, expect: mean >= 0.9}
