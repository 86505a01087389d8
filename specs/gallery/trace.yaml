netspec: 1
name: trace
description: >
  After McClelland and Elman (1986). Phonemes and words have a copy for each moment at which they could begin, and
  tables generate the links. A word completes an ambiguous first sound: the Ganong effect.

defaults:
  layer: {unit: interactive_activation, bias: false}
  projection: {delay: 1}

layers:
  speech:   {size: 20}
  phonemes: {size: 20}
  words:    {size: 4}

projections:
  speech -> phonemes: {pattern: one_to_one, init: {constant: 0.1}}
  phonemes -> words: {links: {data: parts, from: &phoneme {column: phoneme, code: phonemes}, to: &word {column: word, code: words}, weight: 0.05}}
  words -> phonemes: {links: {data: parts, from: *word, to: *phoneme, weight: 0.08}}
  words -> words: {pattern: no_self, init: {constant: -0.1}}

data:
  times: {rows: [{time: 1 2 3 4}], unroll: time}
  sounds: {rows: [{sound: b p a t d}], unroll: sound}
  copies: {cross: {t: times, s: sounds}, each: {phoneme: "${s.sound}${t.time}"}}
  spellings:
    rows:
      - {word: bad, sound: b, place: 0}
      - {word: bad, sound: a, place: 1}
      - {word: bad, sound: d, place: 2}
      - {word: pat, sound: p, place: 0}
      - {word: pat, sound: a, place: 1}
      - {word: pat, sound: t, place: 2}
  onsets: {from: times, where: {time: [1, 2]}}
  aligned: {cross: {o: onsets, s: spellings}, compute: {time: o.time + s.place}}
  parts: {from: aligned, each: {word: "${s.word}${o.time}", phoneme: "${s.sound}${time}"}}
  stimuli:
    rows:
      - {name: before_ad, heard: b1+p1 a2 d3}
      - {name: before_at, heard: b1+p1 a2 t3}

codes:
  phonemes: {localist: copies.phoneme, joiner: +}
  words:    {localist: parts.word}

tests:
  listening:
    data: stimuli
    inputs: {speech: {column: heard, code: phonemes}}
    ticks: 15
    measures: {b_over_p: {formula: "phonemes[b1] - phonemes[p1]", at: last}}

claims:
  ganong: {of: listening.b_over_p, where: {name: before_ad}, expect: mean >= 0.01}
