netspec: 1
name: hub
description: >
  The hub-and-spoke model of semantic memory (Rogers et al., 2004), and its naming errors as connections are lost. The
  items are synthetic, and the optimiser and the length of training are ours.

defaults:
  layer: {dt: 0.25, integrate: input, bias: {init: {constant: -2}, frozen: true}}
  projection: {init: {range: 0.125}, delay: 1}

layers:
  name:   {size: 40}
  verbal: {size: 112}
  visual: {size: 64}
  hub:    {size: 64}

projections:
  name -> hub: full
  verbal -> hub: full
  visual -> hub: full
  hub -> hub: full
  hub -> name: full
  hub -> verbal: full
  hub -> visual: full

data:
  items: {file: hub-items.csv}                  # 48, of which 12 have only a general name
  lessons: {from: items, each: [{cue: name}, {cue: verbal}, {cue: visual}]}
  nameable: {from: items, where: {level: basic}}
  names: {from: items, each: {name: $label, said: $label}}
  silence: {rows: [{name: none, said: _, level: silent, domain: none}]}   # nearest when no name is above one half
  answers: {from: [names, silence]}

codes:
  names: {localist: items.label}

stages:
  learn:
    data: lessons
    ticks: 28
    inputs:                                     # one modality is given for three intervals of four ticks
      name:   {<<: &name {column: label, code: names}, during: [1, 12], where: {cue: name}}
      verbal: {column: verbal, during: [1, 12], where: {cue: verbal}}
      visual: {column: visual, during: [1, 12], where: {cue: visual}}
    targets: {name: *name, verbal: verbal, visual: visual}
    grace: 20
    batch: 8
    passes: 500
    optimizer: {kind: adam, rate: 0.01, weight_decay: 0.00005, clip: {norm: 100}, schedule: {every: 20%, factor: 0.6}}

tests:
  naming:
    data: nameable
    inputs: {visual: {column: visual, during: [1, 12]}}
    lesion:
      name -> hub: &loss {remove: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8]}
      verbal -> hub: *loss
      visual -> hub: *loss
      hub -> hub: *loss
      hub -> name: *loss
      hub -> verbal: *loss
      hub -> visual: *loss
    repeats: 10
    measures:
      correct:       {<<: &said {kind: response, layer: name, among: answers, binding: {column: said, code: names, as: set},
                                 metric: euclidean, at: last},
                      value: response == label}
      omission:      {<<: *said, value: response.level == 'silent'}
      superordinate: {<<: *said, value: response.level == 'general' and response.domain == domain}
      semantic:      {<<: *said, value: response.level == 'basic' and response.domain == domain and response != label}
      cross_domain:  {<<: *said, value: response.level != 'silent' and response.domain != domain}

claims:                                         # the published pattern is from memory, and is not verified
  names_when_whole: {of: naming.correct, where: {severity: 0}, expect: mean >= 0.95}
  omissions_rise: {of: naming.omission, expect: rises with severity, published: a steady rise}
  superordinate_errors_rise_and_fall:
    {of: naming.superordinate, <<: &peak {by: severity, adjust: none, expect: [0.4 > 0, 0.4 > 0.8], published: a rise and a fall}}
  semantic_errors_rise_and_fall: {of: naming.semantic, <<: *peak}
  cross_domain_errors_are_rarer:
    {of: [naming.semantic, naming.cross_domain], by: measure, expect: semantic > cross_domain, published: rare}
