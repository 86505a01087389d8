netspec: 1
extends: reading

data:
  people: {file: english.csv, where: {AgeSubject: young}}     # RTnaming is a logarithm already

tests:
  known: {data: trained, measures: {error: {kind: error, layer: phonemes}}}

fits:
  alone: &naming {data: people, observed: RTnaming, match: {name: Word}, predictors: log(known.error)}
  adjusted: {<<: *naming, covariates: [Frication, Voice, WrittenFrequency, LengthInLetters, Ncount]}
