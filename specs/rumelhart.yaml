netspec: 1
name: rumelhart
description: >
  Rumelhart's semantic network, as Rogers and McClelland (2004) used it. Asked what a living thing is, can or has, it
  learns broad distinctions before fine ones, and under damage it loses the most specific facts first.

layers:
  item:           {size: 8}
  relation:       {size: 4}
  representation: {size: 8}
  hidden:         {size: 15}
  attribute:      {size: 36, bias: {init: {constant: -2}, frozen: true}}

projections:
  item -> representation: full
  representation -> hidden: full
  relation -> hidden: full
  hidden -> attribute: full

data:
  things:
    rows:
      - {item: pine,    kingdom: plant,  class: tree,   isa: living_thing plant tree pine,      is: living big green,     can: grow,               has: roots bark branches}
      - {item: oak,     kingdom: plant,  class: tree,   isa: living_thing plant tree oak,       is: living big,           can: grow,               has: roots bark branches leaves}
      - {item: rose,    kingdom: plant,  class: flower, isa: living_thing plant flower rose,    is: living pretty red,    can: grow,               has: roots leaves petals}
      - {item: daisy,   kingdom: plant,  class: flower, isa: living_thing plant flower daisy,   is: living pretty yellow, can: grow,               has: roots leaves petals}
      - {item: robin,   kingdom: animal, class: bird,   isa: living_thing animal bird robin,    is: living red,           can: grow move fly,      has: skin wings feathers}
      - {item: canary,  kingdom: animal, class: bird,   isa: living_thing animal bird canary,   is: living yellow,        can: grow move fly sing, has: skin wings feathers}
      - {item: sunfish, kingdom: animal, class: fish,   isa: living_thing animal fish sunfish,  is: living yellow,        can: grow move swim,     has: skin gills scales}
      - {item: salmon,  kingdom: animal, class: fish,   isa: living_thing animal fish salmon,   is: living red,           can: grow move swim,     has: skin gills scales}
  questions:
    from: things
    each: [{relation: isa, attributes: $isa}, {relation: is, attributes: $is}, {relation: can, attributes: $can}, {relation: has, attributes: $has}]
  facts:                                        # "a canary is an animal", "... a bird", "... a canary"
    from: things
    each:
      - {relation: isa, level: general,      attributes: $kingdom}
      - {relation: isa, level: intermediate, attributes: $class}
      - {relation: isa, level: specific,     attributes: $item}

codes:
  items:      {localist: things.item}
  relations:  {localist: [isa, is, can, has]}
  attributes: {localist: questions.attributes}

stages:
  learn:
    data: questions
    inputs: &question {item: {column: item, code: items}, relation: {column: relation, code: relations}}
    targets: {attribute: {column: attributes, code: attributes, as: set}}
    loss: squared_error
    batch: 1
    updates: 160000                             # 5,000 passes
    optimizer: {kind: momentum, rate: 0.1}

tests:
  development:
    <<: &ask
      data: facts
      inputs: *question
      targets: {attribute: {column: attributes, code: attributes, only_active: true}}   # just the fact's own unit
      measures: {error: {kind: error, layer: attribute}}
    every: 8000
  damage: {<<: *ask, lesion: {item -> representation: {noise: [0, 0.5, 1, 1.5, 2, 3]}}, repeats: 50}
  concepts:
    data: things
    inputs: {item: {column: item, code: items}}
    measures: {representation: {kind: activation, layer: representation}}

claims:
  broad_before_fine:
    of: development.error
    by: level
    within: item
    where: {update: [32000, 40000, 48000, 56000, 64000]}
    expect: [specific > intermediate, intermediate > general]
  learns_every_level: {of: damage.error, where: {severity: 0}, by: level, expect: [mean <= 0.02]}
  specific_facts_go_first:
    <<: &damaged {of: damage.error, by: level, within: item, where: {severity: [0.5, 1, 1.5]}}
    expect: [specific > intermediate, specific > general]
  general_facts_go_last: {<<: *damaged, expect: [intermediate > general]}
  damage_is_graded: {of: damage.error, expect: [rises with severity]}
