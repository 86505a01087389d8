netspec: 1
name: NAME
description: A simple recurrent network that predicts the next word.

layers:
  input:   {size: 9}              # one unit per word
  hidden:  {size: 20}
  context: {}                     # a copy has the size of its source
  output:  {size: 9, activation: softmax}

projections:
  input -> hidden: full
  context -> hidden: full
  hidden -> context: copy         # the context holds the hidden layer's previous state
  hidden -> output: full

data:
  pairs:                          # or read a spreadsheet: {file: pairs.xlsx}
    rows:
      - {noun: dog,  verb: barks, other: purrs}
      - {noun: cat,  verb: purrs, other: sings}
      - {noun: bird, verb: sings, other: moos}
      - {noun: cow,  verb: moos,  other: barks}
  sentences:
    from: pairs
    each: {words: $noun often $verb}                     # $noun reads that column of each row
  probes:
    from: pairs
    each:                                                # two rows for each pair
      - {condition: expected,   words: $noun often $verb}
      - {condition: unexpected, words: $noun often $other}

codes:
  words: {localist: sentences.words}

stages:
  predict:
    data: sentences
    inputs: &word {input: {column: words, code: words}}  # a word per event
    targets: &next {output: {column: words, code: words, ahead: 1}}
    bptt: full                    # how far error travels back through the copy; 0 is Elman's rule
    optimizer: {kind: adam, rate: 0.02}
    updates: 300

tests:
  reading:
    data: probes
    inputs: *word
    targets: *next
    measures:                     # the verb is predicted on the second word
      surprisal: {kind: surprisal, layer: output, event: 2}

claims:
  remembers_the_noun: {of: reading.surprisal, by: condition, within: noun, expect: [unexpected > expected]}
