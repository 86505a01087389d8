netspec: 1
name: sentences
description: Another model's surprisal, in the column `rnn`, is passed through one linear unit to become a measure.

layers: {x: {size: 1}, y: {size: 1, activation: linear, bias: false}}
projections: {x -> y: {init: {constant: 1}}}
data:
  words:  {file: prediction-resource/all_measures.csv}
  people: {file: prediction-resource/all_measures.csv}
tests:
  given: {data: words, inputs: {x: rnn}, measures: {surprisal: {kind: mean, layer: y}}}

fits:
  erp:
    data: people
    observed: amplitude
    wide: {component: [N400, P600]}
    per: component
    match: item_id
    predictors: given.surprisal
    covariates: [Subtlex_log10, length, context_length]
