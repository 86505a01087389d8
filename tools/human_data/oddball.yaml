netspec: 1
name: oddball
description: A small recurrent network predicts the next word of the streams that 40 people read.

layers: {word: {size: 101}, hidden: {size: 20}, next: {size: 101, activation: softmax}}
projections: {word -> hidden: full, hidden -> hidden: {delay: 1}, hidden -> next: full}

data:
  streams: {file: streams.csv}
  eeg: {file: eeg/*.csv, where: {bad: 0}}
codes:
  words: {localist: streams.words}

stages:
  learn:
    <<: &task {data: streams, inputs: {word: {column: words, code: words}}, targets: {next: {column: words, code: words, ahead: 1}}}
    bptt: 0
    batch: 1
    passes: 3
    optimizer: {kind: adam, rate: 0.03}
tests:
  read: {<<: *task, measures: {surprisal: {kind: error, layer: next, at: every}}}

fits:
  waves:
    data: eeg
    observed: voltage
    wide: {time: -0.09375..0.78906}
    match: {name: file, position: place}
    predictors: read.surprisal
    per: time
    subject: file
    windows: {n400: {time: [0.3, 0.5]}}
claims:
  n400: {of: waves, where: {window: n400}, expect: read.surprisal < 0}
