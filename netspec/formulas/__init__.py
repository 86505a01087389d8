"""Each activation, loss and optimiser step, written once as an expression that every backend renders."""
