netspec: 1
name: attractor
description: >
  An attractor network in continuous time, after Plaut (1995), that settles from a word's form on its meaning. Words
  of one category share part of their meaning, so the network settles sooner after a related word.

defaults:
  layer: {dt: 0.2, integrate: input}
  projection: {delay: 1, init: {range: 0.25}}

layers:
  form:    {size: 20}
  hidden:  {size: 60}
  meaning: {size: 100, initial: 0.2}

projections:
  form -> hidden: full
  hidden -> meaning: full
  meaning -> hidden: full
  meaning -> meaning: {pattern: no_self}

data:
  categories:
    rows: [{this: a, next: b}, {this: b, next: c}, {this: c, next: d}, {this: d, next: e},
           {this: e, next: f}, {this: f, next: g}, {this: g, next: h}, {this: h, next: a}]
  members:
    rows: [{this: 1, next: 2}, {this: 2, next: 3}, {this: 3, next: 4}, {this: 4, next: 5},
           {this: 5, next: 6}, {this: 6, next: 7}, {this: 7, next: 8}, {this: 8, next: 1}]
  words:                                        # a1 to h8; each means its category's features and its own
    cross: {c: categories, m: members}
    each: {word: $c.this$m.this, features: $c.this $c.this$m.this}
  pairs:                                        # every word is a prime, and a target, once in each condition
    from: words
    each:
      - {prime: related,   pair: $c.this$m.next $word}
      - {prime: unrelated, pair: $c.next$m.next $word}

codes:
  forms:    {random: words.word, size: 20, active: 0.25}
  features: {random: words.features, size: 100, active: 0.1}

stages:
  learn:
    data: words
    inputs: &form {form: {column: word, code: forms}}
    targets: &meaning {meaning: {column: features, code: features, as: set}}
    ticks: 20
    grace: 12
    reset: false                                # each word starts from where the one before ended
    order: permuted
    batch: 8
    passes: 400
    optimizer: {kind: adam, rate: 0.003}

tests:
  recognition:
    data: words
    inputs: *form
    targets: *meaning
    measures: {correct: {kind: correct, layer: meaning, at: last}}
  priming:
    data: pairs
    inputs: {form: {column: pair, code: forms}}
    reset: true
    ticks: 40
    measures:
      time:   {kind: settle, layer: meaning, below: 0.01, event: 2}
      change: {kind: change, layer: meaning, event: 2, average_by: prime}

claims:
  knows_the_words: {of: recognition.correct, expect: [mean >= 0.95]}
  priming: {of: priming.time, by: prime, within: word, expect: [unrelated > related]}
