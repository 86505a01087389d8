netspec: 1
extends: ../ei.yaml
description: >
  A search of the settings that Laszlo and Plaut leave open. Decay spares the inhibitory banks, so that none dies.

projections:
  orth -> orth_inh: &spared {weight_decay: 0}
  echo -> echo_inh: *spared
  hidden -> hidden_inh: *spared
  semantics -> semantics_inh: *spared
  orth_inh -> orth: *spared
  echo_inh -> echo: *spared
  hidden_inh -> hidden: *spared
  semantics_inh -> semantics: *spared

data:
  words: {from: items, where: {type: word}}

claims:                                         # most of the paper's 65 errors were words and acronyms that were too weak
  few_errors_on_nonwords: {of: erp.correct, where: {type: [pseudoword, illegal]}, expect: mean >= 0.912}
  learns_some_words: {of: erp.correct, where: {type: [word, acronym]}, expect: mean >= 0.15}

search:
  ranges:
    codes.letters.file: [../ei-letters.csv, ei-unlike-vowels.csv]
    stages.autoencode.data: [lexicon, words]
    layers.orth.size: whole 6..24
    layers.orth.bias.init.constant: -9..-3
    layers.hidden.bias.init.constant: -6..-1
    layers.semantics.bias.init.constant: -6..-2
    stages.autoencode.updates: whole log 60..500
    stages.autoencode.optimizer.weight_decay: log 0.0003..0.01
    stages.read.updates: whole log 200..2000
    stages.read.optimizer.rate: log 0.05..1
    stages.read.optimizer.weight_decay: log 0.000003..0.001
  maximise: erp.correct
  claims: [transient, accurate, neighbours, wordlike_strings_evoke_more, words_like_pseudowords, acronyms_like_illegal,
           few_errors_on_nonwords, learns_some_words]
  settings: 300
  seeds: 3
  confirm: 30

variants:
  taught_nonwords:                              # a departure: the paper trains only its 77 words and acronyms
    set:
      data.consonant: {rows: [{l: B D G K M P T}], unroll: l}
      data.vowel: {rows: [{l: A I O}], unroll: l}
      data.others:                              # 294 strings that are never tested
        cross: {c: consonant, d: consonant, v: vowel}
        each: [{l1: $v.l, l2: $c.l, l3: $d.l, meaning: blank}, {l1: $c.l, l2: $d.l, l3: $v.l, meaning: blank}]
      data.taught: {from: [lexicon, others]}
      stages.read.data: taught
