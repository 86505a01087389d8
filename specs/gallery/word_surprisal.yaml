netspec: 1
name: word_surprisal
description: >
  After Frank, Otten, Galli and Vigliocco (2015). A recurrent network predicts the next word of sentences from a
  grammar, and gives a surprisal for every word.

layers:
  word:   {size: 9}
  memory: {size: 20}
  next:   {size: 9, activation: softmax}

projections:
  word -> memory: full
  memory -> memory: {delay: 1}
  memory -> next: full

data:
  corpus:
    grammar: &english
      S: NP VP .
      NP: {the N: 0.8, the N that VP: 0.2}
      VP: {sleeps: 0.4, V NP: 0.6}
      N: {dog: 0.7, cat: 0.25, aardvark: 0.05}
      V: [sees, chases]
    sample: 2000
  stimuli: {grammar: *english, sample: 100, seed: 1}

codes:
  words: {localist: corpus.sentence}

stages:
  learn:
    data: corpus
    <<: &shown {inputs: {word: {column: sentence, code: words}}, targets: {next: {column: sentence, code: words, ahead: 1}}}
    batch: 20
    passes: 5
    optimizer: {kind: adam, rate: 0.02}

tests:
  reading: {data: stimuli, <<: *shown, measures: {surprisal: {kind: surprisal, layer: next}}}

claims:
  rare_words_surprise: {of: reading.surprisal, by: word, where: {word: [dog, cat]}, expect: cat > dog}
