netspec: 1
name: predictive
description: >
  Nour Eddine, Brothers, Wang, Spratling and Kuperberg's (2024) predictive-coding model. Each level predicts the one
  below, and the N400 is the error that is left in words and semantic features. It is not trained.

# Every level has a state s. All but the top also have a prediction r from above, an error e, and a bias b.
units:
  letter:
    nets: [down]
    state: {b: start}
    parameters: {start: 0.038461538461538464}                 # 1 / 26
    equations:
      y: max(previous(y), 0.0001) * previous(b)
      r: start if tick == 1 else down
      e: y / max(r, 0.01)
      b: r / max(y, 0.01)
  word:
    nets: [up, down]
    state: {b: 0}
    parameters: {start: 0.0006333122229259025}                # 1 / 1579
    equations:
      y: max(previous(y), 0.0001) * (up + previous(b) / 5)
      r: start if tick == 1 else down
      e: y / max(r, 0.01)
      b: r / max(y, 0.01)
      one: 1                                                  # with which a feature counts the words that have it
  feature:
    nets: [up, down, users]
    state: {b: 0}
    parameters: {start: 0.00007734550235903783}               # 1 / 12929
    equations:
      y: max(previous(y), 0.0001) * (up + previous(b)) / (users + 1)
      r: start if tick == 1 else down
      e: y / max(r, 0.01)
      b: r / max(y, 0.01)
      shared_out: y / (users + 1)
      one: 1
  concept:
    nets: [up, own, expected, cloze]
    parameters: {frequency: lexicon.frequency}
    equations:
      free: max(previous(y), 0.0001) * up / own
      predicted: 2 * cloze if expected else 2 * (1 - cloze) / 1578
      y: predicted if sum(expected) > 0 else free
      prediction: y * (1 / own + frequency)

defaults:
  layer: {bias: false}

layers:
  letters:  {size: 104, unit: letter, initial: 0.038461538461538464}
  words:    {size: 1579, unit: word, initial: 0.0006333122229259025}
  features: {size: 12929, unit: feature, initial: 0.00007734550235903783}
  concepts: {size: 1579, unit: concept, initial: 0.0006333122229259025}
  expected: {size: 1579}
  cloze:    {size: 1}

projections:
  letters.e -> words.up:
    links: {data: lexicon, from: &spelling {column: word, code: alphabet, split: letters, as: slots},
            to: &word {column: word, code: words}, weight: 0.2}
  words -> letters: {delay: 1, links: {data: lexicon, from: *word, to: *spelling, weight: 0.2 + frequency}}

  words.e -> features.up: {links: {data: lexicon, from: *word, to: &meaning {column: features, code: features}}}
  words.one -> features.users: {shared: words.e -> features.up}
  features.shared_out -> words.down: {delay: 1, tied: words.e -> features.up}
  features -> words.down: {delay: 1, links: {data: lexicon, from: *meaning, to: *word, weight: frequency}}

  features.e -> concepts.up: {tied: words.e -> features.up}
  features.one -> concepts.own: {tied: words.e -> features.up}
  concepts.prediction -> features.down: {delay: 1, shared: words.e -> features.up}

  expected -> concepts.expected: {links: {data: lexicon, from: *word, to: *word}}
  cloze -> concepts.cloze: {init: {constant: 1}, frozen: true}

data:
  lexicon: {file: predictive-words.csv}
  trials: {file: predictive-trials.csv}
  versions:                                                   # ____ is a blank, and _ leaves a layer free
    from: trials
    each:
      - {timing: alone,     shown: $word,               cue: _,          lasts: 20}
      - {timing: primed,    shown: $context ____ $word, cue: _ _ _,      lasts: 20 2 20}
      - {timing: predicted, shown: _ $word,             cue: $context _, lasts: 20 20}
  presented: {from: versions, where: {timing: $design}}

codes:
  alphabet: {localist: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z]}
  words:    {localist: lexicon.word}
  features: {localist: lexicon.features}

tests:
  erp:
    data: presented
    inputs:
      letters:  {column: shown, code: alphabet, as: spellings}
      expected: {column: cue, code: words}
      cloze:    cloze
    ticks: {column: lasts}
    measures:
      n400: {formula: sum(words.e) + sum(features.e), at: [2, 11], event: last, plot_by: experiment}

claims:
  lexicality: {of: erp.n400, where: {experiment: lexicality}, by: condition, expect: [pseudoword > word]}
  repetition: {of: erp.n400, where: {experiment: repetition}, by: condition, within: frame, expect: [unrepeated > repeated]}
  priming: {of: erp.n400, where: {experiment: priming}, by: condition, within: frame, expect: [semunrelated > semrelated]}
  cloze:
    of: erp.n400
    where: {experiment: cloze}
    by: condition
    within: frame
    expect: [low_cloze > med_low_cloze, med_low_cloze > med_high_cloze, med_high_cloze > high_cloze]
  meaning_overlap:
    of: erp.n400
    where: {experiment: meaning_overlap}
    by: condition
    within: frame
    expect: [semunrelated_highcloze > semrelated_highcloze, semrelated_medcloze > semrelated_highcloze]
