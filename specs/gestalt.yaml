netspec: 1
name: gestalt
description: >
  The Sentence Gestalt model (Rabovsky, Hansen & McClelland, 2018). The N400 is how far a word moves the representation
  of the event. The stimuli are our reconstruction, and the amplified error under `feedback` is our inference.

defaults:
  projection: {init: {range: 0.5}}
  test:
    inputs: &hear {word: {column: words, code: words}}
    measures: {n400: &n400 {formula: sum(abs(gestalt - previous(gestalt))), at: last, title: N400 (semantic update)}}

layers:
  word:    {size: 74}
  hidden1: {size: 100}
  gestalt: {size: 100}
  probe:   {size: 175}
  hidden2: {size: 100}
  output:  {size: 175}

projections:
  word -> hidden1: full
  gestalt -> hidden1: {delay: 1}
  hidden1 -> gestalt: full
  gestalt -> hidden2: full
  probe -> hidden2: full
  hidden2 -> output: full

data:
  groups:                                       # a word has the features of every row that it is in
    rows:
      - {words: man woman boy girl, features: person agent}
      - {words: eat drink feed fish plant water play wear read write look_at like, features: action}
      - {words: kitchen living_room bedroom, features: location inside}
      - {words: garden lake park balcony river backyard veranda, features: location outside}
      - {words: breakfast dinner excursion afternoon holiday sunday morning evening, features: situation}
      - {words: egg toast cereals soup pizza salad, features: consumable food}
      - {words: tea cacao coffee iced_tea juice lemonade, features: consumable beverage}
      - {words: chess monopoly backgammon, features: game entertaining}
      - {words: jeans shirt pajamas, features: garment to_cover_body}
      - {words: novel email sms letter paper newspaper, features: contains_language contains_letters}
      - {words: rose daisy tulip, features: can_grow has_roots has_petals}
      - {words: pine oak birch, features: can_grow has_roots has_bark}
      - {words: robin canary sparrow, features: can_grow can_move can_fly}
      - {words: salmon sunfish eel, features: can_grow can_move can_swim}
  particulars: {file: gestalt-features.csv}
  content_words: {from: groups, unroll: words}
  own_units: {from: content_words, each: {features: $words}}
  roles: {rows: [{words: ACTION AGENT PATIENT LOCATION SITUATION passive}], unroll: words}
  role_units: {from: roles, each: {features: $words}}
  lexicon: {from: [groups, particulars, own_units, role_units]}

  # The environment. Each action is equally likely, and `p` is an event's probability given its action.
  frames:                                       # `other` is of the right kind, but never occurs with the action
    rows:
      - {action: eat,   situation: breakfast, share: 0.5, hi: egg,      hi_at: kitchen,     lo: toast,    lo_at: balcony,  other: cereals,    form: situated, partner: play,  tested: 1}
      - {action: eat,   situation: dinner,    share: 0.5, hi: pizza,    hi_at: kitchen,     lo: soup,     lo_at: balcony,  other: salad,      form: situated, partner: plant, tested: 0}
      - {action: drink, situation: morning,   share: 0.5, hi: tea,      hi_at: kitchen,     lo: cacao,    lo_at: balcony,  other: coffee,     form: situated, partner: read,  tested: 1}
      - {action: drink, situation: evening,   share: 0.5, hi: iced_tea, hi_at: kitchen,     lo: juice,    lo_at: balcony,  other: lemonade,   form: situated, partner: feed,  tested: 0}
      - {action: feed,  situation: holiday,   share: 1,   hi: robin,    hi_at: park,        lo: canary,   lo_at: garden,   other: sparrow,    form: situated, partner: write, tested: 1}
      - {action: fish,  situation: excursion, share: 1,   hi: salmon,   hi_at: lake,        lo: sunfish,  lo_at: river,    other: eel,        form: situated, partner: wear,  tested: 1}
      - {action: plant, situation: sunday,    share: 1,   hi: rose,     hi_at: garden,      lo: daisy,    lo_at: backyard, other: tulip,      form: situated, partner: eat,   tested: 1}
      - {action: water, situation: afternoon, share: 1,   hi: pine,     hi_at: garden,      lo: oak,      lo_at: backyard, other: birch,      form: situated, partner: drink, tested: 1}
      - {action: play,  situation: _,         share: 1,   hi: chess,    hi_at: living_room, lo: monopoly, lo_at: veranda,  other: backgammon, form: located,  partner: feed,  tested: 1}
      - {action: read,  situation: _,         share: 1,   hi: novel,    hi_at: living_room, lo: letter,   lo_at: bedroom,  other: newspaper,  form: located,  partner: fish,  tested: 1}
      - {action: write, situation: _,         share: 1,   hi: email,    hi_at: living_room, lo: sms,      lo_at: veranda,  other: paper,      form: located,  partner: plant, tested: 1}
      - {action: wear,  situation: _,         share: 1,   hi: shirt,    hi_at: _,           lo: jeans,    lo_at: _,        other: pajamas,    form: plain,    partner: water, tested: 1}
  agents:
    rows:
      - {agent: man,   share: 0.4, typical: 0.7}
      - {agent: woman, share: 0.4, typical: 0.7}
      - {agent: girl,  share: 0.1, typical: 0.6}
      - {agent: boy,   share: 0.1, typical: 0.6}
  objects: {from: frames, each: {patient: $hi $lo $other}, unroll: patient}
  chosen:
    cross: {f: frames, a: agents}
    each:
      - {<<: &frame {action: $f.action, agent: $a.agent, situation: $f.situation, form: $f.form},
         patient: $f.hi, location: $f.hi_at, is_likely: 1}
      - {<<: *frame, patient: $f.lo, location: $f.lo_at, is_likely: 0}
    compute: {p: f.share * a.share * (a.typical if is_likely else 1 - a.typical)}
  liked:
    cross: {a: agents, o: objects}
    each: {action: like, agent: $a.agent, patient: $o.patient, location: _, situation: _, form: plain}
    compute: {p: 1 / 4 / 36}
  seen:
    from: objects
    each: {action: look_at, agent: _, location: _, situation: _, form: agentless}
    compute: {p: 1 / 36}
  forms:                                        # each form's voices, and which roles it fills
    rows:
      - {form: situated,  voice: _,       voiced: 0.9, has_agent: 1, has_location: 1, has_situation: 1}
      - {form: situated,  voice: passive, voiced: 0.1, has_agent: 1, has_location: 1, has_situation: 1}
      - {form: located,   voice: _,       voiced: 1,   has_agent: 1, has_location: 1, has_situation: 0}
      - {form: plain,     voice: _,       voiced: 1,   has_agent: 1, has_location: 0, has_situation: 0}
      - {form: agentless, voice: _,       voiced: 1,   has_agent: 0, has_location: 0, has_situation: 0}
  events:
    from: [chosen, liked, seen]
    join: {data: forms, match: form}
    compute: {p: p * voiced}

  actives:                                      # the situation is said half of the time
    from: events
    where: {form: situated, voice: _}
    each: [{words: $agent $action $patient in+$location}, {words: during+$situation $agent $action $patient in+$location}]
    compute: {p: p / 2}
  passives:
    from: events
    where: {voice: passive}
    each:
      - {words: $patient was+$action by+$agent in+$location}
      - {words: during+$situation $patient was+$action by+$agent in+$location}
    compute: {p: p / 2}
  located:   {from: events, where: {form: located},   each: {words: $agent $action $patient in+$location}}
  plain:     {from: events, where: {form: plain},     each: {words: $agent $action $patient}}
  agentless: {from: events, where: {form: agentless}, each: {words: $action $patient}}
  sentences: {from: [actives, passives, located, plain, agentless]}   # 468

  fillers:
    from: events
    each:
      - {place: 1, role: ACTION,    filler: $action,        filled: 1}
      - {place: 2, role: AGENT,     filler: $agent $voice,  filled: $has_agent}
      - {place: 3, role: PATIENT,   filler: $patient,       filled: 1}
      - {place: 4, role: LOCATION,  filler: $location,      filled: $has_location}
      - {place: 5, role: SITUATION, filler: $situation,     filled: $has_situation}
  probes:                                       # each filler asks for its role, and then each role for its filler
    from: fillers
    where: {filled: 1}
    each: [{ask: $filler, answer: $role $filler, round: 1}, {ask: $role, answer: $role $filler, round: 2}]
    compute:                                    # a probe's error counts double for every probe that comes after it
      roles: 2 + has_agent + has_location + has_situation
      later: (place < 2) * has_agent + (place < 3) + (place < 4) * has_location + (place < 5) * has_situation
      gain: 2 ** (later + roles * (round == 1))

  # The stimuli. An unrelated word is the same word of a partner frame, so that each word is in every condition.
  ten: {from: frames, where: {tested: 1}}
  paired: {from: frames, join: {data: ten, match: {partner: action}}}
  endings:
    from: paired
    where: {tested: 1}
    each:
      - {condition: congruent,     words: man $action $hi}
      - {condition: low_cloze,     words: man $action $lo}
      - {condition: related,       words: man $action $other}
      - {condition: incongruent,   words: man $action $ten.hi}
      - {condition: unconstrained, words: man like $hi}
  reversals:
    from: paired
    where: {form: situated}
    each:
      - {condition: control,     words: during+$situation man $action}
      - {condition: reversal,    words: during+$situation $hi $action}
      - {condition: incongruent, words: during+$situation man $partner}
      - {condition: scrambled,   words: during+$situation man $hi}
  long_sentences:
    from: ten
    where: {form: situated}
    each: [{words: during+$situation man $action $hi in+$hi_at}, {words: during+$situation man $action $lo in+$lo_at}]
  word_pairs:
    from: paired
    where: {tested: 1}
    each:
      - {kind: semantic,    relation: related,   said: $lo $hi}
      - {kind: semantic,    relation: unrelated, said: $ten.lo $hi}
      - {kind: associative, relation: related,   said: $action $hi}
      - {kind: associative, relation: unrelated, said: $partner $hi}
      - {kind: repetition,  relation: related,   said: $hi $hi}
      - {kind: repetition,  relation: unrelated, said: $ten.hi $hi}
  more_counterparts: {rows: [{hi: man, lo: boy}, {hi: woman, lo: girl}, {hi: kitchen, lo: balcony}, {hi: living_room, lo: veranda}]}
  single_words:
    from: [ten, more_counterparts]
    each: [{condition: frequent, said: $hi}, {condition: rare, said: $lo}]
  primes:  {from: word_pairs,   each: {words: _ $said}}         # a blank first, or the update is from .5 everywhere
  singles: {from: single_words, each: {words: _ $said}}
  congruity: {from: endings, where: {condition: [congruent, incongruent]}}
  blocks: {rows: [{block: first}, {block: second}]}
  twice:
    cross: {b: blocks, s: congruity}
    each: {block: $b.block, condition: $s.condition, action: $s.action, words: $s.words}

codes:
  words:    {localist: sentences.words, joiner: +}
  features: {features: lexicon.features, of: words}

stages:
  learn:                                        # 200,000 sentences, at four times the published rate
    data: sentences
    frequency: p
    order: sampled
    inputs: *hear
    queries: &probes
      data: probes
      match: [action, agent, patient, voice, situation]
      inputs:  {probe:  {column: ask,    code: features, as: set}}
      targets: {output: {column: answer, code: features, as: set}}
      feedback: gain
    batch: event
    updates: 784000
    optimizer: {kind: momentum, rate: 0.00004, momentum: 0.9}

tests:
  cloze:     {data: endings}
  reversal:  {data: reversals}
  priming:   {data: primes}
  frequency: {data: singles}
  position:  {data: long_sentences, measures: {n400: {at: every}}}
  repetition:                                   # each word's gestalt learns to be the next one's
    data: twice
    targets: {gestalt: {layer: gestalt, ahead: 1}}
    learn: {like: learn, where: {block: first}, bptt: 0, optimizer: {kind: momentum, rate: 0.01}}
  development: {data: congruity, updates: &ages [9800, 98000, 196000, 392000]}
  comprehension:
    data: sentences
    updates: *ages
    queries: *probes
    measures: {right: {formula: max(abs(output - target(output))) < 0.5, at: last, title: Probes answered correctly}}

claims:                                         # `published` has the means of the authors' ten released networks
  congruity:  {<<: &cloze {of: cloze.n400, by: condition, within: action, adjust: none},
               expect: incongruent > congruent, published: 2.36 > 0.97}
  cloze:      {<<: *cloze, expect: low_cloze > congruent, published: 1.21 > 0.97}
  related:    {<<: *cloze, expect: [incongruent > related, related > congruent], published: 2.36 > 1.39 > 0.97}
  constraint: {<<: *cloze, expect: unconstrained ~ incongruent, published: 2.38 ~ 2.36}
  position:
    {of: position.n400, by: event, where: {event: [2, 3, 4, 5]}, adjust: none, expect: [2 > 3, 3 > 4, 4 > 5],
     published: 1.93 > 1.34 > 1.04 > 0.52}
  reversal:   {<<: &reversal {of: reversal.n400, by: condition, within: situation, adjust: none},
               expect: [incongruent > reversal, incongruent > control], published: 2.74 > 1.53 and 1.34}
  small_reversal_effect: {<<: *reversal, expect: reversal > control, published: "1.53 > 1.34, p = .066 over networks"}
  word_order: {<<: *reversal, expect: scrambled ~ control, published: no larger (unverified)}
  semantic_priming:    {<<: &priming {of: priming.n400, by: relation, within: action, expect: unrelated > related},
                        where: {kind: semantic}, published: 2.47 > 2.09}
  associative_priming: {<<: *priming, where: {kind: associative}, published: 2.64 > 1.90}
  repetition_priming:  {<<: *priming, where: {kind: repetition}, published: 2.35 > 1.65}
  frequency: {of: frequency.n400, by: condition, within: hi, expect: rare > frequent, published: 2.51 > 2.33}
  delayed_repetition:
    of: repetition.n400
    by: [condition, block]
    within: action
    adjust: none
    expect:
      - congruent/first > congruent/second
      - incongruent/first > incongruent/second
      - incongruent/first - incongruent/second > congruent/first - congruent/second
    published: 0.89 > 0.59 and 1.67 > 0.94
  rises_and_falls:
    {of: development.n400, by: update, adjust: none, expect: [98000 > 9800, 98000 > 784000], published: yes (unverified)}
  comprehension_rises: {of: comprehension.right, expect: rises with update, published: yes (unverified)}

variants:
  plain:                                        # every probe's error counts once
    drop: [stages.learn.queries.feedback, tests.comprehension.queries.feedback]
  full_length:                                  # 800,000 sentences at the published rate
    factor: length
    set:
      stages.learn.updates: 3136000
      stages.learn.optimizer.rate: 0.00001
      tests.development.updates: &full [39200, 392000, 784000, 1568000]
      tests.comprehension.updates: *full
      claims.rises_and_falls.expect: [392000 > 39200, 392000 > 3136000]
