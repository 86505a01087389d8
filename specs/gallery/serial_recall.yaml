netspec: 1
name: serial_recall
description: >
  After Botvinick and Plaut (2006). A recurrent network hears a list without repeats and says it back, hearing its own
  choices. Under noise, errors are measured by how far an item has moved.

layers:
  input:  {size: 5}
  hidden: {size: 40}
  output: {size: 5, unit: {equations: {y: softmax(net), choice: winner(y)}}}

projections:
  input -> hidden: full
  hidden -> hidden: {delay: 1, init: {range: 0.5}}
  hidden -> output: full
  output.choice -> hidden: {delay: 1}

data:
  letters: {rows: [{letter: a, n: 1}, {letter: b, n: 2}, {letter: c, n: 3}, {letter: d, n: 4}]}
  triples:
    cross: {x: letters, y: letters, z: letters}
    each: {heard: $x.letter $y.letter $z.letter go go go, said: _ _ _ $x.letter $y.letter $z.letter}
    compute: {distinct: x.n != y.n and y.n != z.n and x.n != z.n}
  lists: {from: triples, where: {distinct: 1}}

codes:
  letters: {localist: lists.heard}

stages:
  learn:
    <<: &shown {data: lists, inputs: {input: {column: heard, code: letters}}, targets: {output: {column: said, code: letters}}}
    optimizer: {kind: adam, rate: 0.02}
    updates: 600

tests:
  recall:
    <<: *shown
    noise: {hidden: 0.5}
    repeats: 20
    measures:
      right: {kind: correct, layer: output}
      second_moved_by:                          # 0 for an intrusion too
        {kind: response, layer: output, among: letters, binding: {column: letter, code: letters}, event: 5, at: last,
         value: abs((response == x.letter) - (response == z.letter))}

claims:
  recalls: {of: recall.right, by: event, expect: mean >= 0.5}
