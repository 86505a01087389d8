netspec: 1
name: lichtheim
description: >
  After Ueno, Saito, Rogers and Lambon Ralph (2011). A dorsal and a ventral path learn to repeat, understand and speak.
  The semantic layer is the target of one task and the input of another. Damage removes weights and adds noise together.

defaults:
  projection: {init: {range: 0.5}}
  test:
    data: repeating
    inputs: {heard: &heard {column: heard, code: phonemes}}
    targets: {spoken: &said {column: said, code: phonemes}}
    measures: {right: {kind: correct, layer: spoken, at: mean}}

layers:
  heard:    {size: 10}
  dorsal:   {size: 20}
  ventral:  {size: 20}
  meaning:  {size: 14}
  planning: {size: 20}
  spoken:   {size: 10}

projections:
  heard -> dorsal: full
  dorsal -> dorsal: {delay: 1}
  dorsal -> spoken: full
  heard -> ventral: full
  ventral -> ventral: {delay: 1}
  ventral -> meaning: full
  meaning -> planning: full
  planning -> planning: {delay: 1}
  planning -> spoken: full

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
  tasks:
    from: words
    each:
      - {task: repeat,     heard: $sound _ _ _, said: _ _ _ $sound, meant: _ _ _ _ _ _}
      - {task: understand, heard: $sound,       said: _ _ _,        meant: _ _ $word}
      - {task: speak,      heard: _ _ _,        said: $sound,       meant: $word $word $word}
  repeating: {from: tasks, where: {task: repeat}}

codes:
  phonemes: {localist: words.sound}
  meanings: {features: words.has, of: word}

stages:
  learn:
    data: tasks
    inputs:  {heard: *heard, meaning: {column: meant, code: meanings, where: {task: speak}}}
    targets: {spoken: *said, meaning: {column: meant, code: meanings, where: {task: understand}}}
    optimizer: {kind: adam, rate: 0.03}
    updates: 500

tests:
  whole: {}
  mild:   {lesion: {heard -> dorsal: {remove: 0.1}}, noise: {dorsal.y: 0.05}, repeats: 10}
  severe: {lesion: {heard -> dorsal: {remove: 0.5}}, noise: {dorsal.y: 0.25}, repeats: 10}

claims:
  conduction_aphasia: {of: [whole.right, severe.right], by: measure, expect: whole.right > severe.right}
