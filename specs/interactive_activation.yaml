netspec: 1
name: interactive_activation
description: >
  McClelland and Rumelhart's (1981) model of letter perception. Words feed activity back to their letters, so a masked
  letter is seen better in a word, or in a pseudoword, than alone. It is not trained.

units:
  forced_choice:                                # the chance of picking the right one of two letters
    nets: [seen, answer, foil, slot]
    state: {average: 0}
    parameters: {rate: 0.05, gain: 10}
    equations:
      average: previous(average) + rate * (seen - previous(average))
      strength: slot * exp(gain * average)
      read_out: strength / sum(strength)
      y: 0.5 + 0.5 * sum(read_out * (answer - foil))          # any other letter leaves a guess

defaults:
  layer: {unit: interactive_activation, bias: false}

layers:                                         # four positions, end to end
  features: {size: 112}                         # 14 line segments, each present or absent
  letters:  {size: 104}
  words:    {size: 1579, parameters: {rest: 0.5 * lexicon.frequency - 0.05}}   # from -.05 to 0
  answer:   {size: 104}
  foil:     {size: 104}
  choice:   {size: 104, unit: forced_choice}

projections:
  features -> letters:                          # +.005 if they agree, and -.15 if not
    links:
      - {data: placed, from: {column: any, code: font, as: spellings}, to: &letter {column: letter, code: alphabet, as: spellings}, weight: -0.15}
      - {data: placed, from: {column: letter, code: font, as: spellings}, to: *letter, weight: 0.155}
  letters -> words:                             # +.07 if the word has the letter there, and -.04 if not
    delay: 1
    links:
      - {data: lexicon, from: 1, to: &word {column: word, code: words}, weight: -0.04}
      - {data: lexicon, from: &spelling {column: word, code: alphabet, as: spellings}, to: *word, weight: 0.11}
  words -> letters: {delay: 1, links: {data: lexicon, from: *word, to: *spelling, weight: 0.3}}
  words -> words: {delay: 1, pattern: no_self, init: {constant: -0.21}, frozen: true}

  letters.a -> choice.seen: {links: {data: placed, from: *letter, to: *letter}}
  answer -> choice.answer: {shared: letters.a -> choice.seen}
  foil -> choice.foil: {shared: letters.a -> choice.seen}
  answer -> choice.slot:
    links: {data: rivals, from: {column: one.letter, code: alphabet, as: spellings}, to: {column: other.letter, code: alphabet, as: spellings}}

data:
  lexicon: {file: predictive-words.csv}
  alphabet: {rows: [{plain: a b c d e f g h i j k l m n o p q r s t u v w x y z}], unroll: plain}
  placed:                                       # in the font, * has every feature on, and @ is the mask
    from: alphabet
    each:
      - {slot: 1, letter: "${plain}___", any: "*___"}
      - {slot: 2, letter: "_${plain}__", any: "_*__"}
      - {slot: 3, letter: "__${plain}_", any: "__*_"}
      - {slot: 4, letter: "___${plain}", any: "___*"}
  rivals: {cross: {one: placed, other: placed}, where: {one.slot: $other.slot}}
  displays:
    file: interactive_activation-items.csv
    each:
      - {context: word,       shown: $word @@@@,       lasts: 15 25}
      - {context: pseudoword, shown: $pseudoword @@@@, lasts: 15 25}
      - {context: alone,      shown: $answer @@@@,     lasts: 15 25}

codes:
  alphabet: {localist: alphabet.plain}
  font:     {file: interactive_activation-font.csv}
  words:    {localist: lexicon.word}

tests:
  perception:
    data: displays
    inputs:
      features: {column: shown, code: font, as: spellings}
      answer:   {column: answer, code: alphabet, split: letters, as: slots}
      foil:     {column: foil, code: alphabet, split: letters, as: slots}
    ticks: {column: lasts}
    measures:
      correct: {kind: mean, layer: choice, at: [1, last], pool: max, title: Chance of a correct choice}
      course:  {kind: mean, layer: choice, average_by: context, title: Chance of a correct choice}

claims:
  word_superiority: {of: perception.correct, by: context, within: word, expect: [word > alone]}
  pseudoword_superiority: {of: perception.correct, by: context, within: word, expect: [pseudoword > alone]}

variants:
  no_feedback: {drop: projections.words -> letters}
