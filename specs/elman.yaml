netspec: 1
name: elman
description: >
  Elman's (1990) simple recurrent network. It predicts each next word in an unbroken stream of short sentences, and
  its hidden states come to group the words by class and meaning, of which it was told nothing.

layers:
  input:   {size: 29}
  hidden:  {size: 150}
  context: {size: 150}
  output:  {size: 29}

projections:
  input -> hidden: full
  context -> hidden: {init: {range: 1}}         # with weak weights here, states reflect only what comes next
  hidden -> context: copy
  hidden -> output: full

data:
  lexicon:
    rows:
      - {word: man woman boy girl,  class: noun, kind: animate,   roles: human}
      - {word: cat mouse dog,       class: noun, kind: animate,   roles: animal}
      - {word: dragon monster lion, class: noun, kind: animate,   roles: aggressor}
      - {word: book rock car,       class: noun, kind: inanimate, roles: thing}
      - {word: glass plate,         class: noun, kind: inanimate, roles: fragile}
      - {word: cookie bread sandwich, class: noun, kind: inanimate, roles: food}
      - {word: think sleep exist,   class: verb, kind: verb, roles: intransitive}
      - {word: chase like,          class: verb, kind: verb, roles: transitive}
      - {word: see,                 class: verb, kind: verb, roles: transitive perceive}
      - {word: smell,               class: verb, kind: verb, roles: perceive}
      - {word: move,                class: verb, kind: verb, roles: affect}
      - {word: break,               class: verb, kind: verb, roles: affect destroy}
      - {word: smash,               class: verb, kind: verb, roles: destroy}
      - {word: eat,                 class: verb, kind: verb, roles: eat}
    unroll: word
  by_role: {from: lexicon, unroll: roles}
  nothing: {rows: [{word: "", roles: none}]}    # the object of a two-word sentence
  fillers: {from: [by_role, nothing]}
  frames:
    rows:
      - {subject: human,     verb: eat,          object: food}
      - {subject: human,     verb: perceive,     object: thing}
      - {subject: human,     verb: destroy,      object: fragile}
      - {subject: human,     verb: intransitive, object: none}
      - {subject: human,     verb: transitive,   object: human}
      - {subject: human,     verb: affect,       object: thing none}
      - {subject: animal,    verb: eat,          object: food}
      - {subject: animal,    verb: transitive,   object: animal}
      - {subject: animal,    verb: affect,       object: thing none}
      - {subject: thing,     verb: affect,       object: none}
      - {subject: aggressor, verb: destroy,      object: fragile}
      - {subject: aggressor, verb: eat,          object: human animal food}
    unroll: object
  stream:                                       # 10,000 sentences in a random order, a word to a row
    cross: {frame: frames, s: fillers, v: fillers, o: fillers}
    where: {s.roles: $frame.subject, v.roles: $frame.verb, o.roles: $frame.object}
    each: {word: $s.word $v.word $o.word, frame: $frame.subject $frame.verb $frame.object}
    sample: 10000
    balance: frame                              # the 16 frames are equally likely, however many sentences each makes
    shuffle: true
    unroll: word
  labelled:                                     # the same stream, with each word's class beside it
    cross: {token: stream, entry: lexicon}
    where: {token.word: $entry.word}
    each: {word: $entry.word, class: $entry.class, kind: $entry.kind}

codes:
  words: {localist: lexicon.word}

stages:
  predict:
    data: stream
    inputs: &word {input: {column: word, code: words}}
    targets: {output: {column: word, code: words, ahead: 1}}
    reset: false                                # nothing marks where a sentence ends
    order: ordered
    batch: 1
    bptt: 0
    loss: squared_error
    passes: 6
    optimizer: {kind: momentum, rate: 0.05}

tests:
  states:                                       # each word's hidden state, averaged over all its occurrences
    data: labelled
    inputs: *word
    measures:
      hidden:   {kind: activation, layer: hidden, average_by: word}
      by_class: {kind: silhouette, layer: hidden, average_by: word, groups: class}
      by_kind:  {kind: silhouette, layer: hidden, average_by: word, groups: kind}

claims:                                         # a silhouette runs from -1 to 1; above .25 is taken to show structure
  nouns_apart_from_verbs: {of: states.by_class, by: class, expect: [mean >= 0.25]}
  animates_apart_from_inanimates:
    {of: states.by_kind, by: kind, where: {class: noun}, expect: [mean >= 0.25]}

variants:
  untrained:                                    # how much of that does the stream's own structure give?
    set: {tests.states.after: start, stages.predict.passes: 0.001, claims.*.holds: false}
