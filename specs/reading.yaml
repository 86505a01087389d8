netspec: 1
name: reading
description: >
  The feed-forward model of reading aloud by Plaut, McClelland, Seidenberg and Patterson (1996), on 2,886 monosyllables
  from CMUdict. One network reads regular words and exceptions, finds rare exceptions hardest, and reads new words.

layers:
  graphemes: {size: 103}
  hidden:    {size: 100}
  phonemes:  {size: 58}

projections:
  graphemes -> hidden: full
  hidden -> phonemes: full

data:
  words:    {file: reading-words.csv, each: {cell: $frequency $consistency}}   # see reading-words.LICENSE
  trained:  {from: words, where: {set: trained}}
  held_out: {from: words, where: {set: held_out}}
  contrast: {from: trained, where: {consistency: [consistent, exception]}}

codes:                                          # a unit for each spelling, and each sound, of onset, vowel and coda
  letters: {localist: words.letters}
  sounds:  {localist: words.sounds}

stages:
  learn:
    data: trained
    frequency: weight                           # from 1 to 16, with the logarithm of the word's frequency
    inputs: &spelling {graphemes: {column: letters, code: letters, as: set}}
    targets: &sound {phonemes: {column: sounds, code: sounds, as: set}}
    updates: 1500
    optimizer: {kind: adam, rate: 0.03, weight_decay: 0.00002}

defaults:
  test:
    inputs: *spelling
    targets: *sound
    measures: {correct: {kind: correct, layer: phonemes, metric: euclidean, among: words}}

tests:
  known:  {data: trained}
  novel:  {data: held_out}
  naming: {data: contrast, measures: {error: {kind: error, layer: phonemes}}}   # error stands for naming latency

claims:
  reads_its_words: {of: known.correct, by: consistency, expect: [mean >= 0.99]}
  generalises: {of: novel.correct, where: {consistency: consistent}, expect: [mean >= 0.9]}
  regularises_new_exceptions: {of: novel.correct, by: consistency, expect: [consistent > exception]}
  frequency_and_consistency:
    of: naming.error
    by: cell
    expect: [low exception > high exception, low consistent > high consistent,
             low exception > low consistent, high exception > high consistent]
