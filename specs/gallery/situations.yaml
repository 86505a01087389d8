netspec: 1
name: situations
description: >
  After Venhuizen, Crocker and Brouwer (2019). A meaning is a vector over situations, so probabilities can be read off
  the output. Surprisal is that of the meaning after a word, given the meaning before it.

defaults:
  projection: {init: {range: 0.5}}

layers:
  word:    {size: 6}
  hidden:  {size: 20}
  meaning: {size: 10}

projections:
  word -> hidden: full
  hidden -> hidden: {delay: 1}
  hidden -> meaning: full

data:
  sentences:                                    # each is true in some of ten situations
    rows:
      - {words: beth cinema popcorn,     fits: likely,   count: 4, true_in: 1 1 1 1 0 0 0 0 0 0}
      - {words: beth cinema dinner,      fits: unlikely, count: 1, true_in: 0 0 0 0 1 0 0 0 0 0}
      - {words: beth restaurant dinner,  fits: likely,   count: 4, true_in: 0 0 0 0 0 1 1 1 1 0}
      - {words: beth restaurant popcorn, fits: unlikely, count: 1, true_in: 0 0 0 0 0 0 0 0 0 1}

codes:
  words: {localist: [beth, cinema, restaurant, popcorn, dinner, thom]}

stages:
  learn:
    <<: &shown {data: sentences, inputs: {word: {column: words, code: words}}, targets: {meaning: true_in}}
    frequency: count
    loss: squared_error
    bptt: 0
    optimizer: {kind: bounded, rate: 0.2, momentum: 0.9}
    updates: 1000

tests:
  reading:
    <<: *shown
    measures:
      surprisal: {formula: -log(sum(meaning * previous(meaning)) / sum(previous(meaning))), at: last}
      comprehension:                            # the share of the doubt about the true meaning that has been removed
        formula: (sum(meaning * target(meaning)) / sum(meaning) - mean(target(meaning))) / (1 - mean(target(meaning)))
        at: last

claims:
  comprehends: {of: reading.comprehension, expect: mean >= 0.8}
  world_knowledge: {of: reading.surprisal, by: fits, expect: unlikely > likely}
