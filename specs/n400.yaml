netspec: 1
name: n400
description: >
  Rival accounts of the N400 on one corpus and one set of stimuli: the Sentence Gestalt's update, retrieval in the
  Retrieval-Integration model, and a next-word network's surprisal. Run it with `--variant all --seeds 20`. The base
  model is a Sentence Gestalt network that is never trained, which shows what needs no learning.

materials: gestalt

defaults:
  projection: {init: {range: 0.5}}
  stage: {data: corpus, frequency: p, order: sampled}
  test:
    inputs: &hear {word: {column: words, code: forms}}
    measures: {n400: {formula: sum(abs(gestalt - previous(gestalt))), at: last}}

layers:
  word:    {size: 75}
  hidden1: {size: 100}
  gestalt: {size: 100}

projections:
  word -> hidden1: full
  gestalt -> hidden1: {delay: 1}
  hidden1 -> gestalt: full

data:                                           # all begin with one token, from which a first word can be predicted
  corpus:          {from: sentences,      each: {words: START $words}}
  cloze_items:     {from: endings,        each: {words: START $words}}
  reversal_items:  {from: reversals,      each: {words: START $words}}
  position_items:  {from: long_sentences, each: {words: START $words}}
  priming_items:   {from: word_pairs,     each: {words: START $said}}
  frequency_items: {from: single_words,   each: {words: START $said}}
  start:          {rows: [{words: START, features: START}]}
  function_words: {rows: [{words: during in was by}], unroll: words}
  markers:        {from: function_words, each: {features: $words}}
  unpredicted:    {from: function_words, each: {features: _}}
  meanings:       {from: [groups, particulars, own_units, start, markers]}
  heads:          {from: [own_units, start, unpredicted]}

codes:
  forms:    {localist: corpus.words, joiner: +}
  meanings: {features: meanings.features, of: words, joiner: +}
  heads:    {features: heads.features, of: words, joiner: +}      # a constituent's content word

tests:
  cloze:     {data: cloze_items}
  reversal:  {data: reversal_items}
  priming:   {data: priming_items}
  frequency: {data: frequency_items}
  position:  {data: position_items, measures: {n400: {at: every}}}

claims:                                         # `published` is the direction in people
  congruity:  {<<: &cloze {of: cloze.n400, by: condition, within: action, adjust: none},
               expect: incongruent > congruent, published: incongruent > congruent}
  cloze:      {<<: *cloze, expect: low_cloze > congruent, published: low cloze > high cloze}
  related:    {<<: *cloze, expect: [incongruent > related, related > congruent], published: unrelated > related > expected}
  constraint: {<<: *cloze, expect: unconstrained ~ incongruent, published: no effect at equal cloze}
  position:   {of: position.n400, where: {event: [3, 4, 5, 6]}, expect: falls with event, published: falls along the sentence}
  reversal:   {<<: &reversal {of: reversal.n400, by: condition, within: situation, adjust: none},
               expect: incongruent > reversal, published: incongruent > role reversal}
  illusion:   {<<: *reversal, expect: reversal ~ control, published: little or no effect of role reversal}
  word_order: {<<: *reversal, expect: incongruent > scrambled, published: no N400 to a scrambled order}
  semantic_priming:    {<<: &priming {of: priming.n400, by: relation, within: action, expect: unrelated > related,
                                      published: unrelated > primed}, where: {kind: semantic}}
  associative_priming: {<<: *priming, where: {kind: associative}}
  repetition_priming:  {<<: *priming, where: {kind: repetition}}
  frequency: {of: frequency.n400, by: condition, within: hi, expect: rare > frequent, published: rare > frequent}

variants:                                       # each hears 200,000 sentences in a stage; tools/tune_rivals.py chose the rates
  gestalt:
    set:
      layers.probe:   {size: 175}
      layers.hidden2: {size: 100}
      layers.output:  {size: 175}
      projections.gestalt -> hidden2: full
      projections.probe -> hidden2: full
      projections.hidden2 -> output: full
      stages:
        learn:
          inputs: *hear
          queries:
            data: probes
            match: [action, agent, patient, voice, situation]
            inputs:  {probe:  {column: ask,    code: features, as: set}}
            targets: {output: {column: answer, code: features, as: set}}
            feedback: gain
          batch: event
          updates: 984000
          optimizer: {kind: momentum, rate: 0.00012, momentum: 0.9}
  ri:
    set:
      defaults.projection.init: {range: 0.25}
      defaults.layer: {flat_spot: 0.1}
      defaults.test.measures.n400: {kind: change, layer: retrieval, at: last}
      layers:
        word:             {size: 75}
        retrieval:        {size: 80}
        retrieval_output: {size: 174}
        integration:      {size: 200}
        output:           {size: 870}
      projections:
        word -> retrieval: full
        integration -> retrieval: {delay: 1}
        retrieval -> retrieval_output: full
        retrieval_output -> integration: full
        integration -> integration: {delay: 1}
        integration -> output: full
      stages:
        integrate: &integrate
          inputs: {retrieval_output: {column: words, code: meanings}}
          targets: &event {output: {columns: [action, agent, patient, location, situation], code: meanings}}
          loss: squared_error
          zero_error_radius: 0.1
          bptt: 0
          batch: 50
          updates: 4000
          optimizer: {kind: bounded, rate: 0.2, momentum: 0.9}
        retrieve: {<<: *integrate, inputs: *hear, freeze: [integration, output]}
      tests.comprehension: {data: corpus, targets: *event, measures: {right: {kind: correct, layer: output, at: last}}}
  srn:
    set:
      defaults.test.targets: {next: {column: words, code: heads}}
      defaults.test.measures.n400: {formula: -log2(sum(previous(next) * target(next))), at: last}
      layers: {word: {size: 75}, hidden: {size: 100}, next: {size: 71, activation: softmax}}
      projections: {word -> hidden: full, hidden -> hidden: {delay: 1}, hidden -> next: full}
      stages:
        learn:
          inputs: *hear
          targets: {next: {column: words, code: heads, ahead: 1}}
          batch: 50
          updates: 4000
          optimizer: {kind: adam, rate: 0.009}
  lstm: {extends: srn, set: {layers.hidden.unit: lstm, stages.learn.optimizer.rate: 0.003}}
